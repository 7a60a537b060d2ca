import { InMemoryStore } from 'countersign';
import { EpicDelivery } from 'countersign/delivery';
import { expect, test } from 'vitest';
import { openStore } from '../fixtures/open-store.js';
import { filesFor, planAgent } from '../fixtures/plan-agent.js';
import { button, expectToFit, startHost, tabTo, useBrowser } from '../support/dashboard.js';
import { git, repository, sh } from '../support/git.js';
import { agentFlags, barrier, deliveryOf, PROJECT, projectWith, QUICK } from '../support/plans.js';
import { CLI, cli, startNode, tempDir, until, write } from '../support/system.js';
import { deferred } from '../support/workflows.js';

const open = useBrowser();
const PATIENT = { timeout: 60_000 };
const visit = async (store, path, options = {}) => open((await startHost({ store, ...options })).login('owner', path));
const statuses = (page) => page.locator('#work .row .badge').allInnerTexts();
const story = (id, name) => ({
  [`docs/stories/${id}.${name}.md`]: `# Story ${id}: Add\n\nStatus: ready-for-dev\n\nAs a clerk, I want it.\n\n## Acceptance Criteria\n\n- \`${name}()\` works.\n`,
});
const SKIPPED = ['design', 'test-spec', 'test-impl', 'test-quality', 'uat'];

test("a night's page takes answers, gives the pull request's account, and marks each line by what proves it", async () => {
  const dir = projectWith(['a', 'b']);
  const { delivery, start, calls } = deliveryOf(dir, ({ purpose, name, prompt, write, work }) => {
    if (purpose === 'questions')
      return { questions: ['Upper case?', 'Trim it?'].map((question) => ({ question, assumption: 'No.', items: [] })) };
    if (purpose === 'implement' && name === 'b')
      return work(write(filesFor('old', { body: "'new'", expected: "'new'" })) ?? {});
    if (purpose === 'waive')
      return { waivers: [{ id: /(\w{10}): The test/.exec(prompt)[1], reason: 'The story asks.' }] };
    if (purpose === 'review' && name === 'a')
      return {
        vote: 'approve_with_concerns',
        concerns: [{ problem: 'It is a constant.', priority: 'low', quote: "return 'a';", file: 'src/a.js', line: 2 }],
      };
    if (purpose === 'summary')
      return {
        changes: [{ text: 'old() gives <b>new</b>.', isBreaking: true, items: [2] }],
        decisions: ['Is a major version due?'],
        read: [{ file: 'src/old.js', from: 2, to: 2, why: 'Callers see this.' }],
      };
  });
  await start({ skip: ['hidden-tests'] }, { id: 'night' });
  const resume = (id) => delivery.resume(id);
  const page = await visit(delivery.store, '/runs/night', { resume });
  await expectToFit(page, 'questions');
  const question = (text) => page.locator('section[id^=question]', { hasText: text });
  await question('Trim it?').getByLabel('Your answer').fill('Trim both ends');
  await button(question('Upper case?'), 'Agree with the assumption').click();
  await question('Upper case?').waitFor({ state: 'detached' });
  await until(async () => (await delivery.get('night')).waiting.length === 1);
  await tabTo(page, button(question('Trim it?'), 'Send my answer'));
  await page.keyboard.press('Enter');
  await page.getByRole('status').getByText('passed').waitFor(PATIENT);
  expect(calls.find(({ purpose }) => purpose === 'implement').prompt).toContain('Trim both ends');

  const { body } = (await delivery.get('night')).output.pullRequest;
  expect(body).toMatch(/2 of 2 items landed\. 3 tests pass[\s\S]*Is a major version due\?[\s\S]*Callers see this/);
  expect(await page.text()).toMatch(
    /Landed\s+2 of 2[\s\S]*Tests that pass on \w+\s+3 of 3[\s\S]*breaking old\(\) gives <b>new<\/b>[\s\S]*Is a major version due\?/,
  );
  await page.getByRole('link', { name: 'src/old.js:2' }).click();
  expect(await page.locator(':target').innerText()).toContain("return 'new'");
  const markOf = (text) => page.locator('ins', { hasText: text }).first().getAttribute('data-proof');
  const lines = ['function b()', "return 'a'", "test('b works'", '# Words'];
  expect(await Promise.all(lines.map(markOf))).toEqual(['tested', 'doubted', 'test', 'record']);
  expect(await page.locator('.diff', { hasText: 'function a()' }).innerText()).toMatch(
    /a works[\s\S]*return 'a'[\s\S]*It is a constant/,
  );
  await expectToFit(page, 'night');

  await page.getByLabel('Your reason').fill('Callers need it');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await page.getByText('owner objects: Callers need it').waitFor();

  sh(
    dir,
    'git stash -uq && git checkout -q work && echo "export const byHand = 1;" > src/hand.js && git add . && git commit -qm Hand && git checkout -q main && git stash pop -q',
  );
  const later = await start(QUICK);
  expect(later.output.pullRequest.body).toContain('owner objects: Callers need it');
  await page.reload();
  await page.getByRole('link', { name: 'A later run' }).click();
  expect(await markOf('byHand')).toBe('unchecked');
  expect(page.faults).toEqual([]);
});

