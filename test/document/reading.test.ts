import { parseDocument, QualityGate } from 'countersign';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { GOOD_PRD } from '../support/documents.js';

const SENTENCE = 'As a clerk, I want to export, so that I can file.';
const PARTS = { role: 'clerk', goal: 'export', benefit: 'I can file' };
const storiesIn = async (text) => (await parseDocument(text)).stories;

describe('stories', () => {
  test.each([
    ['## Story 1.1: Export', '1.1'],
    ['## Story 3.5.1 Export', '3.5.1'],
    ['# Story Supp-2 — Export', 'Supp-2'],
    ['### US-AP-001: Export', 'US-AP-001'],
    ['### User Story 1 - Export', '1'],
    ['### Requirement 4: Export', '4'],
    ['**Story 2.6a: Export**', '2.6a'],
    ['### 2.1 Export', '2.1'],
    ['### Export', undefined],
  ])('the heading %s', async (heading, id) => {
    expect(await storiesIn(`${heading}\n\n${SENTENCE}\n`)).toMatchObject([{ id, title: 'Export', line: 1, ...PARTS }]);
  });

  test.each([
    '**As a** clerk,\n**I want** to export,\n**so that** I can file.',
    'As the clerk\n\nI want to export\n\nSo that I can file',
    '- As a clerk\n- I want to export\n- So that I can file',
    '> As an clerk, I want to export so I can file.',
    '**User Story:** "As a clerk, I need to export, so that I can file."',
    'US-1: as a clerk, i would like to\nexport, so that I\ncan file. ',
    '| ID | As a … | I want to … | So that … |\n|-|-|-|-|\n| 7 | clerk | export | I can file |',
    `| ID | Story |\n|-|-|\n| US-1 | ${SENTENCE} |`,
  ])('the sentence %j', async (text) => expect(await storiesIn(text)).toMatchObject([PARTS]));

  test.each([
    'It ships\nas a static app, and I want that.',
    'As a result, I want to note the delay.',
    `\`\`\`\n## Story 1.1: Export\n${SENTENCE}\n\`\`\``,
    `## ~~Story 1.1: Export~~\n\n${SENTENCE}`,
    `- ~~${SENTENCE}~~`,
    '## Story Discovery\n\nReaders browse.\n\n## Requirement 1\n\nText.',
  ])('there is no story in %j', async (text) => expect(await storiesIn(text)).toEqual([]));

  test('an id that a summary or a note repeats is not another story', async () => {
    const text = `# Plan\n## Story 1.1: A\n${SENTENCE}\n### Story 0.9 lessons\nKeep it small.\n## Summary\n### Story 1.1: A\nTwo days.\n- **Story 1.1:** done`;
    expect(await storiesIn(text)).toMatchObject([{ id: '1.1', line: 2 }]);
  });

  test('each line of a backlog is a story, even a badly written one', async () => {
    const text = `My backlog\n${`${SENTENCE}\n`.repeat(5)}As a clerk, I want to print\nin colour.\nAdd a button for printing twice.\n`;
    const stories = await storiesIn(text);
    expect(stories.map(({ line }) => line)).toEqual([2, 3, 4, 5, 6, 7, 9]);
    expect(stories.slice(-2)).toMatchObject([{ goal: 'print in colour' }, { role: undefined, goal: undefined }]);
  });

  test('tasks and dependencies are read', async () => {
    const [story] = await storiesIn(
      '# Story 2.1: A\n**Prerequisites:** Stories 1.1-1.3, Epic 1 (not Story 9.9)\n**Blocks:** Story 2.2\n**Requires:** None (yet)\n## Tasks / Subtasks\n- [x] One\n  - [ ] Part\n- [ ] Two\n## Dependencies\n- api.md\n- Redis',
    );
    expect(story.tasks).toMatchObject([
      { text: 'One', done: true, line: 6, subtasks: [{ text: 'Part', done: false }] },
      { text: 'Two' },
    ]);
    expect(story.dependencies.map(({ relation, kind, target }) => `${relation} ${kind} ${target}`)).toEqual([
      'needs story 1.1',
      'needs story 1.2',
      'needs story 1.3',
      'needs epic 1',
      'blocks story 2.2',
      'needs file api.md',
      'needs other Redis',
    ]);
  });
});

