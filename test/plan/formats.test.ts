import { describe, expect, test } from 'vitest';
import { readPlan } from '../../src/plan/read-plan.js';
import { tempDir } from '../support/system.js';

const lines = (...rows) => `${rows.join('\n')}\n`;
const planOf = (files, path) => readPlan(tempDir(files), path);
const byId = ({ items }, field) => Object.fromEntries(items.map((item) => [item.id, item[field]]));

const story = (number, name) =>
  lines(
    `### User Story ${number} - ${name} (Priority: P${number})`,
    '',
    '**Acceptance Scenarios**:',
    '',
    `1. **Given** a shop, **When** I open ${name}, **Then** it works`,
    '',
  );
const SPEC = `# Shop\n\n**Status**: Draft\n\nSell things.\n\n${story(1, 'Cart')}${story(2, 'Pay')}${story(3, 'Ship')}`;
const PHASES = lines(
  '# Tasks',
  '## Phase 1: Setup',
  '- [ ] T001 Make the folders',
  '## Phase 2: User Story 1 - Cart',
  '### Tests',
  '- [ ] T002 [P] [US1] Test the cart',
  '### Implementation',
  '- [ ] T003 [US1] Build the cart',
  '## Phase 3: User Story 2 - Pay',
  '- [ ] T004 [US2] Take a card',
  '## Phase 4: User Story 3 - Ship',
  '- [ ] T005 [US3] Print a label',
  '## Phase N: Polish',
  '- [ ] T006 Tidy up',
);
const FEATURE = 'specs/001-shop';
const feature = (tasks = PHASES, spec = SPEC) => ({ [`${FEATURE}/tasks.md`]: tasks, [`${FEATURE}/spec.md`]: spec });

const requirement = (heading, ...criteria) =>
  lines(`### ${heading}`, '#### Acceptance Criteria', ...criteria.map((text, index) => `${index + 1}. ${text}`));
const REQUIREMENTS = `# Requirements Document\n## Introduction\nSell things.\n## Requirements\n${requirement('Requirement 1', 'Lines count', 'Empty is free')}${requirement('Requirement 2', 'Cards clear', 'Cash clears')}`;
const KIRO = '.kiro/specs/shop';
const kiroSpec = (tasks = '- [ ] 1. Cart\n', requirements = REQUIREMENTS) => ({
  [`${KIRO}/tasks.md`]: tasks,
  [`${KIRO}/requirements.md`]: requirements,
});

const CHANGE = 'openspec/changes/add-shop';
const DELTA = lines(
  '## ADDED Requirements',
  '### Requirement: Cart',
  'It SHALL count.',
  '#### Scenario: Add a line',
  '- **WHEN** I add a line',
  '- **THEN** it counts',
  '## REMOVED Requirements',
  '### Requirement: Cheques',
  '#### Scenario: Post a cheque',
  '- **WHEN** I post it',
);
const change = (tasks = '## 1. Cart\n- [ ] 1.1 Add\n', delta = DELTA) => ({
  [`${CHANGE}/proposal.md`]: '## Why\n\nSell things.\n\n## What Changes\n\n- A cart\n',
  [`${CHANGE}/tasks.md`]: tasks,
  [`${CHANGE}/specs/cart/spec.md`]: delta,
});

describe('recognising', () => {
  const files = {
    ...feature(),
    ...kiroSpec(),
    ...change(),
    [`${FEATURE}/launch.md`]: '- [ ] Tell the press\n',
    'notes/todo.md': '- [ ] Sweep\n',
  };

  test.each([
    [FEATURE, 'spec-kit', '001-shop'],
    [`${FEATURE}/tasks.md`, 'spec-kit', '001-shop'],
    [`./${FEATURE}/spec.md`, 'spec-kit', '001-shop'],
    [`${KIRO}/`, 'Kiro', 'shop'],
    [`${KIRO}/requirements.md`, 'Kiro', 'shop'],
    [CHANGE, 'OpenSpec', 'add-shop'],
    [`${CHANGE}/specs/cart/spec.md`, 'OpenSpec', 'add-shop'],
    [`${FEATURE}/launch.md`, 'checklist', 'specs/001-shop/launch'],
    ['notes', 'checklist', 'notes/todo'],
  ])('%s is read as %s', async (path, format, name) => {
    expect(await planOf(files, path)).toMatchObject({ format, name });
  });
});

