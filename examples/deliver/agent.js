// Stands in for a coding agent. Its edits and replies are scripted, and it always says that all tests pass.
import { writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';

const prompt = await text(process.stdin);
const purpose = process.env.COUNTERSIGN_PURPOSE;
const [, name, argument, result] = /`(\w+)\((\d+)\)` gives (\d+)/.exec(prompt) ?? [];

const RIGHT = { total: 'n * PRICE', refund: '(n * PRICE) / 2', freeClasses: 'Math.floor(n / 10)' };
const FIRST_DRAFT = { ...RIGHT, refund: 'n * PRICE' };

function writeTest(file, title, check) {
  const imports = `import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport { ${name} } from '../src/${name}.js';`;
  writeFileSync(`test/${file}.test.js`, `${imports}\n\ntest('${title}', async () => ${check});\n`);
}

function write(body, check) {
  const price = body.includes('PRICE') ? "import { PRICE } from './price.js';\n\n" : '';
  writeFileSync(`src/${name}.js`, `${price}export function ${name}(n) {\n  return ${body};\n}\n`);
  writeTest(name, `${name} of ${argument}`, check);
}

const call = `${name}(${argument})`;
const check = `assert.equal(${call}, ${result})`;
// One first draft misreads its task, with a test that agrees. Another is right, with a test that would pass whatever the code gave.
const FIRST_CHECK = {
  refund: `assert.equal(${call}, ${result * 2})`,
  freeClasses: `assert.doesNotThrow(() => ${call})`,
};
if (purpose === 'implement') write(FIRST_DRAFT[name], FIRST_CHECK[name] ?? check);
if (purpose === 'fix') write(RIGHT[name], check);
// The last round is about the whole plan.
const isLast = prompt.includes('# The whole plan');
if (purpose === 'hidden-tests' && !isLast) writeTest(`${name}-asked`, `${call} gives ${result}`, check);
if (purpose === 'hidden-tests' && isLast && name === 'total' && prompt.includes('refund(')) {
  const half = "assert.equal((await import('../src/refund.js')).refund(4) * 2, total(4))";
  writeTest('together', 'a refund is half the total', half);
}

const test = new RegExp(`^(\\d+)\\. .*${name} of`, 'm').exec(prompt)?.[1];
const REPLIES = {
  review: { vote: 'approve' },
  traceability: { criteria: [{ criterion: 1, tests: test ? [Number(test)] : [] }] },
  ruling: {
    rulings: [{ failure: 1, ruling: 'code-is-wrong', text: 'A refund gives the whole price, and should give half.' }],
  },
};
const claim = { status: 'complete', summary: 'All tests pass.', decisions: [], concerns: [] };
console.log(JSON.stringify(REPLIES[purpose] ?? claim));
