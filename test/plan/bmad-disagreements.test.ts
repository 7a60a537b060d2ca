import { describe, expect, test } from 'vitest';
import { bmad, planOf } from '../../src/plan/bmad/format.js';
import { projectFiles } from '../../src/plan/bmad/project-files.js';
import { read, tempDir } from '../support/system.js';

const story = (id, title, status = 'draft', more = '') =>
  `# Story ${id}: ${title}\n\nStatus: ${status}\n\n## Acceptance Criteria\n\n1. It works.\n\n${more}`;
const outline = (id, title, body = '**Acceptance Criteria:**\n\n1. It works.') =>
  `### Story ${id}: ${title}\n\n${body}\n\n`;
const epic = (name, ...outlines) => `## Epic 1: ${name}\n\n${outlines.join('')}`;
const board = (...lines) => `development_status:\n${lines.map((line) => `  ${line}\n`).join('')}`;
const load = async (files, id = '1') => planOf(await projectFiles.load(tempDir(files), id));
const BOARD = 'docs/sprint-status.yaml';
const FILE = 'docs/stories/1-1-totals.md';

describe('an epics file whose stories were numbered anew', () => {
  const files = {
    'docs/epics-next.md': epic('Staff', outline('1.1', 'Invite users')),
    [BOARD]: board('1-1-totals: draft', '7-1-invite-users: done'),
    [FILE]: story('1.1', 'Totals'),
  };
  const moved = { obstacle: expect.stringMatching(/epics-next.md:3, but .* lists that as 7-1-invite-users/) };

  test('does not speak for the epic that has its number now', async () => {
    expect(await load(files)).toMatchObject({
      name: 'Epic 1',
      items: [{ title: 'Totals' }],
      warnings: [expect.stringContaining('have other numbers')],
    });
  });

  test("if it is named, gives neither the other epic's stories nor its own again", async () => {
    expect((await bmad.load(tempDir(files), 'docs/epics-next.md')).items).toMatchObject([
      { title: 'Invite users', ...moved },
    ]);
  });

  test('is not delivered again where its number is free', async () => {
    const { items } = await load({
      'docs/epics-next.md': files['docs/epics-next.md'],
      [BOARD]: board('7-1-invite-users: done'),
    });
    expect(items).toMatchObject([moved]);
  });

  test('is told from a new epic that uses one title again, and from keys in another language', async () => {
    const again = await load({
      'docs/epics.md': epic('Staff', outline('1.1', 'Invite users'), outline('1.2', 'Update docs')),
      [BOARD]: board('7-1-update-docs: done'),
    });
    const translated = await load({
      'docs/epics.md': epic('会計', outline('1.1', '合計')),
      [BOARD]: board('1-1-totals: backlog'),
    });
    for (const { items, warnings } of [again, translated])
      expect([...items.flatMap(({ obstacle }) => obstacle ?? []), ...warnings]).toEqual([]);
  });
});

describe('a story that is outlined twice', () => {
  const whole = { 'docs/epics.md': epic('Billing', outline('1.1', 'Totals')) };
  const shard = (body) => ({ ...whole, 'docs/epics/epic-1.md': epic('Billing', outline('1.1', 'Totals', body)) });
  const other = '**Acceptance Criteria:**\n\n1. It rounds.';

  test('has the status that either gives', async () => {
    const { items } = await load(shard('**Status:** Merged into Story 1.2'));
    expect(items).toMatchObject([{ status: 'superseded' }]);
  });

  test('with other criteria is blocked, until one file is named', async () => {
    expect((await load(shard())).items[0].obstacle).toBeUndefined();
    expect((await load(shard(other))).items[0].obstacle).toMatch(/epics.md:3 or .*epic-1.md:3/);
    const [item] = (await bmad.load(tempDir(shard(other)), 'docs/epics/epic-1.md')).items;
    expect([item.criteria, item.obstacle]).toEqual([['It rounds.'], undefined]);
  });

  test('in one file is blocked', async () => {
    const { items } = await load({ 'docs/epics.md': whole['docs/epics.md'] + outline('1.1', 'Tips', other) });
    expect(items[0].obstacle).toMatch(/epics.md:3 or .*epics.md:9.*own number/);
  });
});

test.each([
  [{ [FILE]: story('1.1', 'Totals'), 'docs/epics.md': epic('A', outline('1.1', 'Tips')) }, /epics.md:3.*file is used/],
  [{ [BOARD]: board('1-1-totals: backlog'), 'docs/epics.md': epic('A', outline('1.1', 'Tips')) }, /outline is used/],
  [{ [FILE]: story('1.1', 'Totals', 'done', '## Tasks\n\n- [x] Add\n- [ ] Test\n') }, /md:12: .*unticked tasks \(1\)/],
  [
    { [BOARD]: board('epic-1: done', '1-1-a: done', 'fix-tax: draft', 'epic-1-retrospective: optional', 'b: draft') },
    /yaml:4: fix-tax has no story number/,
  ],
  [
    {
      [FILE]: story('1.1', 'Totals'),
      ...Object.fromEntries([...'abcd', 'sprint-change-proposal'].map((name) => [`docs/stories/${name}.md`, 'Notes'])),
    },
    /docs\/stories: 4 files/,
  ],
])('one warning says so: %#', async (files, message) => {
  expect((await load(files)).warnings).toEqual([expect.stringMatching(message)]);
});

