import { describe, expect, test } from 'vitest';
import { readPlan } from '../../src/plan/read-plan.js';
import { tempDir } from '../support/system.js';

const planOf = (path, ...rows) => readPlan(tempDir({ [path]: `${rows.join('\n')}\n` }), path);
const needsOf = ({ items }) => Object.fromEntries(items.map(({ id, needs }) => [id, needs]));
const CYCLE = 'each other in a cycle';

describe('spec-kit', () => {
  const PHASES = [1, 2, 3].flatMap((n) => [`## Phase ${n}: User Story ${n}`, `- [ ] T00${n} Build it`]);
  const ordered = (text) => planOf('specs/001-shop/tasks.md', ...PHASES, '## Dependencies', text);

  test.each([
    ['US2 → US1', { 1: [], 2: ['1'] }],
    ['- US2 → US1\n- T001 → T002', { 1: [], 2: ['1'] }],
    ['US1 → US2 → US3 → US1', { 1: [], 2: ['1'], 3: ['2'] }],
    ['US1 → US3 → US2', { 1: [], 2: ['3'], 3: ['1'] }],
    ['- US1: Its docs are written after US2\n- US2 depends on US1', { 1: [], 2: ['1'] }],
    ['- US1: Depends on the table that US2 fills\n- US2 depends on US1', { 1: [], 2: ['1'] }],
    ['- US1 depends on US2\n- US1 → US2', { 1: ['2'], 2: [] }],
    ['- US1: Can start after US2', { 1: ['2'], 2: [] }],
  ])('%j gives %j', async (text, needs) => {
    expect(needsOf(await ordered(text))).toMatchObject(needs);
  });

  test.each([
    '- **User Story 1 (P1)**: Depends on US2 for its table\n- **User Story 2 (P2)**: Requires US1',
    '- US1 blocks US2\n- US2 blocks US1',
    '| Story | Depends on |\n|---|---|\n| US1 | US2 |\n| US2 | US1 |',
  ])('%j is refused', async (text) => {
    await expect(ordered(text)).rejects.toThrow(CYCLE);
  });

  test.each(['depends on', 'after'])('two tasks that say %j of each other are refused', async (words) => {
    const rows = [1, 2].flatMap((n) => [`## Phase ${n}: US${n}`, `- [ ] T00${n} Build it (${words} T00${3 - n})`]);
    await expect(planOf('specs/001-shop/tasks.md', ...rows)).rejects.toThrow(CYCLE);
  });
});

describe('a checklist', () => {
  test.each(['Drop the stub after task 2 lands', 'After task 2, this is shown', 'The old report depends on task 2.'])(
    '%j gives way',
    async (prose) => {
      const plan = await planOf('a.md', '- [ ] 1. Cart', `  ${prose}`, '- [ ] 2. Pay (depends on 1)');
      expect(needsOf(plan)).toEqual({ 1: [], 2: ['1'] });
      expect(plan.warnings).toEqual([expect.stringMatching(/^a\.md:2: This reads as if 1 needs 2/)]);
    },
  );

  test.each(['(depends on N)', '(after N)', 'blocked by task N', '\n  Depends on: N'])(
    '%j is refused',
    async (note) => {
      const rows = [1, 2].map((n) => `- [ ] ${n}. Work ${note.replace('N', 3 - n)}`);
      await expect(planOf('a.md', ...rows)).rejects.toThrow(CYCLE);
    },
  );
});

describe('BMad', () => {
  const story = (id, text) => `# Story ${id}: Work\n\nStatus: draft\n\n## Dependencies\n\n${text}\n`;
  const epic = (text) =>
    readPlan(
      tempDir({ 'docs/stories/1-1-a.md': story('1.1', text), 'docs/stories/1-2-b.md': story('1.2', '- Story 1.1') }),
      'docs/stories',
    );

  test.each(['- Story 1.2 reads the table', '- Shares a table with Story 1.2', '- Story 1.1 → Story 1.2'])(
    '%j gives way',
    async (text) => {
      expect(needsOf(await epic(text))).toEqual({ 1.1: [], 1.2: ['1.1'] });
    },
  );

  test.each(['- Story 1.2: Tax', '- **Story 1.2** (Tax)', '- Story 1.2 must be done'])(
    '%j is refused',
    async (text) => {
      await expect(epic(text)).rejects.toThrow(CYCLE);
    },
  );
});
