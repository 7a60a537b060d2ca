import { describe, expect, test } from 'vitest';
import { projectFiles } from '../../src/plan/bmad/project-files.js';
import { tempDir } from '../support/system.js';

const story = (id, status = 'ready-for-dev', more = '', title = 'Totals') =>
  `# Story ${id}: ${title}\n\nStatus: ${status}\n\n## Acceptance Criteria\n\n1. It adds up.\n\n${more}`;
const epics = (...titles) =>
  `## Epic 1: Billing\n\n${titles.map((title, index) => `### Story 1.${index + 1}: ${title}\n\nAs a clerk, I want ${title}.\n\n`).join('')}`;
const board = (...lines) => `development_status:\n${lines.map((line) => `  ${line}\n`).join('')}`;
const load = (files) => projectFiles.load(tempDir(files), '1');
const BOARD = 'docs/sprint-status.yaml';

describe('which file is the story', () => {
  test.each([
    [
      'an unquoted root',
      { [BOARD]: `story_location: {project-root}/work\n${board('1-1-a: review')}` },
      'work/1-1-a.md',
    ],
    ['the settings', { '_bmad/bmm/config.yaml': 'implementation_artifacts: "{project-root}/out"\n' }, 'out/1-1-a.md'],
    ['a folder under the epic', {}, 'docs/epics/epic-1-billing/stories/1.1-a.md'],
    [
      'the key',
      { [BOARD]: board('1-1-new: review'), 'docs/stories/1-1-early.md': story('1.1', 'done') },
      'docs/stories/1-1-new.md',
    ],
    ['its parts', { 'docs/stories/1.1.manual-test-plan.md': '# Story 1.1: Test plan\n' }, 'docs/stories/1.1.totals.md'],
    ['not being archived', { 'docs/stories/archive/1-1-a.md': story('1.1', 'draft') }, 'docs/stories/new/1-1-a.md'],
    ['its title, where the slug starts with a digit', {}, 'docs/stories/1-1-3d-view.md'],
  ])('%s', async (_sign, others, file) => {
    const { stories } = await load({ ...others, [file]: story('1.1') });
    expect(stories).toMatchObject([{ id: '1.1', file }]);
    expect(stories[0].obstacle).toBeUndefined();
  });

  test('the name counts over the title, and others may use either id', async () => {
    const { stories, unplaced } = await load({
      'docs/stories/1.1.totals.md': story('1.1', 'draft', 'Depends on: Story 1.1.5'),
      'docs/stories/1.1a.split.md': story('1.1.5'),
    });
    expect(stories).toMatchObject([{ id: '1.1a' }, { id: '1.1', needs: ['1.1a'] }]);
    expect(unplaced).toEqual([expect.stringContaining('its title says 1.1.5')]);
  });

  test.each([
    [
      { 'docs/stories/1-1-a.md': story('1.1'), 'docs/stories/1-1-b.md': story('1.1', 'draft') },
      /1-1-a.md or .*1-1-b.md/,
    ],
    [
      {
        [BOARD]: board('1-1-x: review'),
        'docs/stories/spec-1-1-x.md': story('1.1'),
        'docs/stories/spec-1-1-x-2.md': story('1.1', 'draft'),
      },
      /could be/,
    ],
    [
      { [BOARD]: board('1-1-refunds: backlog'), 'docs/stories/1-1-totals.md': story('1.1') },
      /seems to be another story/,
    ],
    [{ 'docs/epics.md': epics('Totals'), 'docs/epics-admin.md': epics('Invites') }, /Name the file that is meant/],
    [
      { [BOARD]: board('1-1-a: backlog'), '_bmad-output/sprint-status.yaml': board('1-1-b: backlog') },
      /list different stories/,
    ],
  ])('a real doubt is an obstacle: %#', async (files, message) => {
    expect((await load(files)).stories).toMatchObject([{ obstacle: expect.stringMatching(message) }]);
  });

  test("another round's files, outlines and board are kept out", async () => {
    const { stories, unplaced } = await load({
      [BOARD]: board('1-1-totals: backlog'),
      'docs/sprint-status-admin.yaml': board('1-1-invites: done'),
      'docs/stories/1-1-invites.md': story('1.1', 'done', '', 'Invites'),
      'docs/epics-admin.md': epics('Invites'),
      'docs/epics.md': epics('Totals'),
    });
    expect(stories).toMatchObject([{ status: 'backlog', content: expect.stringContaining('I want Totals') }]);
    expect(unplaced).toEqual([expect.stringContaining('admin.yaml#1'), expect.stringContaining('admin.md#1')]);
  });

  test('two keys with one number are two stories', async () => {
    const { stories } = await load({ [BOARD]: board('1-4-a: done', '1-4-1-b: backlog', '1-4-c: backlog') });
    expect(stories.map(({ id }) => id)).toEqual(['1.4', '1.4.1', '1-4-c']);
  });

  test.each(['docs/epics/epic-1-context-menu.md', 'docs/prd/5-epic-details.md', 'docs/prd.md'])(
    '%s outlines stories',
    async (file) => {
      const { stories } = await load({ [file]: epics('Totals'), 'docs/epic-1-context.md': epics('A', 'B') });
      expect(stories).toMatchObject([{ title: 'Totals' }]);
    },
  );
});