describe('refusing', () => {
  test.each([
    ['no tasks', { [`${FEATURE}/spec.md`]: SPEC }, FEATURE, `${FEATURE}/tasks.md:1: It does not exist.`],
    ['no checkboxes', change('## 1. Cart\n\nBuild it.\n'), CHANGE, `${CHANGE}/tasks.md:1: It has no checkboxes.`],
    ['a merge conflict', kiroSpec('- [ ] 1. A\n<<<<<<< ours\n'), KIRO, `${KIRO}/tasks.md:2: A merge conflict`],
    ['an open fence', { 'a.md': '- [ ] A\n\n```\n- [ ] B\n' }, 'a.md', 'a.md:3: This code fence or comment'],
    ['an open comment', { 'a.md': '- [ ] A\n<!--\n- [ ] B\n' }, 'a.md', 'a.md:2: This code fence or comment'],
    ['NUL bytes', { 'a.md': '-\0 \0[\0 \0]\0' }, 'a.md', 'a.md:1: It holds NUL bytes'],
    ['several checklists', { 'n/a.md': '- [ ] A\n', 'n/b.md': '- [ ] B\n' }, 'n', 'n holds several checklists'],
    [
      'a cycle',
      feature(`${PHASES}## Dependencies\n- US1 depends on US2\n- US2 depends on US1\n`),
      FEATURE,
      `${FEATURE}/tasks.md:4: These items need each other in a cycle: 2 → 3 → 2.`,
    ],
  ])('a plan with %s', async (_what, files, path, message) => {
    await expect(planOf(files, path)).rejects.toThrow(message);
  });
});

describe('spec-kit', () => {
  test('a phase is an item with the scenarios of its story, and stories run at once', async () => {
    const plan = await planOf({ ...feature(), [`${FEATURE}/plan.md`]: 'Use a table.\n' }, FEATURE);
    expect(byId(plan, 'needs')).toEqual({ 1: [], 2: ['1'], 3: ['1'], 4: ['1'], N: ['2', '3', '4'] });
    expect(byId(plan, 'criteria')).toMatchObject({ 1: [], 3: ['Given a shop, When I open Pay, Then it works'], N: [] });
    expect(plan.items[1]).toMatchObject({
      line: 4,
      tasks: [{ text: 'T002 [P] [US1] Test the cart' }, { done: false }],
    });
    expect(plan).toMatchObject({ goal: 'Shop\n\nSell things.', warnings: [] });
    expect(plan.background.map(({ name }) => name)).toEqual([`${FEATURE}/spec.md`, `${FEATURE}/plan.md`]);
  });

  test.each([
    '- **User Story 2 (P2)**: Depends on US1, but can run beside US3',
    '- US2\n  - Requires T003',
    '- Phase 3 depends on Phase 2',
    '| Story | Depends on |\n|---|---|\n| US2 | US1 |',
    '```mermaid\ngraph TD\n  US1 --> US2\n```',
    '```\nSetup\n  ├─→ US1 (P1)\n  └─→ US2 (P2) [depends on US1]\n```',
    '- US1 blocks US2.',
    '- US1 (P1): Can start after Setup - blocks US2',
    '- US1 must be complete before US2',
    '- US2: US1 に依存',
  ])('story 2 waits for story 1 given %j', async (statement) => {
    const plan = await planOf(feature(`${PHASES}## Dependencies\n${statement}\n`), FEATURE);
    expect(byId(plan, 'needs')).toMatchObject({ 2: ['1'], 3: ['1', '2'], 4: ['1'] });
  });

  test.each([
    '- US2: Can start after Setup - May integrate with US1',
    '- US2 does not depend on US1',
    '- US1 never blocks US2',
    '- Or in priority order: US1 → US2 → US3',
  ])('story 2 does not wait given %j', async (statement) => {
    const plan = await planOf(feature(`${PHASES}## Dependencies\n${statement}\n`), FEATURE);
    expect(byId(plan, 'needs')[3]).toEqual(['1']);
  });

  test.each([' (depends on T003)', ', depends on T003'])('a task orders its phase with %j', async (note) => {
    const plan = await planOf(feature(PHASES.replace('Take a card', `Take a card${note}`)), FEATURE);
    expect(byId(plan, 'needs')[3]).toEqual(['1', '2']);
  });

  test('tests that must fail are one item with their code, and checks on the plan are not work', async () => {
    const tasks = lines(
      '## Phase 3.1: Setup',
      '- [ ] T001 Make the folders',
      '## Phase 3.2: Tests First (TDD)',
      '- [ ] T002 Test the cart',
      '## Phase 3.3: Core',
      '- [ ] T003 Build the cart',
      '## Phase 3.4: Polish',
      '- [ ] T004 Tidy up',
      '## Validation Checklist',
      '- [ ] Each task names a file',
    );
    const spec = '# Shop\n\n### Acceptance Scenarios\n\n1. **Given** a cart, **When** I add, **Then** it counts\n';
    expect((await planOf(feature(tasks, spec), FEATURE)).items).toMatchObject([
      { id: '3.1', criteria: [] },
      { id: '3.2', title: 'Tests First + Core', criteria: ['Given a cart, When I add, Then it counts'] },
      { id: '3.4', needs: ['3.2'] },
      { status: 'deferred', tasks: [{ text: 'Each task names a file' }] },
    ]);
  });

  test('a story that only one of the two files has is reported', async () => {
    const plan = await planOf(feature(PHASES, SPEC.replace('User Story 3', 'User Story 4')), FEATURE);
    expect(byId(plan, 'obstacle')[4]).toMatch(/tasks.md:11: This phase names user story 3, which .* does not have/);
    expect(plan.warnings).toEqual([expect.stringContaining('No phase names user story 4')]);
  });
});

