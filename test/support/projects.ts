import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ToolingGate } from 'countersign';
import { repository } from './git.js';
import { read, write } from './system.js';

export const MATH = 'export const add = (a, b) => a + b;\nexport const double = (n) => n * 2;\n';
export const BROKEN_MATH = MATH.replace('a + b', 'a - b');
export const HEADER =
  "import assert from 'node:assert/strict';\nimport { describe, test } from 'node:test';\nimport { add, double } from '../src/math.js';\n";
export const ADDS = "test('adds', () => {\n  assert.equal(add(1, 2), SUM);\n  assert.equal(add(0, 0), 0);\n});\n";
export const DOUBLES = "test('doubles', () => {\n  assert.equal(double(2), 4);\n});\n";
export const TESTS = `${HEADER}\nconst SUM = 3;\n\n${ADDS}\n${DOUBLES}`;
export const manifest = (scripts = {}, more = {}) => ({
  name: 'demo',
  type: 'module',
  scripts: { test: 'node --test', ...scripts },
  ...more,
});
export const PROJECT = {
  'package.json': manifest(),
  '.gitignore': 'node_modules\n',
  'src/math.js': MATH,
  'test/math.test.js': TESTS,
};

/** Replaces text in a file, and fails if it is not there. */
export const edit = (path, from, to) => (dir) => {
  const text = read(dir, path);
  if (!text.includes(from)) throw new Error(`${path} does not hold ${from}`);
  write(dir, { [path]: text.replace(from, () => to) });
};

/** A change is an object of files to write, or a function of the directory. */
export function apply(dir, ...changes) {
  for (const change of changes) typeof change === 'function' ? change(dir) : write(dir, change);
}

export async function withBaseline(files = PROJECT, { modules, ...options } = {}) {
  const dir = repository(files);
  if (modules) symlinkSync(modules, join(dir, 'node_modules'));
  const base = new ToolingGate({ retries: 0, ...options });
  const baseline = await base.baseline(dir);
  const gate = base.against(baseline);
  const after = (...changes) => {
    apply(dir, ...changes);
    return gate.check(dir);
  };
  return { dir, baseline, gate, after };
}

export const errors = ({ findings }) =>
  findings.filter(({ severity }) => severity === 'error').map(({ rule, message }) => `${rule}: ${message}`);

export const rules = ({ findings }) => findings.map(({ rule }) => rule);
export const testing = (command, more = {}) => ({ commands: [{ kind: 'test', command, ...more }] });
