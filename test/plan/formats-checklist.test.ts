import { describe, expect, test } from 'vitest';
import { readPlan } from '../../src/plan/read-plan.js';
import { tempDir } from '../support/system.js';

const planOf = (...rows) => readPlan(tempDir({ 'TODO.md': `${rows.join('\n')}\n` }), 'TODO.md');
const byId = ({ items }, field) => Object.fromEntries(items.map((item) => [item.id, item[field]]));
const needsOf = async (...rows) => byId(await planOf(...rows), 'needs');

describe('items', () => {
  test('in a single list, each top-level checkbox is an item, and its text is its criteria', async () => {
    const plan = await planOf('# Shop', '## Work', '- [ ] Add a', '  cart', '  - [x] Count', '- [X] Take cards');
    expect(plan.items).toMatchObject([
      { status: 'todo', needs: [], criteria: ['Add a cart', 'Count'], line: 3 },
      { id: 'take-cards', status: 'done', needs: [] },
    ]);
  });

  test('among several lists, each section is an item, unless it only sorts the work', async () => {
    const plan = await planOf(
      ...['## Cart', '- [ ] Add', '### Acceptance criteria', '- [ ] It counts'],
      ...['## Bugs', '- [ ] SHOP-7: Rounding', '- [ ] Typo'],
      ...['## Out of scope', '- [ ] Cheques'],
    );
    expect(byId(plan, 'status')).toEqual({ cart: 'todo', 'SHOP-7': 'todo', typo: 'todo', 'out-of-scope': 'deferred' });
    expect(byId(plan, 'criteria').cart).toEqual(['Add', 'It counts']);
  });

  test('a subheading that recurs is a part of the section above it', async () => {
    const plan = await planOf('## Cart', '### Entregas', '- [ ] Add', '## Pay', '### Entregas', '- [ ] Charge');
    expect(byId(plan, 'criteria')).toEqual({ cart: ['Add'], pay: ['Charge'] });
  });

  test('a recurring subheading for later work stays apart', async () => {
    const plan = await planOf(
      '## Cart',
      '- [ ] A',
      '### Later',
      '- [ ] B',
      '## Pay',
      '- [ ] C',
      '### Later',
      '- [ ] D',
    );
    expect(byId(plan, 'status')).toEqual({ cart: 'todo', later: 'deferred', pay: 'todo', 'later-2': 'deferred' });
  });

  test('code, comments, front matter, links and labels are no checkboxes', async () => {
    const { items } = await planOf(
      ...['---', 'steps:', '- [ ] no', '---', '```md', '- [ ] no', '```', '<!--', '- [ ] no', '-->'],
      ...['- [x](a.md)', '- [P] no', '1. [ ] yes'],
    );
    expect(items.flatMap(({ tasks }) => tasks)).toEqual([{ text: 'yes', done: false }]);
  });

  test.each([
    ['~~Cache it~~', 'superseded'],
    ['~~Cache it~~ (too slow)', 'superseded'],
    ['T004 [P] ~~Cache it~~ → see T009', 'superseded'],
    ['~~Cache it~~ Not needed', 'superseded'],
    ['~~Redis~~ Postgres holds the cache', 'todo'],
    ['Cache it in ~~Redis~~', 'todo'],
  ])('%s is %s', async (text, status) => {
    expect((await planOf(`- [ ] ${text}`)).items[0].status).toBe(status);
  });

  test('the goal is what stands before the first item', async () => {
    expect((await planOf('# Shop', '', 'Sell things.', '', '- [ ] A')).goal).toBe('Shop\n\nSell things.');
    expect((await planOf('# Shop', '- [ ] A', '## If it fails', 'Restart it.')).goal).toBe('Shop');
  });

  test('a checkbox with no text is blocked', async () => {
    expect((await planOf('- [ ] A', '- [ ]')).items[1].obstacle).toBe('TODO.md:2: Its checkbox has no text.');
  });
});

