import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { readPlan } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { repository } from '../support/git.js';
import { PROJECT } from '../support/plans.js';
import { cli, ROOT, read, tempDir, write } from '../support/system.js';

const story = (n) =>
  `### User Story ${n} - Part ${n} (Priority: P${n})\n\n**Acceptance Scenarios**:\n\n1. **Given** a cart, **When** I pay ${n}, **Then** it is sold.\n\n`;
const requirement = (n) => `### 要件${n}\n\n1. 保存できること\n2. 削除できること ${n}\n\n`;
const told = (id, criterion) =>
  `As a clerk, I want part ${id}, so that I can file.\n\n**Acceptance Criteria:**\n\n1. ${criterion}\n\n`;
const CRITERIA = {
  1.1: 'Every invoice exports with totals included.',
  1.2: 'Archived customers remain hidden during searches.',
};
const OUT = '_bmad-output/implementation-artifacts';
const EPICS = '_bmad-output/planning-artifacts/epics.md';
const SOUND = {
  'README.md': '# Shop\n\nAs a visitor, I want to read this.\n',
  'specs/001-cart/spec.md': `# Feature Specification: Cart\n\n${story(1)}${story(2)}## Requirements\n\n- **FR-001**: It MUST add.\n`,
  'specs/001-cart/plan.md': '# Implementation Plan\n\nLanguage: [NEEDS CLARIFICATION: which?]\n',
  'specs/001-cart/research.md': '# Research\n\nGo.\n',
  'specs/001-cart/checklists/requirements.md': '# Checklist\n\n- [x] No [NEEDS CLARIFICATION] markers remain\n',
  'specs/001-cart/tasks.md':
    '# Tasks\n\n## Phase 1: User Story 1\n\n- [ ] T001 [US1] Add (FR-001)\n\n## Phase 2: User Story 2\n\n- [ ] T002 [US2] Pay\n',
  '.kiro/specs/notes/requirements.md': `# 要件\n\n${requirement(1)}${requirement(2)}`,
  '.kiro/specs/notes/tasks.md':
    '# 計画\n\n- [x] 1. 保存\n  - [x] 1.1 画面\n  - _要件: 1.1, 1.2_\n- [ ] 2. 削除\n  - **検証：要件 2**\n',
  'openspec/changes/login/proposal.md': '## Why\n\nPeople share one account.\n',
  'openspec/changes/login/specs/auth/spec.md':
    '## ADDED Requirements\n\n### Requirement: Login\n\nIt SHALL ask.\n\n#### Scenario: Good\n\n- **WHEN** it is right\n- **THEN** in\n',
  [EPICS]: `# Epics\n\n## Epic 1: Files\n\n${Object.entries(CRITERIA)
    .map(([id, text]) => `### Story ${id}: Part\n\n${told(id, text)}`)
    .join('')}`,
  [`${OUT}/sprint-status.yaml`]: 'development_status:\n  epic-1: done\n  1-1-part: done\n  1-2-part: done\n',
  [`${OUT}/1-1-part.md`]: `# Story 1.1: Part\n\nStatus: done\n\n${told('1.1', CRITERIA[1.1])}`,
  [`${OUT}/1-2-part.md`]: `# Story 1.2: Part\n\nStatus: done\n\n${told('1.2', CRITERIA[1.2])}`,
  [`${OUT}/spec-1-3-quick.md`]: '# Story 1.3: Quick\n\n## Intent\n\nSave a click.\n',
  [`${OUT}/epic-1-retro.md`]: '# Epic 1 Retrospective\n\nIt went well.\n',
};
const changed = (file, from, to) => ({ ...SOUND, [file]: SOUND[file].replace(from, to) });
const check = async (files) => {
  const { code, json } = await cli(tempDir(files), ['check', '.', '--json']);
  return {
    code,
    reports: json(),
    faults: json().flatMap(({ verdict }) =>
      verdict.findings.map(
        ({ severity, rule, location }) => `${severity} ${rule} ${location.file.split('/').at(-1)}:${location.line}`,
      ),
    ),
  };
};

test('sound plans of each format have no finding, and other files are listed as not checked', async () => {
  const { code, faults, reports } = await check(SOUND);
  expect([code, faults]).toEqual([0, []]);
  expect(reports.flatMap(({ name, verdict }) => (verdict.kind === 'not-checked' ? name : []))).toEqual([
    'README.md',
    `${OUT}/epic-1-retro.md`,
    'specs/001-cart/checklists/requirements.md',
    'specs/001-cart/research.md',
  ]);
});

