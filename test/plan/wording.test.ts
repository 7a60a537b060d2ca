import { readPlan } from 'countersign/delivery';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inConvention } from '../../src/delivery/commit/convention.js';
import { digestsOf } from '../../src/delivery/record/digest.js';
import { tempDir } from '../support/system.js';

const ITEM =
  '- [ ] 2. Cap refunds (depends on 1)\n  - [ ] At most 1.50 each\n  - 10 of them a day\n  - 4.5 percent is kept\n';
async function digestOf(item) {
  const plan = await readPlan(tempDir({ 'PLAN.md': `- [ ] 1. First\n- [ ] 7. Other\n${item}` }), 'PLAN.md');
  return [...digestsOf(plan, 'PLAN').values()].at(-1);
}

test.each([
  ['2. Cap', '3. Cap', true],
  ['depends on 1', 'depends on 7', true],
  ['[ ] At', '[x] At', true],
  ['At most 1.50', '**At most**   1.50', true],
  [/\n/g, '\r\n', true],
  [/- /g, '* ', true],
  ['1.50', '2.50', false],
  ['10 of', '20 of', false],
  ['4.5 percent', '5.5 percent', false],
  ['a day', 'a day\n  - Status: 404 if there is none', false],
  ['At most', 'At least', false],
])('%s written as %j is the same item: %s', async (from, to, isSame) => {
  expect((await digestOf(ITEM.replace(from, to))) === (await digestOf(ITEM))).toBe(isSame);
});

test('whatever an author proposes, the message keeps to the convention and holds nothing that others would act on', () => {
  const pieces = [
    'Add',
    'URL',
    'fix(x):',
    'fixes #1',
    '[skip ci]',
    'Countersign-Digest: a',
    'Co-authored-by: A',
    '.',
    '\n',
    '\n\n',
    'é',
    'a few more words',
  ];
  const text = fc
    .array(fc.constantFrom(...pieces), { maxLength: 60, size: 'max' })
    .map((words) => `Add ${words.join(' ')}`);
  const holds = fc.property(text, fc.option(text, { nil: undefined }), (proposed, breaking) => {
    const message = inConvention({ text: proposed, type: 'feat', breaking }, { isConventional: true });
    expect(message).toMatch(breaking ? /^feat!: add[\s\S]*\n\nBREAKING CHANGE: / : /^feat: add/);
    expect(message).not.toMatch(/^.{73}|fixes\s#|\[skip|Countersign-\w+:|by:/m);
    expect(message).not.toMatch(/^.*\.(?:\n|$)/);
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});
