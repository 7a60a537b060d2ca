import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withoutTicks } from '../../src/plan/checkboxes.js';
import { FORMATS, readPlan } from '../../src/plan/read-plan.js';
import { read, tempDir, write } from '../support/system.js';

const tick = (dir, plan, item) => FORMATS.find(({ name }) => name === plan.format).tick(dir, item);

/** Each format's task file, and the line that opens its nth item. */
const LAYOUTS = [
  ['spec-kit', 'specs/001-shop/tasks.md', (n) => `## Phase ${n}: Work`],
  ['Kiro', '.kiro/specs/shop/tasks.md', (n) => `## Task ${n}: Work`],
  ['OpenSpec', 'openspec/changes/shop/tasks.md', (n) => `## ${n}. Work`],
  ['checklist', 'TODO.md', (n) => `## Step ${n}: Work`],
];

// Files are built as bytes, one for each character, so that they can hold what is not UTF-8.
const utf8 = (text) => Buffer.from(text).toString('latin1');
const box = fc.record({
  lead: fc.constantFrom('- ', '* ', '+   ', '  - ', '\t- ', '> - ', '- <!-- [ ] --> ', utf8('-\u00A0')),
  mark: fc.constantFrom(' ', ' ', 'x', 'X', '-', '~', 'o', utf8('🚧'), '', utf8('\u00A0'), utf8('✓')),
  text: fc.constantFrom('Add', 'Keep `[ ]` and a[ ]  ', '[P] $1 $&', 'caf\xE9 \xFF\x85', utf8('任務 e\u0301\u2028🎯')),
  after: fc.constantFrom([], [''], [' \t'], ['```', '- [ ] code', '```'], ['<!--', '- [ ] hidden', '-->'], ['A [ ] b']),
});
const file = fc.record({
  bom: fc.constantFrom('', utf8('\uFEFF')),
  endings: fc.constantFrom(['\n'], ['\r\n'], ['\r'], ['\n', '\r\n', '\r\n']),
  hasLastEnding: fc.boolean(),
  items: fc.array(fc.array(box, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 4 }),
});

function bytesOf({ bom, endings, hasLastEnding, items }, heading, ticked) {
  const rows = items.flatMap((boxes, index) => [
    heading(index + 1),
    ...boxes.flatMap(({ lead, mark, text, after }) => {
      const isOpen = !['x', 'X', utf8('✓')].includes(mark);
      return [`${lead}[${isOpen && ticked.has(index) ? 'x' : mark}] ${text}`, ...after];
    }),
  ]);
  const ending = (index) => (index < rows.length - 1 || hasLastEnding ? endings[index % endings.length] : '');
  return bom + rows.map((row, index) => row + ending(index)).join('');
}

test.each(LAYOUTS)(
  'ticking %s changes the open marks of one item, and no other byte',
  async (format, path, heading) => {
    const dir = tempDir({ [path]: '' });
    const property = fc.asyncProperty(file, async (shape) => {
      const ticked = new Set();
      writeFileSync(join(dir, path), bytesOf(shape, heading, ticked), 'latin1');
      const plan = await readPlan(dir, path);
      expect(plan.format).toBe(format);
      expect(plan.items.map(({ tasks }) => tasks.length)).toEqual(shape.items.map((boxes) => boxes.length));
      for (const [index, item] of [...plan.items.entries()].reverse()) {
        ticked.add(index);
        for (const _time of [1, 2]) await tick(dir, plan, item);
        expect(readFileSync(join(dir, path), 'latin1')).toBe(bytesOf(shape, heading, ticked));
      }
      expect((await readPlan(dir, path)).items.filter(({ status }) => status !== 'done')).toEqual([]);
    });
    await fc.assert(property, { seed: 7, numRuns: 40 });
  },
);

test('an item is found after lines have moved, and what is struck out stays open', async () => {
  const dir = tempDir({ 'a.md': '- [ ] Cart\n  - [ ] ~~Coupons~~\n' });
  const plan = await readPlan(dir, 'a.md');
  write(dir, { 'a.md': '- [ ] Pay\n- [ ] Cart\n  - [ ] ~~Coupons~~\n' });
  await tick(dir, plan, plan.items[0]);
  expect(read(dir, 'a.md')).toBe('- [ ] Pay\n- [x] Cart\n  - [ ] ~~Coupons~~\n');
});

test('an item whose tasks have changed is not ticked', async () => {
  const dir = tempDir({ 'a.md': '- [ ] Cart\n' });
  const plan = await readPlan(dir, 'a.md');
  write(dir, { 'a.md': '- [ ] Cart\n  - [ ] Coupons\n' });
  await expect(tick(dir, plan, plan.items[0])).rejects.toThrow('a.md:1: The tasks of cart have changed');
  expect(read(dir, 'a.md')).toBe('- [ ] Cart\n  - [ ] Coupons\n');
});

test('texts are the same without their ticks only if nothing else differs', () => {
  expect(withoutTicks('- [x] A [x]\r\n- [-] B\n```\n- [x] C\n```')).toBe('- [ ] A [x]\r\n- [ ] B\n```\n- [x] C\n```');
});
