// How `verify --base` judges a project's own history, and how long it takes:
// node bench/history.js CLONE [--commits 20] [--install COMMAND] [--out FILE] [--plain] [--prove]
// It checks out commits in CLONE, and runs their code. --install runs when a manifest changes. --out keeps every verdict.
// --plain runs `verify` once for each commit, and with --prove passes that on.

import { appendFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { describe, replay, seconds, timeBaseline, verify } from './replay.js';
import { median, percent, printMachine } from './support.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    commits: { type: 'string', default: '20' },
    install: { type: 'string' },
    out: { type: 'string' },
    plain: { type: 'boolean' },
    prove: { type: 'boolean' },
  },
});
const [dir] = positionals;
if (!dir) throw new Error('Give the path of a clone whose packages are installed.');

printMachine();
const rows = [];
await replay(dir, values, async ({ commit, parent, subject }) => {
  if (values.plain) {
    const plain = await verify(dir, '--base', parent, ...(values.prove ? ['--prove'] : []));
    if (values.out) appendFileSync(values.out, `${JSON.stringify({ commit, subject, plain })}\n`);
    return console.log(`${commit.slice(0, 8)} ${subject.slice(0, 60)}: ${describe(plain)}`);
  }
  const baselineMs = await timeBaseline(dir, parent);
  const read = await verify(dir, '--base', parent, '--static');
  const plain = await verify(dir, '--base', parent);
  const proved = await verify(dir, '--base', parent, '--prove');
  const row = { commit, subject, baselineMs, read, plain, proved };
  rows.push(row);
  if (values.out) appendFileSync(values.out, `${JSON.stringify(row)}\n`);
  console.log(`${commit.slice(0, 8)} ${subject.slice(0, 60)}\n  ${describe(plain)}; with --prove, ${describe(proved)}`);
});
if (values.plain) process.exit();

console.log();
for (const [mode, label] of Object.entries({ read: '--static', plain: 'Plain', proved: '--prove' })) {
  const share = (status) => percent(rows.filter((row) => row[mode].status === status).length, rows.length);
  const ms = median(rows.map((row) => row[mode].ms));
  console.log(`${label}: ${share('failed')} failed, ${share('inconclusive')} inconclusive, median ${seconds(ms)}`);
}
console.log(`Baseline: median ${seconds(median(rows.map(({ baselineMs }) => baselineMs)))}`);
console.log(
  `--prove against plain: median ${median(rows.map((row) => row.proved.ms / row.plain.ms)).toFixed(2)} times`,
);
const ownMs = median(rows.map(({ plain }) => plain.ms - plain.toolsMs));
console.log(`Plain, beyond the tools' time: median ${seconds(ownMs)}`);
