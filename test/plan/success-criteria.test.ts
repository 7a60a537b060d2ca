import { describe, expect, test } from 'vitest';
import { readChecklist } from '../../src/plan/checklist.js';
import { FORMATS, readPlan } from '../../src/plan/read-plan.js';
import { readPage } from '../../src/plan/rows.js';
import { read, tempDir } from '../support/system.js';

const planOf = (...rows) => readChecklist(readPage('issue', rows.join('\n')));
const tasksOf = ({ items }) => items.map(({ tasks }) => tasks.map(({ text }) => text).join());

describe.each([
  ['specs/001-shop/tasks.md', '## Phase 1: Work'],
  ['.kiro/specs/shop/tasks.md', '## Task 1: Work'],
  ['openspec/changes/shop/tasks.md', '## 1. Work'],
  ['TODO.md', '## Step 1: Work'],
])('%s', (path, heading) => {
  test.each(['## Success criteria', '## ✅ Definition of Done', '## 2. Exit criteria', '---\n**Done when:**'])(
    '%j is no item, and is not ticked',
    async (title) => {
      const text = (mark) => `# Shop\n${heading}\n- [${mark}] Add\n\n${title}\n- [ ] It adds\n- [ ] ~~It flies~~\n`;
      const dir = tempDir({ [path]: text(' ') });
      const plan = await readPlan(dir, path);
      expect([tasksOf(plan), plan.criteria]).toEqual([['Add'], ['It adds']]);
      await FORMATS.find(({ name }) => name === plan.format).tick(dir, plan.items[0]);
      expect(read(dir, path)).toBe(text('x'));
    },
  );

  test.each(['### Success criteria', '**Done when:**'])('%j under a task is a part of it', async (title) => {
    const plan = await readPlan(tempDir({ [path]: `${heading}\n- [ ] Add\n\n${title}\n- [ ] It adds\n` }), path);
    expect([tasksOf(plan), plan.criteria]).toEqual([['Add,It adds'], []]);
  });

  test.each(['## Definition of done', '**Success criteria**'])('%j alone is the work', async (title) => {
    const dir = tempDir({ [path]: `# Shop\n\n${title}\n- [ ] It adds\n` });
    const plan = await readPlan(dir, path);
    expect(plan).toMatchObject({ items: [{ status: 'todo' }], criteria: [] });
    await FORMATS.find(({ name }) => name === plan.format).tick(dir, plan.items[0]);
    expect(read(dir, path)).toContain('[x]');
  });
});

test.each([
  ['## Steps|### Task 1|- [ ] A|### Task 2|- [ ] B|### Done when|- [x] C', ['A', 'B'], ['C']],
  ['## Overview|### Success criteria|- [ ] C|## Work|- [ ] A|- [ ] B', ['A', 'B'], ['C']],
  ['- [ ] A|- [ ] B||**Done when**|- [ ] C', ['A', 'B'], ['C']],
  ['**Done when**|- [ ] C||**Tasks**|- [ ] A', ['A'], ['C']],
  ['## Success criteria|- [ ] C|### Task 1|- [ ] A|### Task 2|- [ ] B', ['A', 'B'], ['C']],
  ['## Task 1|- [ ] A|## Done when|- [ ] C|## Task 2|- [ ] B|## Done when|- [ ] D', ['A,C', 'B,D'], []],
  ['- [ ] 1. A||**Done when**|- [ ] C|- [ ] 2. B||**Done when**|- [ ] D', ['1. A,C', '2. B,D'], []],
  ['## Task 1|## Done when|- [ ] C|## Task 2|## Done when|- [ ] D', ['C', 'D'], []],
  ['## Cart|### Done when|- [ ] C|## Pay|- [ ] B|### Done when|- [ ] D', ['C', 'B,D'], []],
  ['## Task 1: Verify acceptance criteria|- [ ] A|## Task 2|- [ ] B', ['A', 'B'], []],
])('%s has the tasks %j and the criteria %j', (text, tasks, criteria) => {
  const plan = planOf(...text.split('|'));
  expect([tasksOf(plan), plan.criteria]).toEqual([tasks, criteria]);
});

test('criteria with no task are one item, named after the title', () => {
  const { items } = planOf('# Add a cart', '## Acceptance criteria', '- [ ] A', '### Speed', '- [ ] B');
  expect(items).toMatchObject([{ title: 'Add a cart', criteria: ['A', 'B'] }]);
});

test("an OpenSpec proposal's success criteria are the plan's", async () => {
  const dir = tempDir({ 'c/proposal.md': '## Success Criteria\n- [ ] It adds\n', 'c/tasks.md': '- [ ] Add\n' });
  expect((await readPlan(dir, 'c')).criteria).toEqual(['It adds']);
});
