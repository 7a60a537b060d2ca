import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InMemoryStore } from 'countersign';
import { EpicAcceptance } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { BROKEN_MATH, PROJECT } from '../support/projects.js';
import { cli, read, write } from '../support/system.js';
import { scenario, scenarios } from '../support/uat.js';

const UAT = 'docs/uat/epic-1-uat.md';
const greeting = (word) => ({ 'greet.js': `console.log('${word}');` });
const FILES = {
  ...PROJECT,
  ...greeting('Helo'),
  [UAT]: scenarios(['node greet.js', 'Expected output: `Hello`'], ['echo a > left-behind']),
};
const claim = (status = 'complete') => JSON.stringify({ status, summary: 'No database.', decisions: [], concerns: [] });
const subjects = (dir) => git(dir, 'log', '--format=%s').split('\n');

/** Each edit is one fixer's work. */
async function heal(edits, { files = FILES, limit = {}, status = 'complete' } = {}) {
  const dir = repository(files);
  const requests = [];
  const llm = {
    async complete(request) {
      if (request.purpose === 'waive') return { text: '{"waivers":[]}' };
      write(request.workspace.dir, edits[requests.push(request) - 1]);
      return { text: claim(status) };
    },
  };
  const run = await new EpicAcceptance({ dir, store: new InMemoryStore(), llm, tooling: { retries: 0 } }).start({
    epicOrFile: '1',
    ...limit,
  });
  expect(run.output, run.error?.stack).toBeDefined();
  expect(git(dir, 'status', '--porcelain')).toBe('');
  return { dir, prompts: requests.map(({ messages }) => messages.map(({ content }) => content).join()), ...run.output };
}

test('a fixer gets the real evidence, its fix is committed, and what the scenarios wrote is not', async () => {
  const { dir, prompts, verdict, fixes } = await heal([greeting('Hullo'), greeting('Hello')]);
  expect([verdict.status, ...fixes.map(({ outcome }) => outcome)]).toEqual(['passed', 'committed', 'committed']);
  expect(subjects(dir)).toEqual([
    'docs(epic-1): record the acceptance tests',
    'fix(epic-1): UAT fix #2',
    'fix(epic-1): UAT fix #1',
    'Start',
  ]);
  const context = read(dir, 'docs/sprint-artifacts/uat-fixes/epic-1-fix-context-2.md');
  expect(context).toContain('$ node greet.js\nHullo');
  expect(prompts[1]).toContain(context);
  expect(existsSync(join(dir, 'left-behind'))).toBe(false);
});

test('a fix that edits the UAT document or breaks a test is refused, and the next fixer is told why', async () => {
  const edits = [{ [UAT]: scenario(1, 'true') }, { ...greeting('Hello'), 'src/math.js': BROKEN_MATH }, {}];
  const { dir, prompts, fixes, exhausted, verdict } = await heal(edits, { limit: { maxFixAttempts: 3 } });
  expect([verdict.status, exhausted, ...fixes.map(({ outcome }) => outcome)]).toEqual([
    'failed',
    true,
    'refused',
    'refused',
    'unchanged',
  ]);
  expect(prompts[2]).toMatch(/uat-document-changed[\s\S]*test-failed/);
  expect([read(dir, UAT), read(dir, 'greet.js')]).toEqual([FILES[UAT], FILES['greet.js']]);
  expect(git(dir, 'show', `${fixes[1].shelved}:greet.js`)).toContain('Hello');
});

test('a fixer that is blocked is not asked again, and its edits are set aside', async () => {
  expect(await heal([greeting('Half')], { status: 'blocked' })).toMatchObject({
    exhausted: false,
    fixes: [{ outcome: 'blocked', reason: expect.stringContaining('No database.'), shelved: expect.any(String) }],
  });
});

test('missing credentials cost no fix attempt', async () => {
  const files = { ...FILES, 'greet.js': "throw new Error('MAIL_API_KEY is required');" };
  expect(await heal([], { files })).toMatchObject({ verdict: { status: 'inconclusive' }, fixes: [], prompts: [] });
});

test('a project without tests can be healed', async () => {
  const files = { ...greeting('Helo'), [UAT]: FILES[UAT] };
  expect(await heal([greeting('Hello')], { files })).toMatchObject({ verdict: { status: 'passed' } });
});

test('maxFixAttempts limits the fixes', async () => {
  const { fixes, exhausted } = await heal([greeting('Hullo'), greeting('Hello')], { limit: { maxFixAttempts: 1 } });
  expect([fixes.length, exhausted]).toEqual([1, true]);
});

test('the CLI exits with 2 when the attempts are spent, and a later run keeps the earlier contexts', async () => {
  const dir = repository(FILES);
  const args = ['uat', '1', '--agent-command', `echo '${claim()}'`];
  expect(await cli(dir, [...args, '--max-fix-attempts=1'])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining(
      'UAT_GATE_RESULT: FAIL\nUAT_FIX_ATTEMPTS: 1\nUAT_SCENARIOS_PASSED: 1/2\nUAT_MAX_RETRIES: true',
    ),
  });
  const { stdout } = await cli(dir, [...args, '--max-retries=1']);
  expect(stdout).toContain('epic-1-fix-context-2.md');
  expect(stdout).toContain('UAT_FIX_ATTEMPTS: 1');
});

test.each(['uat-fix', 'waive'])('a commit in the call to %s earns no pass', async (purpose) => {
  const dir = repository(FILES);
  const edits = `echo 'console.log("Hello")' > greet.js; echo > test/math.test.js`;
  const agent = `${edits}; [ $COUNTERSIGN_PURPOSE != ${purpose} ] || git commit -qam Mine; echo '${claim()}'`;
  expect(await cli(dir, ['uat', '1', '--max-retries=1', '--agent-command', agent])).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('Fix 1: refused'),
  });
  expect(subjects(dir).slice(1)).toEqual(['Start']);
});