describe('Kiro', () => {
  const numbersOf = ({ criteria }) => criteria.map((text) => /[\d.]+/.exec(text)[0]);

  test('a task is an item with its subtasks, flush or indented, and they run in order', async () => {
    const tasks = lines(
      '# Implementation Plan',
      '- [ ] 1. Cart',
      '- [x] 1.1 Count',
      '  - _Requirements: 1.1_',
      '- [ ] 2. Pay',
      '  - [-] 2.1 Take a card',
      '    - _Requirements: 2.1_',
      '  - [ ]* 2.2 Test it',
      '- [ ] 3. Checkpoint',
    );
    const plan = await planOf(kiroSpec(tasks), KIRO);
    expect(plan.items).toMatchObject([
      { id: '1', needs: [], criteria: ['Requirement 1.1: Lines count'], tasks: [{ done: false }, { done: true }] },
      { id: '2', title: 'Pay', needs: ['1'], tasks: [{}, { done: false }, { text: '2.2 Test it' }] },
      { id: '3', needs: ['2'], criteria: [] },
    ]);
    expect(plan.goal).toBe('Sell things.');
    expect(plan.warnings).toEqual([
      expect.stringContaining('tasks.md:6: [-] counts as not done'),
      expect.stringContaining('No task names 1.2, 2.2'),
    ]);
  });

  test.each([
    ['_Requirements: 2.1, 1.2_', ['2.1', '1.2']],
    ['_Requirements: 2_', ['2.1', '2.2']],
    ['**Validates: Requirements 1.1-1.2**', ['1.1', '1.2']],
    ['_Requirements: 1.2-2.1_', ['1.2', '2.1']],
    ['_要件: 1.1 (3 ways)_', ['1.1']],
  ])('%s names %j', async (reference, numbers) => {
    const { items } = await planOf(kiroSpec(`- [ ] 1. Cart\n  - ${reference}\n`), KIRO);
    expect(numbersOf(items[0])).toEqual(numbers);
  });

  test('zeros before a number make no difference', async () => {
    const tasks = '- [ ] 1. Cart\n  - _Requirements: 1.1, REQ-02_\n';
    const { items } = await planOf(kiroSpec(tasks, requirement('REQ-001', 'A') + requirement('REQ-002', 'B')), KIRO);
    expect(items[0].criteria).toEqual(['Requirement 1.1: A', 'Requirement 2.1: B']);
  });

  test.each(['7.1', '1.1-7.1'])('a task that names only %s, which is not there, is blocked', async (number) => {
    const { items } = await planOf(kiroSpec(`- [ ] 1. Cart\n  - _Requirements: ${number}_\n`), KIRO);
    expect(items[0].obstacle).toBe(`${KIRO}/tasks.md:2: ${KIRO}/requirements.md has no criterion ${number}.`);
  });

  test('where no task names a requirement, the tasks share them all', async () => {
    const plan = await planOf(kiroSpec('- [ ] 1. Cart\n- [ ] 2. Pay\n- [ ] 3. Checkpoint - all tests pass\n'), KIRO);
    const all = ['1.1', '1.2', '2.1', '2.2'];
    expect(plan.items.map(numbersOf)).toEqual([all, all, []]);
    expect(plan.warnings).toEqual([]);
  });

  test('a number in the title makes no requirement, and nor is any numbered list shared out', async () => {
    const titled = await planOf(kiroSpec(undefined, '# 02 - Shop\n\n1. Some background\n'), KIRO);
    expect(titled).toMatchObject({ items: [{ criteria: [] }], warnings: [] });
    const listed = await planOf(kiroSpec(undefined, '## 1. Columns\n\n1. Name\n2. Price\n'), KIRO);
    expect(listed.items[0].criteria).toEqual([]);
  });

  test.each(['Task 1: ', 'Phase 1 - ', '任務 1：'])(
    'a heading that opens with %j titles its subtasks',
    async (label) => {
      const { items } = await planOf(kiroSpec(`## ${label}Cart\n- [ ] 1.1 Count\n- [ ] 1.2 Total\n`), KIRO);
      expect(items).toMatchObject([{ id: '1', title: 'Cart', tasks: [{}, {}] }]);
    },
  );

  test('a heading above whole tasks is not a task', async () => {
    const plan = await planOf(kiroSpec('## Phase 1: Shop\n- [ ] 1. Cart\n- [ ] 1.1 Count\n- [ ] 2. Pay\n'), KIRO);
    expect(byId(plan, 'title')).toEqual({ 1: 'Cart', 2: 'Pay' });
  });

  test('a task waits for open work behind a finished one, and open optional subtasks hold nothing up', async () => {
    const plan = await planOf(kiroSpec('- [ ] 1. A\n- [x] 2. B\n  - [ ]* 2.1 Test\n- [ ] 3. C\n'), KIRO);
    expect(plan.items).toMatchObject([{ status: 'todo' }, { status: 'done' }, { needs: ['1', '2'] }]);
  });

  test("a bugfix's failing test is one item with the fix", async () => {
    const files = {
      [`${KIRO}/bugfix.md`]:
        '### Current Behavior\n\n1.1 It rounds down\n\n### Expected Behavior\n\n2.1 It rounds up\n',
      [`${KIRO}/tasks.md`]: lines(
        '- [ ] 1. Write a test of the bug',
        '  - It must fail on unfixed code',
        '  - _Requirements: 1.1_',
        '- [ ] 2. Write tests of what stays',
        '- [ ] 3. Round up',
        '  - _Requirements: 2.1_',
        '- [ ] 4. Checkpoint',
      ),
    };
    expect((await planOf(files, KIRO)).items).toMatchObject([
      {
        title: 'Round up',
        criteria: ['Requirement 1.1: No longer true: It rounds down', 'Requirement 2.1: It rounds up'],
      },
      { id: '4', needs: ['1'] },
    ]);
  });
});

