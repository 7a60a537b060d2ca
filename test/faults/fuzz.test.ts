import { join } from 'node:path';
import { CountersignError, loadDefinition, parseDocument, readCoverageReport, readTestReport } from 'countersign';
import { classifyUat, parseUat } from 'countersign/delivery';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { resetDelay } from '../../src/adapters/agent-cli/reset-time.js';
import { readJson } from '../../src/agent/reply.js';
import { markdown } from '../../src/dashboard/markdown.js';
import { readMetrics } from '../../src/delivery/epic/metrics-file.js';
import { readSprintStatus } from '../../src/plan/bmad/sprint-status.js';
import { outlineOf } from '../../src/syntax/outline.js';
import { readSource } from '../../src/syntax/source.js';
import { readDiagnostics } from '../../src/tooling/reports/diagnostics.js';
import { includesExpected } from '../../src/uat/output-match.js';
import { GOOD_PRD } from '../support/documents.js';
import { TESTS } from '../support/projects.js';
import { fixture, read, tempDir, write } from '../support/system.js';

const outlining = (path) => async (text) => {
  const source = await readSource(path, text);
  return source && outlineOf(source);
};

const SYNTAX = [
  '\n',
  '\n\n',
  '\r',
  '\0',
  '```',
  '`',
  '"',
  "'",
  '$(',
  ')',
  '<<E',
  '\\',
  '|',
  '# ',
  '- ',
  '> ',
  '<',
  '>',
  '&',
  '*',
  ': ',
  '[',
  ']',
  '{',
  '}',
  '__proto__',
  'constructor',
  '../',
  '-1',
  '1e999',
  '\uD800',
  '😀',
  ' '.repeat(40),
];
const edit = fc.tuple(
  fc.nat(),
  fc.nat(30),
  fc.oneof(fc.constantFrom(...SYNTAX), fc.string({ unit: 'binary', maxLength: 3 }), fc.nat()),
);

/** A valid sample, with pieces cut out, copied from elsewhere in it, or replaced by syntax. */
const damaged = (sample) =>
  fc.array(edit, { minLength: 1, maxLength: 8 }).map((edits) =>
    edits.reduce((text, [place, length, insert]) => {
      const at = place % (text.length + 1);
      const piece = typeof insert === 'number' ? text.slice(insert % (text.length + 1)).slice(0, 60) : insert;
      return text.slice(0, at) + piece + text.slice(at + (length % 3 ? 0 : length));
    }, sample),
  );

const SCRIPT =
  'A=$(curl -s -d @a.json "localhost:$PORT/a" | jq .id) && cd src\nfor n in 1 2; do node a.js `pwd` <name> 2>&1 > b; done\ncat <<E\n$A\nE';
const UAT = `Service: \`npm start\`\nReady: http://localhost:$PORT\n\n## Scenario 1: A\n\n\`\`\`sh\n${SCRIPT}\n\`\`\`\n\nExpected status: 200\n\n| ID | Test | Expected |\n|-|-|-|\n| A-1 | Run \`a | b\` | prints "c" |\n`;
const JUNIT =
  '<testsuites><testsuite name="a" tests="2"><testcase name="b" classname="c" time="1"><failure message="d">e</failure></testcase><testcase name="f"><skipped/></testcase></testsuite></testsuites>';
const COBERTURA =
  '<coverage lines-valid="1" lines-covered="1"><packages><package><classes><class filename="a"><lines><line number="1" hits="1"/></lines></class></classes></package></packages></coverage>';

test.each([
  ['documents', GOOD_PRD, (text) => parseDocument(text)],
  ['markdown for the dashboard', GOOD_PRD + UAT, markdown],
  ['UAT documents', UAT, async (text, dir) => classifyUat(await parseUat(text), { dir })],
  [
    'shell commands',
    SCRIPT,
    async (text, dir) =>
      classifyUat(await parseUat(`## Scenario 1\n\`\`\`\`sh\n${text}\n\`\`\`\``), { dir, values: { name: 'a' } }),
  ],
  ['expected output', '{"a": [1, {"b": "..."}]}', (text) => includesExpected(text.repeat(2), text)],
  ['JavaScript tests', TESTS, outlining('a.ts')],
  ['Python tests', '@mark.skip("a")\ndef test_a():\n    assert f(1) == """b"""  # c\n', outlining('a.py')],
  ['diagnostics', 'src/a.ts(1,2): error TS1: b\n/a.js\n  3:4  error  c  no-d\n', readDiagnostics],
  ['replies', 'Here it is:\n```json\n{"a": ["b", {"c": 1}]}\n```', (text) => readJson(text, '')],
  ['usage limits', 'Usage limit reached. Resets at 3pm (Europe/Berlin), in 2 hours', resetDelay],
  ['JUnit reports', JUNIT, readTestReport],
  ['lcov reports', 'TN:\nSF:a.js\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n', readCoverageReport],
  ['Cobertura reports', COBERTURA, readCoverageReport],
  [
    'workflow files',
    read(fixture('planning.yaml')),
    (text, dir) => write(dir, { 'a.yaml': text }) ?? loadDefinition(join(dir, 'a.yaml')),
  ],
  [
    'sprint status files',
    'story_location: docs\ndevelopment_status:\n  epic-1: done\n  1-1-a: &a review\n  1-2-b: *a\n',
    (text) => readSprintStatus(text, 'a.yaml'),
  ],
  [
    'metrics files',
    'stories: &a\n  total: 1\nvalidation: *a\nissues:\n  - story: a\n',
    (text) => readMetrics(text, 'a.yaml'),
  ],
])(
  'damaged %s are read or refused, and never crash the reader',
  async (_what, sample, reader) => {
    const dir = tempDir();
    await reader(sample, dir);
    let read = 0;
    await fc.assert(
      fc.asyncProperty(damaged(sample), async (text) => {
        try {
          await reader(text, dir);
          read++;
        } catch (error) {
          if (!(error instanceof CountersignError)) throw error;
        }
      }),
    );
    // A reader that refused everything would never crash either.
    expect(read).toBeGreaterThan(0);
  },
  600_000,
);
