// Stands in for a coding agent. Its replies, edits and token counts are scripted.
import { writeFiles } from '../repository.js';

const classes = (missing) => `export const places = { yoga: 8 };
export const handle = (_method, id) => (id in places ? [200, { id, places: places[id] }] : [${missing}, { error: 'No such class' }]);
`;
const testOf = (name, call, status) => `import assert from 'node:assert/strict';
import { test } from 'node:test';

test('${name}', async () => assert.equal((await import('../src/${name.split(' ')[0]}.js')).handle(${call})[0], ${status}));
`;
const scenario = (number, title, story, command, ...expected) =>
  `## Scenario ${number}: ${title}\n\nStory: ${story}\n\n\`\`\`sh\n${command}\n\`\`\`\n\n${expected.join('\n')}\n`;
const SERVICE = 'Service: `npm start`\nReady: http://127.0.0.1:$PORT/\n';
const URL = 'http://127.0.0.1:$PORT';

const EPICS = {
  1: {
    'test-impl': { 'test/classes.test.js': testOf('classes are found', "'GET', 'yoga'", 200) },
    // Its own test passes, and an unknown class is answered with 200.
    implement: { 'src/classes.js': classes(200) },
    decision: { what: 'Places are kept in src/classes.js.', why: 'Bookings will need them.' },
    uat: [
      SERVICE,
      scenario(
        1,
        'A class',
        '1.1',
        `curl ${URL}/classes/yoga`,
        'Expected status: 200',
        'Expected output: `"places": 8`',
      ),
      scenario(2, 'An unknown class', '1.1', `curl ${URL}/classes/chess`, 'Expected status: 404'),
    ],
  },
  2: {
    'test-impl': { 'test/bookings.test.js': testOf('bookings are taken', "'POST', 'yoga'", 201) },
    implement: {
      'src/bookings.js':
        "import { places } from './classes.js';\nexport const handle = (_method, id) => [201, { left: --places[id] }];\n",
    },
    decision: { what: 'A booking only counts places down.', why: 'Members are not named yet.' },
    uat: [
      SERVICE,
      scenario(
        1,
        'A booking',
        '2.1',
        `curl -X POST ${URL}/bookings/yoga\ncurl ${URL}/classes/yoga`,
        'Expected output: `"places": 7`',
      ),
      '## Scenario 2: The wording\n\nStory: 2.1\n\n1. Read the answer aloud to a member.\n\nExpected: They understand it.\n',
    ],
  },
};
const FIX = {
  'src/classes.js': classes(404),
  'test/unknown.test.js': testOf('classes may be unknown', "'GET', 'chess'", 404),
};

export const agent = {
  async complete({ purpose, messages: [{ content: prompt }], workspace }) {
    const epic = EPICS[/# Story (\d)/.exec(prompt)?.[1] ?? 1];
    // It fixes only what the real evidence in its prompt shows.
    const edits = purpose === 'uat-fix' ? prompt.includes('Expected status 404, and got 200') && FIX : epic[purpose];
    if (edits && workspace.access === 'write') writeFiles(workspace.dir, edits);
    const reply = { review: { vote: 'approve' }, traceability: { criteria: [{ criterion: 1, tests: [1] }] } }[
      purpose
    ] ?? {
      status: 'complete',
      summary: 'Done.',
      decisions: purpose === 'design' ? [epic.decision] : [],
      concerns: [],
      document: purpose === 'uat' ? epic.uat.join('\n') : 'One module for each route, and a test of each.',
    };
    return { text: JSON.stringify(reply), usage: { inputTokens: prompt.length, outputTokens: 40, cost: 0.01 } };
  },
};