const without = (file) => Object.fromEntries(Object.entries(SOUND).filter(([name]) => name !== file));
test.each([
  [
    'error needs-clarification spec.md:17',
    changed('specs/001-cart/spec.md', 'MUST add', 'MUST add [NEEDS CLARIFICATION: how many?]'),
  ],
  ['error requirement-without-task spec.md:9', changed('specs/001-cart/tasks.md', /## Phase 2.*/s, '')],
  ['error unknown-requirement tasks.md:5', changed('specs/001-cart/tasks.md', 'FR-001', 'FR-001, FR-009')],
  ['error unknown-requirement tasks.md:9', changed('specs/001-cart/tasks.md', '[US2]', '[US3]')],
  ['error plan-unreadable tasks.md:2', changed('specs/001-cart/tasks.md', '\n', '\n<<<<<<< HEAD\n')],
  ['error requirement-without-task requirements.md:8', changed('.kiro/specs/notes/tasks.md', '要件 2', '要件 1')],
  ['error unknown-requirement tasks.md:5', changed('.kiro/specs/notes/tasks.md', '1.2_', '1.2, 1.7_')],
  ['error unknown-requirement tasks.md:5', changed('.kiro/specs/notes/requirements.md', /###.*/s, 'Notes are kept.\n')],
  ['warning criterion-without-task requirements.md:3', changed('.kiro/specs/notes/tasks.md', ', 1.2_', '_')],
  ['warning statuses-disagree tasks.md:3', changed('.kiro/specs/notes/tasks.md', '[x] 1.1', '[ ] 1.1')],
  ['error requirement-without-scenario spec.md:3', changed('openspec/changes/login/specs/auth/spec.md', /####.*/s, '')],
  ['error requirement-without-task spec.md:9', changed('specs/001-cart/tasks.md', /.*\[US2\].*/, 'Paying comes next.')],
  ['error unknown-requirement tasks.md:1', without('.kiro/specs/notes/requirements.md')],
  ['error plan-unreadable sprint-status.yaml:4', changed(`${OUT}/sprint-status.yaml`, '  1-2', '<<<<<<< HEAD\n  1-2')],
  ['error plan-unreadable 1-1-part.md:10', changed(`${OUT}/1-1-part.md`, /\n$/, '<<<<<<< HEAD\n')],
  ['error story-without-file epics.md:13', without(`${OUT}/1-2-part.md`)],
  ['error criteria-differ 1-2-part.md:9', changed(`${OUT}/1-2-part.md`, CRITERIA[1.2], 'A logo is shown.')],
  ['error statuses-disagree 1-1-part.md:3', changed(`${OUT}/1-1-part.md`, 'done', 'ready-for-dev')],
])('%s', async (fault, files) => {
  expect(await check(files)).toMatchObject({ code: Number(fault.startsWith('error')), faults: [fault] });
});

test.each([
  [[], '- [ ] 1. Add\n- [ ] 2. Pay (depends on 1)\n'],
  [['warning plan-unreadable TODO.md:2'], '- [ ] 1. Add\n-[] 2. Pay\n'],
  [['error plan-unreadable TODO.md:2'], '- [ ] 1. Add\n- [ ] 2. Pay (depends on 7)\n'],
  [['error plan-unreadable TODO.md:1'], '- [ ] 1. Add (depends on 2)\n- [ ] 2. Pay (depends on 1)\n'],
  [['error needs-clarification TODO.md:1'], '- [ ] Add [NEEDS CLARIFICATION: what?]\n'],
])('a checklist is checked as deliver reads it: %j', async (faults, text) => {
  const code = Number(faults.join().startsWith('error'));
  expect(await check({ 'TODO.md': text, 'RELEASING.md': '-[] Tag\n- [ ] Push\n' })).toMatchObject({ code, faults });
});

test('errors lead the output and repeats are folded, and with nothing to check it has not passed', async () => {
  const tasks = Array.from({ length: 8 }, (_, n) => `- [ ] ${n + 1}. Do\n  - _Requirements: 1.1, 2, 9.${n + 1}_\n`);
  const dir = tempDir({ ...SOUND, '.kiro/specs/notes/tasks.md': tasks.join('') });
  expect((await cli(dir, ['check', '.'])).stdout).toMatch(
    /^(?:\S+ {2}error .*\n){3}.*\n +And 5 more there.*\n\S+ {2}warning[\s\S]*NOT CHECKED {2}README.md[\s\S]*\nFAILED .*tasks.md.*\n10 passed, 1 did not, and 4/,
  );
  expect(await cli(dir, ['check', 'README.md'])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('--preset'),
  });
});

test('for deliver, an open question blocks the work, and another error is a warning', async () => {
  const files = {
    ...changed('specs/001-cart/spec.md', 'add', 'add [NEEDS CLARIFICATION: how many?]'),
    'specs/001-cart/tasks.md': SOUND['specs/001-cart/tasks.md'].replace('FR-001', 'FR-009'),
  };
  const { items, warnings } = await readPlan(tempDir(files), 'specs/001-cart');
  expect(items.map(({ obstacle }) => obstacle)).toEqual(Array(2).fill(expect.stringMatching(/spec.md:17: .*how many/)));
  expect(warnings).toContain('specs/001-cart/tasks.md:5: This cites FR-009, which spec.md does not have.');
});

test("init names a project's tools and open plans, and leaves no file beside them", async () => {
  const dir = repository({ ...PROJECT, ...SOUND });
  expect((await cli(dir, ['init'])).stdout).toMatch(
    /npm run test[\s\S]*Found 3 plans, of which 2[\s\S]*deliver specs\/001-cart .*spec-kit, 2 items[\s\S]*deliver .kiro\/specs\/notes/,
  );
  expect((await cli(dir, ['init', '--json'])).json()).toMatchObject({ created: [], kept: [] });
});

test('without a sprint status, a gap among the story files is a warning, and init finds bare stories', async () => {
  const { [`${OUT}/sprint-status.yaml`]: _board, ...files } = without(`${OUT}/1-1-part.md`);
  expect(await check(files)).toMatchObject({ code: 0, faults: ['warning story-without-file epics.md:5'] });
  const dir = repository({ 'docs/stories/1.1.part.md': SOUND[`${OUT}/1-1-part.md`].replace('done', 'draft') });
  expect((await cli(dir, ['init'])).stdout).toMatch(
    /^Found 1 plan.*\n.*\n.*deliver 'docs\/stories#1'.*1 item to do\n\n.*\n.*init --skill\n\nSandbox: /,
  );
});

test('a story that a foundation covers has tasks, and one that was merged into another needs no criteria', async () => {
  const phase = '## Phase 2: Base\n\n**Purpose**: Payment. Covers User Story 2.\n\n- [ ] T002 Pay\n';
  expect(await check(changed('specs/001-cart/tasks.md', /## Phase 2.*/s, phase))).toMatchObject({
    code: 0,
    faults: [],
  });
  const merged = '\n### Story 1.4: Rest\n\n**Status:** Merged into Story 1.2\n';
  expect(await check(changed(EPICS, /\n$/, merged))).toMatchObject({
    code: 0,
    faults: [],
  });
});

test.each([
  ['an epics file that leaves its criteria to the story files', changed(EPICS, /\*\*Acceptance.*\n\n.*/, '')],
  [
    'a story that rewords its criteria',
    changed(`${OUT}/1-2-part.md`, CRITERIA[1.2], 'Archived customers are not listed.'),
  ],
  [
    'a label for a part of a story',
    changed('specs/001-cart/tasks.md', '[US2] Pay', '[US2] Pay\n- [ ] T003 [US2b] Tip'),
  ],
  ['a task that a summary repeats', changed('specs/001-cart/tasks.md', /$/, '\n## Done\n\n- [ ] T002 [US2] Pay\n')],
  [
    'a deferred story with no scenario or task',
    changed(
      'specs/001-cart/spec.md',
      '## Req',
      '### User Story 3 - Tips (Priority: P3 - DEFERRED)\n\nNot this year.\n\n## Req',
    ),
  ],
  [
    'an epic that mostly keeps no story files',
    {
      ...without(`${OUT}/1-2-part.md`),
      [EPICS]: `${SOUND[EPICS]}### Story 1.4: Part\n\n${told('1.4', CRITERIA[1.1])}### Story 1.5: Part\n\n${told('1.5', CRITERIA[1.2])}`,
      [`${OUT}/sprint-status.yaml`]: `${SOUND[`${OUT}/sprint-status.yaml`]}  1-4-part: done\n  1-5-part: done\n`,
    },
  ],
])('%s has no fault', async (_what, files) => expect(await check(files)).toMatchObject({ code: 0, faults: [] }));

test('init writes files only when asked, and keeps a skill that was edited', async () => {
  const dir = repository({ 'README.md': '# A' });
  const [agents, claude] = ['.agents', '.claude'].map((folder) => join(dir, folder, 'skills/countersign/SKILL.md'));
  expect((await cli(dir, ['init'])).stdout).toContain('countersign init --planning');
  expect(readdirSync(dir)).toEqual(['.git', 'README.md']);
  write(dir, { '.claude/skills/countersign/SKILL.md': 'Mine' });
  expect((await cli(dir, ['init', '--skill'])).stdout).toMatch(/Created \.agents.*\nKept \.claude.*differs/);
  expect([read(agents), read(claude)]).toEqual([read(ROOT, 'skills/countersign/SKILL.md'), 'Mine']);
});