test.each([
  ['a list so auditors can read it', 'auditors can read it'],
  ['a form so payers can reply, so that I hear from them', 'I hear from them'],
  ['to print when asked to do so if it is late', undefined],
])('the benefit of %j is %j', async (goal, benefit) => {
  expect((await parseDocument(`As a clerk, I want ${goal}.`)).stories[0].benefit).toBe(benefit);
});

describe('criteria', () => {
  test.each([
    ['### Acceptance Criteria (AC)\n1. It saves.\n   - as CSV\n   - as PDF\n2. It logs.', 2],
    ['**AC:**\n- [ ] It saves.\n- [x] It logs.\n\n**Technical Notes:**\n- Use streams.', 2],
    ['Acceptance criteria: the file is saved.', 1],
    [
      '**Acceptance Scenarios**:\n1. **Given** a, **When** b, **Then** c\n2. **Given** d\n   **When** e\n   **Then** f',
      2,
    ],
    [
      '**Acceptance Criteria:**\n\n**Given** a\n**When** b\n**Then** c\n**And** d\n\n**And** given e\n**When** f\n**Then** g',
      2,
    ],
    ['### Acceptance Criteria\n- Given a\n- And given b\n- When c\n- Then d\n- Given e\n- Then f', 2],
    ['### Acceptance Criteria\nGiven a\nThen it shows:\n- one\n- two\n\nGiven b\nThen c', 2],
    ['### Acceptance Criteria\n**AC1 — Save**\nGiven a\nThen b\n- and more\n\n**AC2 — Log**\nGiven c\nThen d', 2],
    ['### Acceptance Criteria\n#### AC 1: Save\n- one\n- two\n#### AC 2: Log\nText.', 2],
    [
      '### Acceptance Criteria\n```gherkin\nScenario: Save\n  Given a\n  Then b\nScenario: Log\n  Given c\n  Then d\n```',
      2,
    ],
    [
      '### Acceptance Criteria\n1. WHEN a THEN the system SHALL b\n2. WHEN c THEN the system SHALL d\n3. THE store SHALL e',
      3,
    ],
    ['### Acceptance Criteria\nWHEN a, THE app SHALL b.\nIF c, THEN THE app SHALL d.', 2],
    ['### Acceptance Criteria\n**Core:**\n1. One thing\n2. Another\n\n**Speed:**\n3. A third\n4. A fourth', 4],
    ['### Acceptance Criteria\n| # | Criterion |\n|-|-|\n| 1 | It saves |\n| 2 | It logs |', 2],
    ['### Acceptance Criteria\n- It saves.\n- ~~It faxes.~~ withdrawn\n### Tasks\n- [ ] Build it', 1],
    ['### Acceptance Criteria\n- It saves.\n### QA Results\n#### Acceptance Criteria Validation\n- Saved.\n- Yes.', 1],
    ['- Acceptance criteria:\n  - It saves.\n  - It logs.\n- Priority: high', 2],
    ['Given a\nWhen b\nThen c', 1],
    ['**Acceptance Criteria:**\n\n**Technical Notes:**\n- Use streams.\n\n**Prerequisites:** None', 0],
    ['### Acceptance Criteria\n- TBD\n- [Describe the outcome]', 0],
    ['**Acceptance Criteria:**\n\n**Priority**: High\n**Derived From**: UC-1', 0],
  ])('%j has %i', async (text, count) => {
    const [story] = await storiesIn(`## Story 1.1: Export\n\n${SENTENCE}\n\n${text}\n`);
    expect(story.criteria).toHaveLength(count);
  });

  test('criteria in a section of their own go to the stories that they are filed under', async () => {
    const document = await parseDocument(
      `# PRD\n## User Stories\n- US-1: ${SENTENCE}\n- US-2: ${SENTENCE}\n## Acceptance Criteria\n- It is audited.\n### US-1\n- It saves.\n- It logs.\n### US-2: Print\n- It prints.`,
    );
    expect(document.stories.map(({ criteria }) => criteria.length)).toEqual([2, 1]);
    expect(document.criteria).toMatchObject([{ text: 'It is audited.', line: 6 }]);
  });
});

