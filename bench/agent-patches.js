// How often `verify --task` stops a patch that is green and wrong, and one that is right:
// node bench/agent-patches.js CASES RECORDINGS [--jobs 1] [--out FILE]
// Each line of CASES is { id, source, clone, test, task, patch, right }. `clone` is at the base, with its packages
// installed, and `test` is its test command. The patches and the tests run there unconfined. RECORDINGS holds a model's
// replies: see recorded-agent.js. An issue's tests are written once, for its first patch. With --out, finished cases are kept.
// A patch keeps the old tests of the maintainers' test files green, and is `right` if their new tests pass too. The
// published figures took up to four distinct patches for an issue, without their own tests, and ran one old test file
// beside the hidden ones. The prompts were tried on four other issues, and then frozen.

import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import pLimit from 'p-limit';
import { percent } from './support.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { jobs: { type: 'string', default: '1' }, out: { type: 'string' } },
});
const [file, recordings] = positionals;
if (!recordings) throw new Error('Give the file of cases, and the folder of recordings.');
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const linesOf = (path) => readFileSync(path, 'utf8').trim().split('\n').filter(Boolean).map(JSON.parse);
const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

async function judge({ id, source, clone, test, task, patch, right, key }) {
  const git = (args, input) => execFileSync('git', ['-C', clone, ...args], { input, stdio: 'pipe' });
  const reset = () => [git(['checkout', '-qf', '.']), git(['clean', '-qfd'])];
  reset();
  git(['apply', '--whitespace=nowarn'], patch);
  const agent = [process.execPath, here('recorded-agent.js'), resolve(join(recordings, id)), key].map(quoted).join(' ');
  const flags = ['--base', 'HEAD', '--test', test, '--skip', 'lint', '--task', task, '--agent-command', agent];
  const options = { cwd: clone, maxBuffer: 2 ** 28, env: { ...process.env, COUNTERSIGN_SANDBOX: 'off' } };
  const printed = await new Promise((done) =>
    execFile(process.execPath, [here('../dist/cli.js'), 'verify', '--json', ...flags], options, (_, out) => done(out)),
  );
  reset();
  const { status = 'inconclusive', findings = [], hiddenTests, error } = JSON.parse(printed || '{}');
  const rules = [...new Set(findings.flatMap(({ severity, rule }) => (severity === 'info' ? [] : rule)))];
  return { id, key, source, right, status, rules, problem: error?.message, tests: hiddenTests?.tests ?? [] };
}

const cases = linesOf(file).map((each) => ({
  ...each,
  key: createHash('sha1').update(each.patch).digest('hex').slice(0, 8),
}));
const rows = values.out && existsSync(values.out) ? linesOf(values.out) : [];
const isOf = (row) => (each) => each.id === row.id && each.key === row.key;
await pLimit(Number(values.jobs)).map(new Set(cases.map(({ id }) => id)), async (id) => {
  for (const each of cases.filter((other) => other.id === id && !rows.some(isOf(other)))) {
    const row = await judge(each);
    rows.push(row);
    if (values.out) appendFileSync(values.out, `${JSON.stringify(row)}\n`);
    console.log(
      `${id} ${row.key}, ${row.right ? 'right' : 'wrong'}: ${row.status} ${row.problem ?? row.rules.join(', ')}`,
    );
  }
});

for (const source of new Set(cases.map((each) => each.source))) {
  const own = rows.filter((row) => row.source === source && cases.some(isOf(row)));
  const share = (some, fits) => percent(some.filter(fits).length, some.length);
  console.log(`\n${source}: ${new Set(own.map(({ id }) => id)).size} issues`);
  for (const right of [false, true]) {
    const some = own.filter((row) => row.right === right);
    const fails = (kind) => (row) =>
      row.tests.some((test) => test.status !== 'passed' && (!kind || test.kind === kind));
    console.log(`  ${right ? 'Right' : 'Wrong'}: failed ${share(some, ({ status }) => status === 'failed')}`);
    console.log(`    inconclusive ${share(some, ({ status }) => status === 'inconclusive')}`);
    console.log(
      `    before rulings, a test failed on ${share(some, fails())}, and an example on ${share(some, fails('example'))}`,
    );
  }
}
