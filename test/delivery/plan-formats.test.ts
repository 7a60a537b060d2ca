import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { agentFlags, PROJECT, stateOf, subjectsOn, testEachCommit, worktreesOf } from '../support/plans.js';
import { cli, node, read, tempDir, write } from '../support/system.js';

const story = (id, name) =>
  `# Story ${id}: Say ${name}\n\nStatus: ready-for-dev\n\n## Story\n\nAs a member, I want a word, so that I can say it.\n\n## Acceptance Criteria\n\n1. \`${name}()\` gives its name\n\n## Tasks\n\n- [ ] Write it\n`;

const PLANS = {
  'spec-kit': {
    path: 'specs/001-words',
    ticked: 'specs/001-words/tasks.md',
    files: {
      'specs/001-words/spec.md':
        '# Feature Specification: Words\n\n## User Scenarios & Testing\n\n### User Story 1 - Greet (Priority: P1)\n\n**Acceptance Scenarios**:\n\n1. **Given** a member, **When** `hello()` is called, **Then** it greets\n',
      'specs/001-words/tasks.md':
        '# Tasks: Words\r\n\r\n## Phase 1: Setup\r\n\r\n- [ ] T001 Add an editor configuration\r\n\r\n## Phase 2: User Story 1 - Greet (Priority: P1)\r\n\r\n- [ ] T002 [US1] Add `hello()`\r\n',
    },
  },
  Kiro: {
    path: '.kiro/specs/words',
    ticked: '.kiro/specs/words/tasks.md',
    files: {
      '.kiro/specs/words/requirements.md':
        '# Requirements Document\n\n### Requirement 1\n\n#### Acceptance Criteria\n\n1. WHEN `hello()` is called THEN the system SHALL greet\n2. WHEN `bye()` is called THEN the system SHALL part\n',
      '.kiro/specs/words/tasks.md':
        '# Implementation Plan\n\n- [ ] 1. Greet\n  - [ ] 1.1 Add `hello()`\n    - _Requirements: 1.1_\n\n- [ ] 2. Add `bye()`\n  - _Requirements: 1.2_\n',
    },
  },
  OpenSpec: {
    path: 'openspec/changes/add-words',
    ticked: 'openspec/changes/add-words/tasks.md',
    files: {
      'openspec/changes/add-words/proposal.md': '## Why\n\nMembers need words.\n',
      'openspec/changes/add-words/specs/words/spec.md':
        '## ADDED Requirements\n\n### Requirement: Words\n\nThe system SHALL have words.\n\n#### Scenario: Parting\n\n- **WHEN** `bye()` is called\n- **THEN** it parts\n',
      'openspec/changes/add-words/tasks.md':
        '## 1. Greeting\n\n- [ ] 1.1 Add `hello()`\n\n## 2. Parting\n\n- [ ] 2.1 Add `bye()`\n',
    },
  },
  checklist: {
    path: 'TODO.md',
    ticked: 'TODO.md',
    files: { 'TODO.md': '\uFEFF* [ ] Add `hello()`\n* [ ] Add `bye()`' },
  },
  bmad: {
    path: 'docs/epics/epic-1.md',
    files: {
      'docs/epics/epic-1.md': '# Epic 1: Words\n\n## Story 1.1: Say hello\n\n## Story 1.2: Say bye\n',
      'docs/stories/1-1-hello.md': story('1.1', 'hello'),
      'docs/stories/1-2-bye.md': story('1.2', 'bye'),
      'docs/sprint-status.yaml': 'development_status:\n  1-1-hello: ready-for-dev\n  1-2-bye: ready-for-dev\n',
    },
  },
};

test.each(Object.entries(PLANS))('a %s plan is delivered beside a dirty checkout', async (format, plan) => {
  const dir = repository({ ...PROJECT, '.gitignore': '.env\n', 'notes.txt': 'one\n' });
  write(dir, { ...plan.files, 'notes.txt': 'two\n', 'src/old.js': 'half a thought', '.env': 'A=1\n' });
  git(dir, 'add', 'notes.txt');
  const before = stateOf(dir);
  const deliver = (...flags) =>
    cli(dir, ['deliver', plan.path, '--branch', 'work', '--json', ...agentFlags(), ...flags]);

  const { code, stdout, stderr } = await deliver('--parallel', '2');
  const { output, usage } = JSON.parse(stdout);
  expect([code, output?.status], stdout + stderr).toEqual([0, 'passed']);
  expect(usage.calls).toBeLessThanOrEqual(10);
  expect(subjectsOn(dir).map((subject) => subject.split(':')[0])).toEqual(['docs', 'feat', 'feat']);
  testEachCommit(dir);
  expect([stateOf(dir), worktreesOf(dir)]).toEqual([before, []]);
  expect(git(dir, 'diff', '--name-only', 'main', 'work')).not.toMatch(/notes|old|env/);

  const clone = tempDir();
  git(clone, 'clone', '--quiet', '--branch', 'work', dir, '.');
  if (plan.ticked)
    expect(read(clone, plan.ticked).replace(/\[X]/g, '[x]')).toBe(plan.files[plan.ticked].replaceAll('[ ]', '[x]'));
  else expect(read(clone, 'docs/sprint-status.yaml')).toBe('development_status:\n  1-1-hello: done\n  1-2-bye: done\n');
  const again = JSON.parse((await deliver('--dry-run')).stdout);
  expect(again).toMatchObject({ format, items: [{ status: 'done' }, { status: 'done' }] });
});

test('epic --parallel delivers through the same code, and needs no clean checkout', async () => {
  const dir = repository({ ...PROJECT, ...PLANS.bmad.files });
  write(dir, { 'src/old.js': 'half a thought' });
  const before = stateOf(dir);
  const { code, stdout } = await cli(dir, [
    'epic',
    '1',
    '--parallel',
    '2',
    '--branch',
    'work',
    '--skip-tdd',
    '--skip-design',
    '--skip-uat',
    ...agentFlags(),
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('2 of 2 items landed on work')]);
  expect(git(dir, 'log', '-1', '--format=%B', 'work~1')).toContain('test-quality passed');
  expect(stateOf(dir)).toBe(before);
});

test('the example catches a false claim and a test that cannot fail', async () => {
  const { stdout } = await node(['examples/deliver/main.js', tempDir()]);
  expect(stdout).toMatch(
    /caught: A refund gives the whole price[\s\S]*caught: No test notices when freeClasses[\s\S]*has passed/,
  );
});

test("the example of a tracker delivers tickets in their order, under the tracker's ids", async () => {
  const { stdout } = await node(['examples/deliver/tracker.js', tempDir()]);
  expect(stdout).toMatch(/\(PROJ-15\)\n.*\(PROJ-12\)[\s\S]*PROJ-12 is done\nPROJ-15 is done/);
});
