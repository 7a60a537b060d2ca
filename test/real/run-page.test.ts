import { Agent, TaskBoard, Workflow, WorkflowMemory } from 'countersign';
import { EpicDelivery } from 'countersign/delivery';
import { describe, expect, test } from 'vitest';
import { openStore } from '../fixtures/open-store.js';
import { filesFor, planAgent } from '../fixtures/plan-agent.js';
import { startHost, useBrowser, useStores } from '../support/dashboard.js';
import { repository } from '../support/git.js';
import { deliveryOf, PROJECT, projectWith } from '../support/plans.js';
import { CLI, cli, fixture, linesOf, startNode, tempDir, until } from '../support/system.js';
import { deferred, setUp } from '../support/workflows.js';

const open = useBrowser();
const outcome = (page) => page.getByRole('status').first().innerText();
const story = (id, name) => ({
  [`docs/stories/${id}.${name}.md`]: `# Story ${id}: Add\n\nStatus: ready-for-dev\n\nAs a clerk, I want it.\n\n## Acceptance Criteria\n\n- \`${name}()\` works.\n`,
});

describe.each(useStores())('on %s, behind a login', (_, emptyStore) => {
  const visit = async (store, path) => open((await startHost({ store })).login('owner', path));

  test('a failed epic says so, with which epic it is, what landed and was caught, and what to do next', async () => {
    const store = await emptyStore();
    const llm = planAgent(({ name, purpose, write }) => {
      if (name === 'bad' && /implement|fix/.test(purpose)) return write(filesFor(name, { body: '0' })) ?? {};
    });
    const dir = repository({ ...PROJECT, ...story('7.1', 'good'), ...story('7.2', 'bad') });
    const skip = ['design', 'test-spec', 'test-impl', 'test-quality', 'uat'];
    const run = await new EpicDelivery({ dir, store, llm, maxAttempts: 1, tooling: { retries: 0 } }).start({
      epic: '7',
      skip,
    });
    expect([run.status, run.output.status]).toEqual(['failed', 'failed']);

    const page = await visit(store, '/runs');
    expect(await page.locator('.row').innerText()).toMatch(/^Epic 7[\s\S]*failed$/);
    await page.getByRole('link', { name: 'Epic 7' }).click();
    expect([await outcome(page), await page.locator('h1').innerText()]).toEqual(['failed', 'Epic 7']);
    expect(await page.text()).toMatch(
      /"epic":"7".*"skipDone":true[\s\S]*Landed\s+1 of 2[\s\S]*New tests\s+1[\s\S]*Cost[\s\S]*7\.1[\s\S]*landed[\s\S]*7\.2[\s\S]*bad works[\s\S]*Timeline/,
    );
    expect(page.faults).toEqual([]);
  });

  test('a parallel delivery shows each item and what its agent is doing, and then what is proved', async () => {
    const store = await emptyStore();
    const goOn = deferred();
    const inner = planAgent();
    const llm = {
      async complete(request) {
        request.onActivity?.({ kind: 'tool', text: 'Reading src/old.js' });
        await goOn.promise;
        return inner.complete(request);
      },
    };
    const running = deliveryOf(projectWith(['a', 'b']), undefined, { store, llm }).start(
      { parallel: 2, skip: ['questions', 'hidden-tests', 'summary'] },
      { id: 'r' },
    );
    await until(() => store.get('journal/r/activity'));
    const page = await visit(store, '/runs/r');
    await expect
      .poll(() => page.locator('.doing').allInnerTexts(), { timeout: 60_000 })
      .toEqual(Array(2).fill('Reading src/old.js'));
    goOn.resolve();
    await running;
    await page.getByText('git push origin work').waitFor();
    expect(await page.text()).toMatch(/Landed\s+2 of 2[\s\S]*Criteria with a test\s+2 of 2/);
  });

  test('a run that waits says for what, and a sleeping one until when', async () => {
    const run = (ctx, until) =>
      until ? ctx.sleep('nap', new Date(until)) : ctx.approval('go', { summary: 'Release 2.0?', quorum: 2 });
    const { store, workflow, answer } = setUp(run, { store: await emptyStore() });
    await workflow.start(undefined, { id: 'asking' });
    await answer();
    await workflow.start('2099-01-01T00:00:00Z', { id: 'asleep' });
    expect(await (await visit(store, '/runs/asking')).text()).toMatch(
      /Release 2.0\?\s+1 of 2 have approved[\s\S]*countersign approve \w{12}/,
    );
    const asleep = await visit(store, '/runs/asleep');
    expect([await outcome(asleep), await asleep.text()]).toEqual(['sleeping', expect.stringContaining('2099-01-01')]);
  });

  test("a long timeline can be read to its start, with a step whose name ends in a bracket, and so can a task's log", async () => {
    const store = await emptyStore();
    const { workflow } = setUp(
      async (ctx) => {
        for (let n = 0; n < 320; n++) await ctx.step(`send (${n})`, () => n);
      },
      { store },
    );
    await workflow.start(undefined, { id: 'long' });
    const page = await visit(store, '/runs/long');
    const names = new Set();
    for (const earlier = page.getByRole('link', { name: 'Earlier' }); ; ) {
      for (const name of await page.locator('.timeline strong').allInnerTexts()) names.add(name);
      if ((await earlier.count()) === 0) break;
      await page.goto(new URL(await earlier.getAttribute('href'), page.url()).href);
    }
    expect([names.size, names.has('send (0)')]).toEqual([320, true]);

    const board = new TaskBoard({ store });
    const { id } = await board.create({ type: 'fix_bug', context: { error_message: 'It throws' } });
    for (let n = 0; n < 120; n++) await board.log(id, `Line ${n}.`);
    const task = await visit(store, `/tasks/${id}`);
    await task.getByRole('link', { name: /Show all/ }).click();
    await task.getByText('Line 0.').waitFor();
  });

  test('after Back, a filter matches its list', async () => {
    const store = await emptyStore();
    await new TaskBoard({ store }).create({ type: 'fix_bug', context: { error_message: 'It throws' } });
    const page = await visit(store, '/tasks');
    await page.getByLabel('Status').selectOption('failed');
    await page.getByRole('button', { name: 'Filter' }).click();
    await page.getByText('No tasks').waitFor();
    await page.goBack();
    await page.getByText('It throws').waitFor();
    expect(await page.getByLabel('Status').inputValue()).toBe('');
  });

  test('a click that spans a live refresh goes where it was aimed', async () => {
    const { store, workflow } = setUp(() => 1, { store: await emptyStore() });
    await workflow.start(undefined, { id: 'aimed' });
    const page = await visit(store, '/runs');
    await page.locator('a.title').hover();
    await page.mouse.down();
    await workflow.start();
    for (const _ of [1, 2]) await page.waitForResponse(/live=1/);
    await page.mouse.up();
    await page.waitForURL(/runs\/aimed/);
  });

  test('each mean in Insights says what it is a mean of', async () => {
    const store = await emptyStore();
    const run = (ctx, cost) =>
      ctx.produce('a.md', {
        author: new Agent({
          name: 'pm',
          llm: { complete: async () => ({ text: 'A', usage: { inputTokens: 1, outputTokens: 1, cost } }) },
        }),
        task: 'Write.',
      });
    const workflow = new Workflow({ name: 'w', store, memory: new WorkflowMemory({ store }), run });
    for (const cost of [1, 3]) await workflow.start(cost);
    expect(await (await visit(store, '/insights')).text()).toMatch(
      /Cost\s+\$2\.00\s+mean of the 2 of 2 runs that reported one/,
    );
  });
});

