import { Agent, InMemoryStore, TaskBoard, Workflow, WorkflowMemory } from 'countersign';
import { expect, onTestFinished, test, vi } from 'vitest';
import { expectToFit, startHost, useBrowser } from '../support/dashboard.js';
import { failed, gate, passed, setUp } from '../support/workflows.js';

const open = useBrowser();
const visit = async (store, path, options = {}) => open((await startHost({ store, ...options })).login('owner', path));
const agent = new Agent({
  name: 'pm',
  llm: {
    complete: async () => ({ text: '# Plan\n\n## Goals\n\nA', usage: { inputTokens: 1, outputTokens: 1, cost: 1 } }),
  },
});

test('Waiting says what each run waits for and has a tab for it, and runs can be searched', async () => {
  const { store, workflow, answer } = setUp(async (ctx, { order }) => {
    if (order !== 'big') return ctx.approval('go', { summary: 'Go?' });
    for (const name of ['a.md', 'b.md']) await ctx.produce(name, { author: agent, task: 'Write.' });
  });
  await workflow.start({ order: 'big' }, { id: 'spent', budget: { calls: 1 } });
  for (let order = 0; order < 55; order++) await workflow.start({ order });
  const page = await visit(store, '/runs?status=suspended');
  const rows = () => page.locator('.row').allInnerTexts();
  expect((await rows())[0]).toContain('waits for a decision');
  await page.getByRole('link', { name: 'For a higher budget' }).click();
  await page.waitForURL(/for=budget/);
  expect(await rows()).toEqual([expect.stringMatching(/spent[\s\S]*waits for a higher budget[\s\S]*\$1\.00/)]);
  await expectToFit(page, 'waiting');
  await workflow.resume('spent', { budget: { calls: 2 } });
  await page.getByText('No runs').waitFor();

  await answer();
  await page.getByRole('link', { name: 'All', exact: true }).click();
  await page.getByRole('searchbox').fill('test big');
  await page.keyboard.press('Enter');
  await page.waitForURL(/q=test/);
  expect(await rows()).toEqual([expect.stringContaining('spent')]);
});

test('a page stays live while its text is selected, and says so when news would replace that text', async () => {
  const { store, workflow, answer } = setUp((ctx) => ctx.approval('go', { summary: 'Go?', quorum: 2 }));
  await workflow.start(undefined, { id: 'r' });
  const page = await visit(store, '/runs/r');
  await page.locator('.command').click();
  await answer();
  await page.getByText('1 of 2 have approved').waitFor();
  const selected = () => page.evaluate(() => String(getSelection()));
  expect(await selected()).toContain('countersign approve');
  await answer('approved', { reviewer: 'other' });
  await page.getByText('An update would').waitFor();
  expect(await selected()).toContain('countersign approve');
  await page.getByRole('button', { name: 'Show it' }).click();
  expect([await page.getByRole('status').innerText(), await page.locator('#held').isVisible()]).toEqual([
    'completed',
    false,
  ]);
});

test('a failed run is told to resume only where that can help', async () => {
  let isDown = true;
  const ways = {
    rejected: (ctx) => ctx.approval('go', { summary: 'Go?' }),
    exhausted: (ctx) =>
      ctx.produce('a.md', { author: () => 'A', gates: [gate('no', () => failed())], onExhausted: 'fail' }),
    down: (ctx) => ctx.step('send', () => (isDown ? Promise.reject(new Error('It is down.')) : 1)),
  };
  const { store, workflow, answer } = setUp((ctx, way) => ways[way](ctx));
  for (const id of Object.keys(ways)) await workflow.start(id, { id });
  await answer('rejected');
  isDown = false;
  const seen = {};
  for (const id of Object.keys(ways)) {
    const advice = await (await visit(store, `/runs/${id}`)).locator('#next').innerText();
    seen[id] = [/countersign resume|start a new one/.exec(advice)?.[0], (await workflow.resume(id)).status];
  }
  expect(seen).toEqual({
    rejected: ['start a new one', 'failed'],
    exhausted: ['start a new one', 'failed'],
    down: ['countersign resume', 'completed'],
  });
});

test('every task tree can be reached, each once', async () => {
  const store = new InMemoryStore();
  const board = new TaskBoard({ store });
  for (let n = 0; n < 35; n++) await board.create({ type: 'fix_bug', context: { error_message: `Fault ${n}` } });
  await board.create({ type: 'fix_bug', parentId: 1, context: { error_message: 'A newer one' } });
  const page = await visit(store, '/tasks');
  const seen = await page.locator('h2').allInnerTexts();
  await page.getByRole('link', { name: 'Older tasks' }).click();
  await page.waitForURL(/after/);
  seen.push(...(await page.locator('h2').allInnerTexts()));
  expect([seen.length, new Set(seen).size]).toEqual([35, 35]);
});

test('Insights puts each bar at its date, gives a currency, and says what each share is of', async () => {
  const store = new InMemoryStore();
  const run = (ctx, kind) =>
    kind &&
    ctx.produce('plan.md', {
      author: agent,
      task: 'Write.',
      gates: kind === 'gated' ? [gate('ok', () => passed)] : [],
    });
  const workflow = new Workflow({ name: 'w', store, memory: new WorkflowMemory({ store }), run });
  onTestFinished(() => void vi.useRealTimers());
  vi.useFakeTimers({ toFake: ['Date'] });
  for (const [day, kinds] of Object.entries({
    11: ['gated'],
    12: ['gated'],
    20: ['gated', 'gated', 'gated', '', ''],
  })) {
    vi.setSystemTime(`2030-01-${day}T12:00:00Z`);
    for (const kind of kinds) await workflow.start(kind);
  }
  vi.useRealTimers();
  const page = await visit(store, '/insights', { currency: 'EUR' });
  expect(await page.text()).toMatch(/100%\s+share of 3 documents[\s\S]*€1\.00\s+mean of the 3 of 5 runs/);
  expect(await page.text()).toMatch(/in 5 runs, or 100% of those of its type whose work was verified/);
  const bars = page.locator('figure').first().locator('rect');
  expect(await bars.evaluateAll((all) => all.map((bar) => Number(bar.getAttribute('x'))))).toEqual([0, 30, 270]);
  await expectToFit(page, 'insights');
});