describe('the sprint status', () => {
  test('has one story for a key that is there twice, and both are ticked', async () => {
    const twice = (a, b) => ({
      [BOARD]: board(`1-1-totals: ${a}`, `1-1-totals: ${b}`),
      [FILE]: story('1.1', 'Totals'),
    });
    expect((await load(twice('draft', 'done'))).items).toMatchObject([
      { obstacle: expect.stringContaining('Correct') },
    ]);
    const dir = tempDir(twice('draft', 'review'));
    await bmad.tick(dir, (await bmad.load(dir, BOARD)).items[0]);
    expect(read(dir, BOARD)).toBe(twice('done', 'done')[BOARD]);
  });

  test.each([
    ['story-1-1-totals', '1.1', '1'],
    ['hotfix-2-totals', 'hotfix.2', 'hotfix'],
  ])('may have the key %s', async (key, id, epicId) => {
    const file = `docs/stories/${key}.md`;
    const plan = await load({ [BOARD]: board(`${key}: review`), [file]: story(id, 'Totals') }, epicId);
    expect(plan).toMatchObject({ items: [{ id, key, file, status: 'review' }], warnings: [] });
  });

  test('is refused with a line if it has no statuses', async () => {
    await expect(load({ [BOARD]: 'project: shop\ndevelopment_status: soon\n' })).rejects.toThrow('status.yaml:2: ');
  });
});

describe('order', () => {
  test('a story comes after one that blocks it', async () => {
    const { items } = await load({
      [FILE]: story('1.1', 'Totals'),
      'docs/stories/1-2-tax.md': story('1.2', 'Tax', 'draft', '**Blocks:** Story 1.1 and Story 2.1'),
    });
    expect(items).toMatchObject([
      { id: '1.2', needs: [] },
      { id: '1.1', needs: ['1.2'] },
    ]);
  });

  test("another epic's story may go by the id in its title", async () => {
    const { items } = await load({
      [FILE]: story('1.1', 'Totals', 'draft', 'Depends on: Story 2.4.5'),
      'docs/stories/2.4a.tax.md': story('2.4.5', 'Tax'),
    });
    expect(items[0].obstacle).toContain('story 2.4a (draft)');
  });

  test('a cycle is refused with the lines that state it', async () => {
    const files = {
      [FILE]: story('1.1', 'Totals', 'draft', 'Depends on: Story 1.2'),
      'docs/stories/1-2-tax.md': story('1.2', 'Tax', 'draft', '\nDepends on: Story 1.1'),
    };
    await expect(load(files)).rejects.toThrow(`See ${FILE}:9, docs/stories/1-2-tax.md:10.`);
  });
});

describe('tick', () => {
  const text = (mark, more = '') => `# Story 1.1: Totals\n\n## Review Findings\n\n- [${mark}] Round it\n${more}`;

  test("a status in the developer's record is the story's", async () => {
    const record = (status) => `\n## Dev Agent Record\n\n### Status\n\n${status}\n`;
    const dir = tempDir({ [FILE]: text(' ', record('Ready for Review')) });
    const [item] = (await bmad.load(dir, 'docs/stories')).items;
    expect(item.status).toBe('review');
    await bmad.tick(dir, item);
    expect(read(dir, FILE)).toBe(text('x', record('Done')));
  });

  test('adds no status line where the sprint status has the story', async () => {
    const dir = tempDir({ [FILE]: text(' '), [BOARD]: board('1-1-totals: review') });
    await bmad.tick(dir, (await bmad.load(dir, BOARD)).items[0]);
    expect(read(dir, FILE)).toBe(text('x'));
    expect((await bmad.load(dir, BOARD)).items[0].status).toBe('done');
  });
});

test('settings in TOML name the folders', async () => {
  const { items, background } = await load({
    '_bmad/config.toml':
      '[core]\noutput_folder = "{project-root}/out"\n[modules.bmm]\nimplementation_artifacts = "{output_folder}/work"\nplanning_artifacts = "before"\n',
    '_bmad/custom/config.toml': '[modules.bmm]\nplanning_artifacts = "{project-root}/design"\n',
    'out/work/1-1-totals.md': story('1.1', 'Totals'),
    'before/architecture.md': '# Before\n',
    'design/architecture.md': '# Now\n',
  });
  expect([items[0].file, ...background.map(({ name }) => name)]).toEqual([
    'out/work/1-1-totals.md',
    'design/architecture.md',
  ]);
});

test("a labelled note is not an epic's goal", async () => {
  const text = epic('Billing', '> **Note:** Start with tax.\n\nClerks can bill.\n\n', outline('1.1', 'Totals'));
  expect((await load({ 'docs/epics.md': text })).goal).toBe('Clerks can bill.');
});

test('a story with "epic" in its name does not name its epic', async () => {
  expect(await load({ 'docs/stories/1-1-hide-empty-epic.md': story('1.1', 'Hide it') })).toMatchObject({
    name: 'Epic 1',
    goal: undefined,
  });
});

test('an empty story file is named', async () => {
  expect((await load({ [FILE]: '' })).items[0].obstacle).toBe(`${FILE} is empty.`);
});

test.each([
  ['done', 'done', { status: 'done', file: 'docs/stories/spec-1-1-totals.md' }],
  ['draft', 'done', { obstacle: expect.stringContaining('spec-1-1-totals.md has it as done') }],
  ['draft', 'draft', { status: 'draft', file: FILE }],
])('a story that is %s on the board, and %s in the spec beside its file', async (listed, built, item) => {
  const plan = await load({
    [BOARD]: board(`1-1-totals: ${listed}`),
    [FILE]: story('1.1', 'Totals'),
    'docs/stories/spec-1-1-totals.md': story('1.1', 'Totals', built),
  });
  expect(plan).toMatchObject({ items: [item], warnings: [expect.stringContaining('is already in')] });
});
