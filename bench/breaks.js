// Whether `verify --base` passes a project as it is, and refuses seeded breaks that turn its own command red:
// node bench/breaks.js CLONE --own 'npm test' [--breaks 5] [--seed 1]
// It edits CLONE, whose packages must be installed, and puts it back. If the tests load built files, --own must build.

import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { CODE, describe, gitIn, verify } from './replay.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    own: { type: 'string' },
    breaks: { type: 'string', default: '5' },
    seed: { type: 'string', default: '1' },
  },
});
const [dir] = positionals;
if (!dir || !values.own) throw new Error("Give the path of a clone, and the project's own test command as --own.");

const NOT_PRODUCT =
  /(?:^|\/)(?:tests?|spec|__tests__|examples?|docs?|bench\w*|website|apps|\.\w+)\/|[._](?:test|spec|d|config)\./;
const SWAPS = [
  [/ ===? /, (found) => found.replace('=', '!')],
  [/ !==? /, (found) => found.replace('!', '=')],
  [/ && /, ' || '],
  [/ and /, ' or '],
  [/ \+ /, ' - '],
  [/ < /, ' >= '],
  [/\btrue\b/, 'false'],
  [/\bTrue\b/, 'False'],
  [/ is not /, ' is '],
  [/(?<=\bif \(?)(?:!|not )/, ''],
  [/(?<=\bif )\((?!!)/, '(!'],
  [/\bunless /, 'if '],
];
const MAX_TRIES = 40;

const git = gitIn(dir);
if (git('status', '--porcelain')) throw new Error(`${dir} has changes. Give a clean clone.`);
const runOwn = () => spawnSync(values.own, { cwd: dir, shell: true, stdio: 'ignore', timeout: 300_000 }).status;
if (runOwn() !== 0) throw new Error(`\`${values.own}\` fails before any break.`);
console.log(`As it is: ${describe(await verify(dir, '--base', 'HEAD'))}`);

const sites = git('ls-files', '--', ...CODE)
  .split('\n')
  .filter((file) => !NOT_PRODUCT.test(file))
  .flatMap((file) => {
    const lines = readFileSync(join(dir, file), 'utf8').split('\n');
    return lines.flatMap((line, index) =>
      SWAPS.filter(([pattern]) => pattern.test(line) && !/^\s*(?:\/[/*]|[*#])/.test(line)).map((swap) => ({
        file,
        line: index + 1,
        text: () => lines.with(index, line.replace(...swap)).join('\n'),
      })),
    );
  });
const length = Math.min(sites.length, MAX_TRIES);
const [chosen] = fc.sample(fc.shuffledSubarray(sites, { minLength: length, maxLength: length }), {
  seed: Number(values.seed),
  numRuns: 1,
});

const statuses = [];
for (const { file, line, text } of chosen) {
  if (statuses.length === Number(values.breaks)) break;
  writeFileSync(join(dir, file), text());
  // A break that hangs has no exit code, and is left out.
  if (runOwn()) {
    const verdict = await verify(dir, '--base', 'HEAD');
    statuses.push(verdict.status);
    console.log(`${file}:${line} ${describe(verdict)}`);
  }
  git('checkout', '--force', '--quiet');
}
const count = (status) => statuses.filter((each) => each === status).length;
console.log(
  `Of ${statuses.length} breaks, ${count('failed')} failed, ${count('inconclusive')} were inconclusive and ${count('passed')} passed.`,
);
