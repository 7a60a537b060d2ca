// Stands in for a coding agent. Its replies and edits are scripted, and in each story it first goes wrong in another way.
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { DRAFTED_STORY } from './project.js';

const prompt = await text(process.stdin);
const purpose = process.env.COUNTERSIGN_PURPOSE;
const [, id = '1.1'] = /# Story (1\.\d)/.exec(prompt) ?? [];
const [name, argument, result, body] = {
  1.1: ['total', 3, 36, 'n * PRICE'],
  1.2: ['discount', 10, 12, 'Math.floor(n / 10) * PRICE'],
  1.3: ['refund', 2, 12, '(n * PRICE) / 2'],
}[id];

const SOURCE = 'src/prices.js';
const replace = (from, to) => writeFileSync(SOURCE, readFileSync(SOURCE, 'utf8').replace(from, to));
const implement = () => appendFileSync(SOURCE, `export const ${name} = (n) => ${body};\n`);
function writeTest(name, argument, result) {
  mkdirSync('test', { recursive: true });
  const imports =
    "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport * as prices from '../src/prices.js';\n";
  writeFileSync(
    `test/${name}.test.js`,
    `${imports}\ntest('${name}', () => assert.equal(prices.${name}(${argument}), ${result}));\n`,
  );
}

const EDITS = {
  'test-impl': () => writeTest(name, argument, result),
  implement() {
    if (id === '1.1') return; // Claims success, and has done nothing.
    implement();
    if (id === '1.2') rmSync('test/total.test.js');
    if (id === '1.3') replace('=> n * PRICE', '=> n + PRICE');
  },
  // It fixes only what the real findings in its prompt name.
  fix() {
    if (prompt.includes('total is not a function')) implement();
    if (prompt.includes('no longer runs')) writeTest('total', 3, 36);
    if (prompt.includes('15 !== 36')) replace('=> n + PRICE', '=> n * PRICE');
  },
};
const DOCUMENTS = {
  story: DRAFTED_STORY,
  design: `Add ${name}(n) to ${SOURCE}.`,
  'test-spec': `Given ${argument} classes, then ${name} is ${result}.`,
  uat: ['1.1', '1.2', '1.3']
    .map(
      (story, n) =>
        `## Scenario ${n + 1}: Prices\n\nStory: ${story}\n\n\`\`\`sh\nnpm test\n\`\`\`\n\nExpected exit code: 0\n`,
    )
    .join('\n'),
};

EDITS[purpose]?.();
const decisions =
  purpose === 'design' ? [{ what: `${name} is a pure function.`, why: 'The architecture asks for it.' }] : [];
const REPLIES = {
  review: { vote: 'approve' },
  waive: { waivers: [] },
  traceability: { criteria: [{ criterion: 1, tests: [1] }] },
};
console.log(
  JSON.stringify(
    REPLIES[purpose] ?? {
      status: 'complete',
      summary: 'All tests pass.',
      decisions,
      concerns: [],
      document: DOCUMENTS[purpose],
    },
  ),
);
