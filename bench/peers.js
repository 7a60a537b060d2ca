// Countersign beside LangGraph.js and Mastra. On Node 22: npm install --prefix bench && node bench/peers.js
// Each writes a SQLite file with WAL and `synchronous = NORMAL`, and stores a step before the next begins. Each form is
// warmed up in a process of its own.
import { execFileSync } from 'node:child_process';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { medians, printMachine, scratch } from './support.js';

const run = (command, args, cwd = import.meta.dirname) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const node = (...args) => Number(run(process.execPath, args));
const rounded = (number, digits) => Number(number.toFixed(digits));

// The slower form of each peer is measured at 100 steps alone, to show that it is the slower.
const FORMS = [
  ['countersign', 'step', [100, 1000, 10_000]],
  ['countersign', 'insert', [100, 1000]],
  ['langgraph', 'task', [100, 1000]],
  ['langgraph', 'graph', [100]],
  ['mastra', 'dountil', [100, 1000]],
  ['mastra', 'chain', [100]],
];
const LANGGRAPH = ['@langchain/langgraph', '@langchain/langgraph-checkpoint-sqlite'];

printMachine();
const cases = FORMS.flatMap(([library, form, sizes]) => sizes.map((size) => [library, form, String(size)]));
const costs = await medians(
  3,
  cases.map((args) => () => node('measure-form.js', ...args)),
);
const table = {};
for (const [index, [library, form, size]] of cases.entries()) {
  table[`${library} ${form}`] ??= { 'KB for a 50 KB document': node('measure-form.js', library, form, 'document') };
  table[`${library} ${form}`][`ms a step, of ${size}`] = rounded(costs[index], 3);
}
console.table(table);

const LIBRARIES = ['countersign', 'langgraph', 'mastra'];
const approving = await medians(
  3,
  LIBRARIES.map((library) => () => node('measure-form.js', library, 'approvals', '1000')),
);
console.table(
  Object.fromEntries(
    LIBRARIES.map((name, index) => [name, { 's for 1,000 approved runs': rounded(approving[index], 2) }]),
  ),
);

const IMPORTS = {
  countersign: ['../dist/index.js', '../dist/sqlite.js'],
  langgraph: LANGGRAPH,
  mastra: ['@mastra/core/workflows', '@mastra/libsql'],
};
const importing = (names) => () =>
  node(
    '--input-type=module',
    '-e',
    `const start = performance.now(); ${names.map((name) => `await import('${name}');`).join('')} console.log(performance.now() - start); process.exit();`,
  );
const imports = await medians(11, Object.values(IMPORTS).map(importing));
console.table(
  Object.fromEntries(
    Object.keys(IMPORTS).map((name, index) => [name, { 'cold import, ms': rounded(imports[index], 0) }]),
  ),
);

/** Without install scripts, which spares the peer the size of its compiled driver. */
function installedSize(...packages) {
  const dir = scratch();
  writeFileSync(join(dir, 'package.json'), '{}');
  run('npm', ['install', '--ignore-scripts', ...packages], dir);
  const megabytes = (...flags) =>
    rounded(Number.parseInt(run('du', ['-sk', ...flags, 'node_modules'], dir), 10) / 1024, 1);
  return { 'MB of files': megabytes('--apparent-size'), 'MB on disk': megabytes() };
}
const packed = scratch();
run('npm', ['pack', '--pack-destination', packed], join(import.meta.dirname, '..'));
console.table({
  countersign: installedSize(join(packed, readdirSync(packed)[0])),
  langgraph: installedSize(...LANGGRAPH),
});