describe('OpenSpec', () => {
  test('a numbered group is an item, in order, and all share the scenarios that are not removed', async () => {
    const tasks =
      '## 1. Cart\n- [x] 1.1 Add\n### More\n- [ ] 1.2 Count\n## 2. Pay\n- [ ] 2.1 Pay\n## Notes\n- [ ] Ask\n';
    const plan = await planOf(change(tasks), CHANGE);
    const criteria = ['Cart: Add a line\nWHEN I add a line\nTHEN it counts'];
    expect(plan.items).toMatchObject([
      { id: '1', title: 'Cart', needs: [], criteria, tasks: [{ done: true }, { done: false }] },
      { id: '2', needs: ['1'], criteria },
      { id: 'notes', status: 'deferred', needs: [], criteria: [] },
    ]);
    expect(plan.goal).toBe('Sell things.');
  });

  test.each([
    ['# Tasks\n## Build\n- [ ] A\n## Check\n- [ ] B\n', { build: [], check: ['build'] }],
    ['- [ ] A\n- [ ] B\n', { tasks: [] }],
    ['## 1. A\n- [ ] A\n## 1. B\n- [ ] B\n', { 1: [], '1-2': ['1'] }],
  ])('%j has every checkbox in an item', async (tasks, needs) => {
    const plan = await planOf(change(tasks), CHANGE);
    expect(byId(plan, 'needs')).toEqual(needs);
    expect(plan.items.flatMap((item) => item.tasks)).toHaveLength(2);
  });

  test('a requirement with no scenario is reported', async () => {
    const { warnings } = await planOf(change(undefined, '### Requirement: Cart\nIt SHALL count.\n'), CHANGE);
    expect(warnings).toEqual([
      expect.stringContaining('spec.md:1: This requirement has no "#### Scenario:"'),
      expect.stringContaining('No scenario was found'),
    ]);
  });
});