test('a run whose process was killed shows as stalled, and the CLI takes the short id that the list shows', async () => {
  const dir = tempDir({
    'countersign.config.mjs': `import { Workflow } from '${fixture('../../dist/index.js')}';
import { openSqliteStore } from '${fixture('../../dist/sqlite.js')}';
import { appendFileSync } from 'node:fs';
const store = await openSqliteStore('store.db');
const hang = () => process.env.HANG && new Promise(() => appendFileSync('log', 'began\\n') ?? setInterval(() => {}, 1000));
export default { store, workflows: [new Workflow({ name: 'slow', store, run: (ctx) => ctx.step('work', hang) })] };`,
  });
  const { child, done } = startNode([CLI, 'run', 'slow'], { cwd: dir, env: { HANG: '1' } });
  await until(() => linesOf(dir, 'log').length > 0);
  const store = await openStore(`${dir}/store.db`);
  const page = await open((await startHost({ store })).login('owner', '/runs'));
  expect(await page.locator('.row .badge').innerText()).toBe('running');
  child.kill('SIGKILL');
  await done;
  await page.locator('.row .badge', { hasText: 'stalled' }).waitFor();
  const id = await page.locator('.row code').innerText();
  await page.locator('a.title').click();
  expect(await page.text()).toContain(`countersign resume ${id}`);
  expect([id.length, (await cli(dir, ['resume', id])).code]).toEqual([8, 0]);
});
