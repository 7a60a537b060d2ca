// A real repository with a bug, and a scripted agent that first claims success without having fixed it.
import { ScriptedLlm } from 'countersign/testing';
import { createRepository, writeFiles } from '../repository.js';

const source = (start = '') => `export const total = (prices) => prices.reduce((sum, price) => sum + price${start});\n`;
const testOf = (prices, sum) => `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { total } from '../src/total.js';

test('${prices} comes to ${sum}', () => assert.equal(total(${prices}), ${sum}));
`;

export const { dir } = createRepository({
  'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }',
  'src/total.js': source(),
  'test/total.test.js': testOf('[1, 2]', 3),
});

const editing =
  (files) =>
  ({ workspace }) => {
    writeFiles(workspace.dir, files);
    return JSON.stringify({ status: 'complete', summary: 'Fixed.', decisions: [], concerns: [] });
  };
export const llm = new ScriptedLlm({
  developer: [editing({ 'test/empty.test.js': testOf('[]', 0) }), editing({ 'src/total.js': source(', 0') })],
});
