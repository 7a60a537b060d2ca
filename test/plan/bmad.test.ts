import { projectFiles } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { cli, read, tempDir } from '../support/system.js';

const story = (id, more = '') =>
  `# Story ${id}: Work\n\n${more}\n\nAs a clerk, I want it.\n\nAcceptance criteria:\n\n- It is filed.\n`;

test('stories are found under any of their names, ordered by id and dependencies, and a stray file is reported', async () => {
  const dir = tempDir({
    'docs/stories/1.10.last.md': story('1.10'),
    'docs/stories/deep/story-1.2-needs.md': story('1.2', 'Status: Ready for Review\nDepends on: Story 1.6'),
    'docs/sprints/1-6a-after.md': 'As a clerk, I want it.\n\n## Acceptance Criteria\n\n- It is filed.\n',
    '_bmad-output/implementation-artifacts/1-6-x.md': story('1.6', 'Status: superseded'),
    'docs/stories/11-1-other-epic.md': story('11.1'),
    'docs/stories/supp-2-polish.md': story('Supp-2'),
    'docs/stories/notes.md': '# Notes',
    'docs/epics.md': `## Epic 1: Filing\n##${story('1.7')}`,
  });
  const plan = (await cli(dir, ['epic', '1', '--dry-run', '--skip-tdd', '--json'])).json();
  expect(plan.items.map(({ id, action }) => `${id} ${action}`)).toEqual([
    '1.6 skip',
    '1.2 review',
    '1.6a deliver',
    '1.7 draft, then deliver',
    '1.10 deliver',
  ]);
  expect(plan).toMatchObject({
    name: expect.stringContaining('Filing'),
    warnings: [expect.stringContaining('notes.md')],
  });
  expect(plan.phases.filter((name) => name.startsWith('test-'))).toEqual(['test-quality']);
  expect(await cli(dir, ['epic', '9', '--dry-run'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('No story of epic 9'),
  });
  expect((await cli(dir, ['epic', '1', '--dry-run', '--start-from', '1.99'])).stderr).toContain('no item "1.99"');
});

test('sprint-status.yaml gives the ids, the order and the folder', async () => {
  const yaml =
    'story_location: "{project-root}/work"\ndevelopment_status:\n  epic-3: done\n  3-5-help: review\n  3-1-list: Done\n  epic-3-retrospective: optional\n  epic-3-5: backlog\n  3-5-1-dirs: backlog\n';
  const dir = tempDir({
    'docs/sprint-status.yaml': `\uFEFF${yaml.replaceAll('\n', '\r\n').replace('\r\n', '\r').replace(': review', ':\u00A0review')}`,
    'work/3-5-help.md': story('3.5'),
    'work/3-9-extra.md': story('3.9'),
  });
  expect(await projectFiles.load(dir, '3')).toMatchObject({
    stories: [
      { id: '3.5', status: 'review', file: 'work/3-5-help.md' },
      { id: '3.1', status: 'done' },
    ],
    unplaced: [expect.stringContaining('does not list it')],
  });
  expect((await projectFiles.load(dir, '3.5')).stories).toMatchObject([
    { id: '3.5.1', status: 'backlog', file: 'work/3-5-1-dirs.md' },
  ]);
});

test('a cycle of dependencies is refused', async () => {
  const dir = tempDir({
    'docs/stories/1-1-a.md': story('1.1', 'Requires: Story 1.2'),
    'docs/stories/1-2-b.md': story('1.2', 'Requires: Story 1.1'),
  });
  await expect(projectFiles.load(dir, '1')).rejects.toThrow('1.1 → 1.2 → 1.1');
});

test.each([
  ['\uFEFF# S\r\n\r\n**Status:** Draft → Ready  \r\n', '\uFEFF# S\r\n\r\n**Status:** Done  \r\n'],
  ['# S\n## Status\n\nready-for-dev\n', '# S\n## Status\n\ndone\n'],
  ['# S\n\nText\n', '# S\nStatus: done\n\nText\n'],
])('completing %j changes or adds one line, and adds its records once', async (head, expected) => {
  const end = head.includes('\r') ? '\r\n' : '\n';
  const native = (text) => text.replaceAll('\n', end);
  const sprint = (status) => native(`# Keep\ndevelopment_status:\n  1-1-a:   '${status}' # note\n  1-1-ab: review\n`);
  const dir = tempDir({
    'a.md': head + native('## Dev Agent Record\nOld\n\n## QA Results\nStatus: PASS\n'),
    'docs/sprint-status.yaml': sprint('review'),
  });
  for (const _time of [1, 2])
    await projectFiles.complete(dir, { file: 'a.md', key: '1-1-a' }, { work: 'Work', review: 'Review' });
  expect(read(dir, 'a.md')).toBe(
    expected +
      native('## Dev Agent Record\nOld\n\nWork\n\n## QA Results\nStatus: PASS\n\n## Code Review Record\n\nReview\n'),
  );
  expect(read(dir, 'docs/sprint-status.yaml')).toBe(sprint('done'));
});