test('requirements are read where they are defined, and not where a coverage map repeats them', async () => {
  const { requirements } = await parseDocument(
    '# PRD\n## Requirements\n### Functional\n- **FR1:** It saves\n  - as CSV\n\nFR-P2-2: It logs\n### Non Functional\n- It starts in 2 s\n## Other\n| ID | Text |\n|-|-|\n| `REQ-AUTH-001` | It locks |\n## FR Coverage Map\n- FR1: Epic 1',
  );
  expect(requirements.map(({ id, kind, text, line }) => [id, kind, text, line])).toEqual([
    ['FR1', 'functional', 'It saves\nas CSV', 4],
    ['FR-P2-2', 'functional', 'It logs', 7],
    [undefined, 'non-functional', 'It starts in 2 s', 9],
    ['REQ-AUTH-001', 'functional', 'It locks', 13],
  ]);
});

test.each([
  ['# S\n\nStatus: done\nBranch: x', 'done'],
  ['# S\n**Status**: In Progress', 'In Progress'],
  ['# S\n## Status\n\nReady for Review\n## QA Results\nStatus: PASS', 'Ready for Review'],
  ['# S\n## Status: Draft\n', 'Draft'],
  ['# S\nStatus: done\n---\n', 'done'],
  ['\n---\nstatus: complete\n---\n# S', 'complete'],
  ['# S\n## Metadata\n| Field | Value |\n|-|-|\n| Status | Draft |', 'Draft'],
  ['# S\n## Story\nText.\n## QA Results\nStatus: PASS\n### Status\nGood', undefined],
])('the status in %j is %s', async (text, status) => expect((await parseDocument(text)).status).toBe(status));

test('metadata comes from front matter, labels and the last row of a change log', async () => {
  const { metadata } = await parseDocument(
    '---\nversion: 1.10\n---\n# A\n**Owner:** pm | **Team:** core\n## Change Log\n| Date | Version |\n|-|-|\n| 2026-01-01 | 1 |\n| 2026-02-01 | 2 |',
  );
  expect(metadata).toMatchObject({
    version: { value: '1.10', line: 2 },
    author: { value: 'pm' },
    team: { value: 'core' },
    date: { value: '2026-02-01' },
  });
});

test('a vocabulary teaches it another language', async () => {
  const text =
    '# Verhaal 1.1: Uitvoer\n\nAls klerk wil ik een rapport van de week, zodat ik het kan bewaren.\n\n## Acceptatiecriteria\n\n- Het bestand van de dag is er.';
  const vocabulary = {
    story: ['verhaal'],
    criteria: ['acceptatiecriteria'],
    role: ['als'],
    goal: ['wil ik'],
    benefit: ['zodat'],
  };
  expect(await parseDocument(text, { vocabulary })).toMatchObject({
    isEnglish: false,
    stories: [{ id: '1.1', role: 'klerk', criteria: [{}] }],
  });
  await expect(parseDocument(text, { vocabulary: { critera: ['x'] } })).rejects.toThrow('such as "criteria"');
});

test.each([
  ['a byte-order mark', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['CR', (text) => text.replaceAll('\n', '\r')],
  ['upper case', (text) => text.toUpperCase()],
  ['lower case', (text) => text.toLowerCase()],
  ['trailing spaces', (text) => text.replaceAll('\n', '  \n')],
  ['no-break and zero-width spaces', (text) => text.replaceAll(' ', '\u00A0\u200B')],
  ['double spaces', (text) => text.replaceAll(' ', '  ')],
])('a file with %s gets the verdict of a clean one', async (_, save) => {
  const check = async (content) => {
    const { stories, requirements } = await parseDocument(content);
    return [
      stories.map(({ line, criteria }) => [line, criteria.length]),
      requirements.length,
      await QualityGate.preset('prd').check({ name: 'a', content }),
    ];
  };
  expect(await check(save(GOOD_PRD))).toEqual(await check(GOOD_PRD));
});

test('no shuffle of a document makes the reader or a rule throw', async () => {
  const lines = [
    ...GOOD_PRD.split('\n'),
    '```',
    '| a | b |',
    '|-|-|',
    '> q',
    '  - x',
    '---',
    '<!--',
    '## Tasks',
    '**Depends on:** Story 1.1',
    '#',
  ];
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.oneof(fc.constantFrom(...lines), fc.string()), { maxLength: 60, size: 'max' }),
      async (parts) => {
        const { status, findings } = await QualityGate.preset('prd').check({ name: 'a', content: parts.join('\n') });
        expect(status).not.toBe('inconclusive');
        for (const { location } of findings) expect(location.line).toBeLessThanOrEqual(Math.max(1, parts.length));
      },
    ),
  );
});

