import { readdirSync } from 'node:fs';
import { dirname, join, normalize, sep } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { orderByNeeds } from '../src/core/graph.js';
import { ROOT, read } from './support/system.js';

const ROWS = [
  ['core'],
  ['agent', 'store', 'document', 'system', 'syntax'],
  ['sandbox'],
  ['approval', 'git'],
  ['quality', 'review', 'tooling', 'plan'],
  ['uat', 'hidden-tests', 'github'],
  ['report'],
  ['change'],
  ['workflow'],
  ['memory'],
  ['definition', 'tasks', 'delivery'],
  ['adapters', 'testing'],
  ['dashboard', 'config.ts', 'config.js'],
  ['cli', 'index.ts'],
];

const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => file.endsWith('.ts'));

test('a folder imports only from the rows above its own', () => {
  const rowOf = (path) => ROWS.findIndex((row) => row.includes(path.split(sep)[0]));
  const imports = files.flatMap((file) =>
    Array.from(read(ROOT, 'src', file).matchAll(/(?:from |import\()'(\.[^']+\.js)'/g), ([, target]) => [
      file,
      normalize(join(dirname(file), target)),
    ]),
  );
  // `migrate` stands beside the rows: it knows what each of them stored, and each calls it as it opens that.
  const folders = (paths) => paths.map((path) => path.split(sep)[0]);
  const crossings = imports.filter((pair) => new Set(folders(pair)).size === 2 && !folders(pair).includes('migrate'));
  expect(crossings.length).toBeGreaterThan(100);
  expect(crossings.filter(([file, target]) => rowOf(target) < 0 || rowOf(target) >= rowOf(file))).toEqual([]);
});

test('the workflow engine and the approval queue know nothing of git', () => {
  const own = files.filter((file) => /^(?:workflow|approval)\//.test(file));
  expect(own.filter((file) => /\/git\/|\bgit\b|checkoutId/.test(read(ROOT, 'src', file)))).toEqual([]);
});

/** The files that load before this one. `import { type A }` is among them, since only `import type` is erased whole. */
function valueImports(file, text) {
  return ts.createSourceFile(file, text, ts.ScriptTarget.Latest).statements.flatMap((statement) => {
    const target = statement.moduleSpecifier?.text;
    const isErased = statement.isTypeOnly || statement.importClause?.isTypeOnly;
    return target?.startsWith('.') && !isErased ? join(dirname(file), target.replace(/\.js$/, '.ts')) : [];
  });
}

const cyclesIn = (sources) => orderByNeeds(Object.keys(sources), (file) => valueImports(file, sources[file])).cycles;

test('src has no cycle of value imports', () => {
  expect(cyclesIn(Object.fromEntries(files.map((file) => [file, read(ROOT, 'src', file)])))).toEqual([]);
});

test.each([
  ["import { a } from './a.js';", true],
  ["import { type A } from './a.js';", true],
  ["import './a.js';", true],
  ["export * from './a.js';", true],
  ["import type { A } from './a.js';", false],
  ["export type { A } from './a.js';", false],
  ["const load = () => import('./a.js');", false],
])('%s closes a cycle: %s', (text, closes) => {
  const sources = { 'a.ts': "import { b } from './b.js';", 'b.ts': "import { c } from './c.js';", 'c.ts': text };
  expect(cyclesIn(sources)).toEqual(closes ? [['a.ts', 'b.ts', 'c.ts', 'a.ts']] : []);
});