test.each([
  ['done', 'ready-for-dev', 'ready-for-dev', true, 0],
  ['review', 'Done', 'review', true, 0],
  ['done', 'Ready for Review', 'done', false, 1],
  ['done', 'Shipped', 'done', false, 0],
  ['in-progress', 'draft', 'in-progress', false, 0],
  ['in-progress', 'Blocked (no key)', 'blocked', false, 0],
  ['awaiting-operator', 'done', 'awaiting-operator', false, 0],
])('%s on the board and %s in the file is %s', async (listed, written, status, isObstacle, warnings) => {
  const epic = await load({ [BOARD]: board(`1-1-a: ${listed}`), 'docs/stories/1-1-a.md': story('1.1', written) });
  expect([epic.stories[0].status, 'obstacle' in epic.stories[0], epic.unplaced.length]).toEqual([
    status,
    isObstacle,
    warnings,
  ]);
});

describe('dependencies', () => {
  test.each([
    '**Subsequent Stories (Depend on This):**\n- Story 1.2: Refunds',
    '**Next Story**:\n- Story 1.2: Refunds',
    '- **Story 1.2:** Refunds (future work)',
  ])('%j is no need', async (text) => {
    const { stories } = await load({
      'docs/stories/1-1-a.md': story('1.1', 'draft', `## Dependencies\n\n${text}\n`),
      'docs/stories/1-2-b.md': story('1.2', 'draft', 'Depends on: Story 1.1'),
    });
    expect(stories.map(({ needs }) => needs)).toEqual([[], ['1.1']]);
  });

  test('a cycle through a story that is done holds nobody up', async () => {
    const { stories } = await load({
      'docs/stories/1-1-a.md': story('1.1', 'done', 'Depends on: Story 1.2'),
      'docs/stories/1-2-b.md': story('1.2', 'draft', 'Depends on: Story 1.1'),
    });
    expect(stories.map(({ needs }) => needs)).toEqual([[], ['1.1']]);
  });
});

describe('background', () => {
  const P = '_bmad-output/planning-artifacts';
  const RUN = `${P}/architecture/architecture-shop-2026-01-31`;
  test.each([
    [
      ['docs/architecture/index.md', 'docs/architecture/coding.md', 'docs/architecture/frontend-architecture.md'],
      ['docs/architecture.md'],
    ],
    [
      [`${P}/prd.md`, `${P}/architecture.md`],
      [
        'docs/architecture-web.md',
        'docs/architecture.md',
        `${P}/prd-validation-report.md`,
        `${P}/architecture-admin.md`,
      ],
    ],
    [
      [`${P}/prds/prd-shop-2026-01-30/prd.md`, `${RUN}/ARCHITECTURE-SPINE.md`],
      [`${RUN}/.memlog.md`, `${RUN}/reviews/a.md`, `${P}/prds/prd-shop-2026-01-30/review-rubric.md`],
    ],
    [['docs/architecture.md', 'docs/front-end-architecture.md'], ['docs/archive/architecture.md']],
  ])('is %j', async (wanted, others) => {
    const files = Object.fromEntries([...wanted, ...others].map((file) => [file, `# About ${file}\n`]));
    const { background, architecture } = await load({ ...files, 'docs/stories/1-1-a.md': story('1.1') });
    expect(background.map(({ name }) => name)).toEqual(wanted);
    for (const file of wanted.filter((each) => /architecture/.test(each)))
      expect(architecture.content).toContain(`About ${file}`);
  });

  test('follows the name of the epics file', async () => {
    const { architecture } = await load({
      [`${P}/epics-admin.md`]: epics('Invites'),
      [`${P}/architecture.md`]: '# Shop\n',
      [`${P}/architecture-admin.md`]: '# Admin\n',
    });
    expect(architecture.content).toBe('# Admin\n');
  });
});