describe('forms that once raised false alarms', () => {
  const HEAD = `# Story 1.1: Export\n\nStatus: Ready for Review\n\n${SENTENCE}\n\n`;
  const CRITERIA = '## Acceptance Criteria\n- It saves.\n';
  test.each([
    ['story', `${HEAD}${CRITERIA}## Dev Agent Record\n### File List\n- a.ts\n## QA Results\n`],
    ['story', `${HEAD}${CRITERIA}## Story Points: 3\n## **Dependencies:** None\n`],
    ['story', `${HEAD}**Done when:**\n- It saves.\n### End of Document\n`],
    ['story', `${HEAD}**Success Criteria:**\n- It saves.\n`],
    ['prd', '# PRD\n## MVP Scope\n### Must Have (P0)\n- Members can book a class.\n'],
    ['prd', '# PRD\n## Key Features\n### Feature 1: Booking\n**Description:** Members book a class.\n'],
    [
      'spec',
      '# Bugfix\n## Analysis\n### Expected Behavior (Correct)\n2.1 WHEN it is empty THEN the system SHALL show an error\n',
    ],
    [
      'prd',
      `# PRD\n## Personas\n> "As a coach, I need to know who is coming."\n## Stories\n${SENTENCE}\n#### Acceptance Criteria\n- It saves.\n`,
    ],
    [
      'prd',
      `# PRD\n## User Stories\n- ${SENTENCE}\n## Requirements\n### FR-001: Saving\nClerks save.\n\n**Acceptance Criteria:**\n- It saves.\n`,
    ],
    ['epics', `${HEAD}${CRITERIA}# Story 2.1: Share (deferred)\n\n${SENTENCE}\n`],
    ['architecture', '# Gym\n## Frontend\nA single page.\n## Database\nOne PostgreSQL server.\n'],
  ])('the %s preset passes case %#', async (preset, content) => {
    const { findings } = await QualityGate.preset(preset).check({ name: 'a', content });
    expect(findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  });

  test.each([
    ['Story 1.0, can run in parallel with Story 1.2', ['needs 1.0']],
    ['\n- Downstream: Story 1.2\n- Related: Story 1.3\n- Story 1.0', ['blocks 1.2', 'needs 1.0']],
    ['\n- Story 1.6 depends on this story\n- Must be completed before Story 1.5', ['blocks 1.6', 'blocks 1.5']],
  ])('the dependencies %j', async (text, expected) => {
    const [{ dependencies }] = await storiesIn(`${HEAD}**Dependencies:** ${text}`);
    expect(dependencies.map(({ relation, target }) => `${relation} ${target}`)).toEqual(expected);
  });

  test('criteria numbered with colons, an ID label, and a language without spaces are read', async () => {
    expect(
      await storiesIn(
        `### 10.1. Export\n- **ID**: GH-001\n- ${SENTENCE}\n#### Acceptance Criteria\n1: It saves.\n2: It logs.`,
      ),
    ).toMatchObject([{ id: 'GH-001', criteria: [{}, {}] }]);
    const vocabulary = { role: ['作为'], goal: ['我希望'], benefit: ['以便'] };
    expect((await parseDocument('作为会员，我希望预约课程，以便有位置。', { vocabulary })).stories).toMatchObject([
      { role: '会员', goal: '预约课程' },
    ]);
  });
});

test.each([
  '1. **Given** [initial state], **When** [action], **Then** [expected outcome]',
  '**Given** {{precondition}} **When** {{action}} **Then** {{outcome}}',
  '- Given ..., when ..., then ...',
  '- [ ] Criterion 1\n- [ ] Criterion 2',
  '- When a member cancels, the system shall notify the',
])('a story whose criteria are %j fails', async (criteria) => {
  const content = `# Story 1.1: Export\n\n${SENTENCE}\n\n**Acceptance Criteria:**\n\n${criteria}\n`;
  expect((await QualityGate.preset('story').check({ name: 'a', content })).status).toBe('failed');
});