test('in parallel, one item is landing and the rest are queued, and a failed draft and a conflict show at once', async () => {
  const [reviewed, mayFix] = [barrier(3), deferred()];
  const gates = tempDir();
  // Only a commit that is being landed has its tick, and its tests wait until they are let go.
  const hold = `import { existsSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { test } from 'node:test';
test('holds', async () => {
  while (existsSync('PLAN.md') && readFileSync('PLAN.md', 'utf8').includes('[x]') && !existsSync('${gates}/go')) await setTimeout(50);
});`;
  const dir = projectWith(['a', 'b', 'c'], { 'test/hold.test.js': hold });
  const seen = new Set();
  const script = async ({ purpose, name, write, work }) => {
    if (purpose === 'review' && !seen.has(name)) await reviewed(seen.add(name));
    if (purpose === 'implement' && name === 'c') return write(filesFor('c', { body: '0' })) ?? {};
    if (purpose === 'implement') return work(write({ 'notes.txt': `${name}\n` }) ?? {});
    if (purpose === 'fix' && name !== 'c') return write({ 'notes.txt': 'a\nb\n' }) ?? (await mayFix.promise) ?? {};
  };
  const { delivery, start } = deliveryOf(dir, script, { checkout: { sandbox: false } });
  const running = start({ ...QUICK, parallel: 3 }, { id: 'r' });
  await until(() => delivery.get('r'));
  const page = await visit(delivery.store, '/runs/r');
  await expect
    .poll(async () => (await statuses(page)).sort(), PATIENT)
    .toEqual(['landing', 'queued to land', 'queued to land']);
  expect(await page.text()).toMatch(/Landed\s+0 of 3[\s\S]*Caught: 1 fault[\s\S]*c works/);
  await expectToFit(page, 'parallel');
  write(gates, { go: '' });
  await page.locator('#work').getByText('It conflicted with the branch in notes.txt.').waitFor(PATIENT);
  mayFix.resolve();
  expect((await running).output.status).toBe('passed');
});

test('a running epic counts every story, and a cancelled one names its branch and its saved work', async () => {
  const [store, reached] = [new InMemoryStore(), deferred()];
  const llm = planAgent(({ name, purpose, signal }) => {
    if (name === 'b' && purpose === 'review')
      return new Promise((_, reject) => reached.resolve(signal.addEventListener('abort', () => reject(signal.reason))));
  });
  const dir = repository({ ...PROJECT, ...story('7.1', 'a'), ...story('7.2', 'b'), ...story('7.3', 'c') });
  const epic = new EpicDelivery({ dir, store, llm, tooling: { retries: 0 } });
  const running = epic.start({ epic: '7', skip: SKIPPED, branch: 'night' }, { id: 'r' });
  await reached.promise;
  const page = await visit(store, '/runs/r');
  await expect.poll(() => statuses(page), PATIENT).toEqual(['landed', 'running', 'pending']);
  expect(await page.text()).toMatch(/Landed\s+1 of 3/);

  await epic.cancel('r');
  await running;
  await page.reload();
  const ref = await page.locator('#next code').innerText();
  expect([await page.text(), await statuses(page)]).toEqual([
    expect.stringContaining('had landed is on the branch night'),
    ['landed', 'interrupted', 'pending'],
  ]);
  expect(git(dir, 'show', `${ref}:src/b.js`)).toContain('function b');
});

test("a failed epic is under Failed, its command works when followed, and the retry's figures add up", async () => {
  const dir = repository({ ...PROJECT, ...story('7.1', 'a'), ...story('7.2', 'b') });
  const script = `({ name, purpose }) => (name === 'b' && /implement|fix/.test(purpose) && !process.env.FIXED ? {} : undefined)`;
  const flags = ['--skip-design', '--skip-tdd', '--skip-test-quality', '--skip-traceability', '--branch', 'night'];
  expect((await cli(dir, [...agentFlags(script), 'epic', '7', ...flags])).code).not.toBe(0);
  const store = await openStore(`${dir}/.git/countersign/state.db`);
  const page = await visit(store, '/runs?status=failed');
  await page.getByRole('link', { name: 'Epic 7' }).click();
  const command = await page.locator('.command').first().innerText();
  expect(command).toContain(`${flags.join(' ')} --skip-done`);
  await expectToFit(page, 'failed');
  sh(dir, `FIXED=1 ${command.replace('countersign', `node ${CLI}`)} || true`);

  await page.getByRole('link', { name: 'Runs' }).click();
  await page.getByRole('link', { name: 'Epic 7' }).first().click();
  await page.locator('#work').waitFor();
  expect(await statuses(page)).toEqual(['landed', 'landed']);
  const text = await page.text();
  const rows = [...(await page.locator('#work').innerText()).matchAll(/(\d+) calls, \$/g)].reduce(
    (sum, [, calls]) => sum + Number(calls),
    0,
  );
  const [own, whole] = [/this run's (\d+) calls/, /earlier runs, (\d+) calls/].map((pattern) =>
    Number(pattern.exec(text)[1]),
  );
  expect([own < rows, rows <= whole]).toEqual([true, true]);
});

test('the items of a run whose process was killed are not said to be running', async () => {
  const dir = projectWith(['a']);
  const script = `({ purpose }) => purpose === 'implement' ? new Promise(() => console.log('began') ?? setInterval(() => {}, 1000)) : undefined`;
  const { child, output, done } = startNode([CLI, ...agentFlags(script), 'deliver', 'PLAN.md'], { cwd: dir });
  await until(() => output.stdout.includes('began'));
  const page = await visit(await openStore(`${dir}/.git/countersign/state.db`), '/runs');
  await page.locator('a.title').click();
  await expect.poll(() => statuses(page), PATIENT).toEqual(['running']);
  child.kill('SIGKILL');
  await done;
  await expect.poll(() => statuses(page), PATIENT).toEqual(['interrupted']);
});
