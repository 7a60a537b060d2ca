// `verify --prove` beside Stryker, on the lines that each commit changes: node bench/stryker.js CLONE RUNNER [--commits 20]
// Run `npm ci --prefix bench` first. RUNNER is Stryker's `vitest`, or `command` for any other project.
// It checks out commits in CLONE, and runs their code.
// Stryker keeps its runner alive between mutants, and runs no build, linter or type checker.

import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gitIn, replay, timeBaseline, verify } from './replay.js';
import { median, printMachine, scratch, time } from './support.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { commits: { type: 'string', default: '20' }, install: { type: 'string' } },
});
const [dir, testRunner] = positionals;
if (!testRunner) throw new Error("Give the path of a clone whose packages are installed, and Stryker's runner for it.");
const installed = (path) => join(import.meta.dirname, 'node_modules/@stryker-mutator', path);

/** As `FILE:FIRST-LAST`. */
function changedLines(parent, commit) {
  const ranges = [];
  let file;
  for (const line of gitIn(dir)('diff', '--unified=0', parent, commit).split('\n')) {
    if (line.startsWith('+++ ')) file = line.slice('+++ b/'.length);
    const [, first, count = '1'] = /^@@ \S+ \+(\d+)(?:,(\d+))?/.exec(line) ?? [];
    const isSource = /\.[cm]?[jt]sx?$/.test(file) && !/test|spec|bench|example|config|\.d\.ts$/.test(file);
    if (first && isSource && count !== '0') ranges.push(`${file}:${first}-${Number(first) + Number(count) - 1}`);
  }
  return ranges;
}

async function stryker(mutate) {
  const config = join(scratch(), 'stryker.json');
  const plugins = testRunner === 'vitest' ? [installed('vitest-runner/dist/src/index.js')] : [];
  writeFileSync(config, JSON.stringify({ testRunner, plugins, mutate, reporters: ['clear-text'] }));
  let ended;
  const ms = await time(() => {
    ended = spawnSync(process.execPath, [installed('core/bin/stryker.js'), 'run', config], {
      cwd: dir,
      encoding: 'utf8',
    });
  });
  return { ms, mutants: ended.status === 0 ? Number(/with (\d+) mutant/.exec(ended.stdout)?.[1]) : 0 };
}

printMachine();
const rows = [];
await replay(dir, values, async ({ commit, parent }) => {
  const lines = changedLines(parent, commit);
  const theirs = lines.length > 0 && (await stryker(lines));
  if (!theirs?.mutants) return;
  await timeBaseline(dir, parent);
  const { ms, toolsMs, findings } = await verify(dir, '--base', parent, '--prove');
  // Only a commit on which both had something to try is a fair race.
  if (!findings.some(({ rule, message }) => rule === 'proof' && message.startsWith('The tests noticed'))) return;
  rows.push({ commit: commit.slice(0, 8), ...theirs, whole: ms, proof: ms - toolsMs });
  console.log(JSON.stringify(rows.at(-1), (_, value) => (typeof value === 'number' ? Math.round(value) : value)));
});
const share = (key) => median(rows.map((row) => row[key] / row.ms)).toFixed(2);
console.log(`\nOf Stryker's time, at the median of ${rows.length} commits:`);
console.log(
  `the whole of verify --prove took ${share('whole')}, and all but the project's own tools ${share('proof')}.`,
);