describe('order', () => {
  const THREE = ['- [ ] 1. Cart', '- [ ] 2. Pay', '- [ ] 3. Ship'];

  test.each([
    ['(after 1)', ['1']],
    ['(depends on tasks 1 and 3)', ['1', '3']],
    ['(depends on 1-3)', ['1', '2', '3']],
    ['blocked by tasks 2 to 3', ['2', '3']],
    ['depends on 2 (the card)', ['2']],
    ['depends on task 1 - 2 days of work', ['1']],
    ['(depends on Pay)', ['2']],
    ['after 2 failures', []],
    ['requires 2 (or more) tests', []],
    ['is not blocked by task 1', []],
  ])('%j needs %j', async (words, needs) => {
    expect((await needsOf(...THREE, `- [ ] 4. Refund ${words}`))[4]).toEqual(needs);
  });

  test('a range of tickets keeps its zeros', async () => {
    const needs = await needsOf('- [ ] T08 A', '- [ ] T09 B', '- [ ] T10 C', '- [ ] T11 D (depends on T08-T10)');
    expect(needs.T11).toEqual(['T08', 'T09', 'T10']);
  });

  test('a line that begins by naming items is about them, wherever it stands', async () => {
    const needs = await needsOf(...THREE, '## Order', '- Tasks 2 and 3 depend on task 1', '- 3 is blocked by 2');
    expect(needs).toEqual({ 1: [], 2: ['1'], 3: ['1', '2'] });
  });

  test('what a heading needs, all the items under it need', async () => {
    const needs = await needsOf(
      ...['## Phase 1', '### Api', '- [ ] A', '### Db', '- [ ] B'],
      ...['## Phase 2', 'Depends on: Phase 1', '### Web', '- [ ] C', '### App', '- [ ] D'],
    );
    expect(needs).toEqual({ api: [], db: [], web: ['api', 'db'], app: ['api', 'db'] });
  });

  test('phase 2 is not task 2', async () => {
    const needs = await needsOf(
      ...['## Phase 1', '### Task 1', '- [ ] A (after task 2)', '### Task 2', '- [ ] B'],
      ...['## Phase 2', '### Task 3', '- [ ] C (after task 1)', '### Task 4', '- [ ] D (after phase 1)'],
    );
    expect(needs).toEqual({ 1: ['2'], 2: [], 3: ['1'], 4: ['1', '2'] });
  });

  test.each([
    ['depends on the legal team', '"the legal team" names no item'],
    ['depends on 2 libraries', '"2 libraries" names no item'],
    ['blocked by OPS-9', 'OPS-9 is not in this plan'],
  ])('%j is reported, and nothing waits', async (words, warning) => {
    const plan = await planOf(...THREE, `- [ ] 4. Refund, ${words}`);
    expect(plan.warnings).toEqual([`TODO.md:4: ${warning}, so nothing waits for it.`]);
    expect(plan.items[3].needs).toEqual([]);
  });

  test('a number that two items have blocks what needs it', async () => {
    const { items } = await planOf('- [ ] 1. A', '- [ ] 1. B', '- [ ] 2. C (after 1)');
    expect(items[2].obstacle).toMatch('TODO.md:3: More than one item is numbered 1');
  });

  test.each([
    [['- [ ] A (depends on B)', '- [ ] B (depends on A)'], 'TODO.md:1: These items need each other in a cycle'],
    [[...THREE, '', 'Task 2 needs task 3.', 'Task 3 needs task 2.'], 'TODO.md:2: These items need each other'],
    [[...THREE, '- [ ] 4. Refund (depends on 9)'], 'TODO.md:4: Item 4 needs 9, which is not in the plan.'],
    [['- [ ] SHOP-1 A', '- [ ] SHOP-1 B'], 'TODO.md:2: The id SHOP-1 is also that of "A".'],
  ])('%j is refused', async (rows, message) => {
    await expect(planOf(...rows)).rejects.toThrow(message);
  });
});

describe('the edges of stated needs', () => {
  test('a range of more than 100 items is no range', async () => {
    const needs = await needsOf('- [ ] 1. A', '- [ ] 2. B', '- [ ] 3. C (depends on tasks 1-500)');
    expect(needs[3]).toEqual(['1']);
  });

  test('a need in the prose above all the work is about no item', async () => {
    const needs = await needsOf('# Shop', 'This depends on task 2.', '- [ ] 1. A', '- [ ] 2. B');
    expect(needs).toEqual({ 1: [], 2: [] });
  });
});
