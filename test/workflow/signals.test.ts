import { setTimeout as sleep } from 'node:timers/promises';
import { Runs } from 'countersign';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { contents, deferred, setUp } from '../support/workflows.js';

const schema = z.object({ paidAt: z.iso.date().transform((day) => new Date(day)) });
const paying = (options) => async (ctx) =>
  (await ctx.waitFor('payment', { schema, ...options })).paidAt.getUTCFullYear();
const PAID = { paidAt: '2030-01-01' };

test('a value wakes the run, from a process without its code', async () => {
  const { workflow, store } = setUp(paying());
  const { id, waiting } = await workflow.start();
  expect(waiting).toMatchObject([{ reason: 'signal', name: 'payment' }]);
  expect((await workflow.resumeReady()).runs).toEqual([]);
  expect(await new Runs(store).send(id, 'payment', PAID)).toBe(true);
  expect((await workflow.resumeReady()).runs).toMatchObject([{ output: 2030 }]);
  expect(await workflow.runs.send(id, 'payment', { paidAt: '2031-01-01' })).toBe(false);
  expect((await contents(store)).filter(({ key }) => key.startsWith('ready/'))).toEqual([]);
});

test('a value may come early and twice, and the first that fits counts', async () => {
  const logger = vi.fn();
  const { workflow } = setUp(paying(), { logger });
  const { id } = await workflow.create();
  const sent = [];
  for (const value of [{ paidAt: 1 }, PAID, PAID, { paidAt: '2031-01-01' }])
    sent.push(await workflow.runs.send(id, 'payment', value));
  expect(sent).toEqual([true, true, false, true]);
  expect((await workflow.resume(id)).output).toBe(2030);
  expect(logger.mock.calls).toMatchObject([
    [{ code: 'signal-refused', runId: id, message: expect.stringContaining('paidAt') }],
  ]);
});

test('a value that does not fit is reported once, and leaves the run asleep', async () => {
  const logger = vi.fn();
  const { workflow } = setUp(paying(), { logger });
  const { id } = await workflow.start();
  await workflow.runs.send(id, 'payment', 'yes');
  expect((await workflow.resumeReady()).runs).toMatchObject([{ status: 'suspended' }]);
  expect((await workflow.resumeReady()).runs).toEqual([]);
  await workflow.resume(id);
  expect(logger).toHaveBeenCalledTimes(1);
});

test('a value counts by when it was sent, and a retry waits afresh', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  try {
    const { workflow } = setUp(paying({ timeoutMs: 60_000 }));
    const [early, late] = [await workflow.start(), await workflow.start()];
    await workflow.runs.send(early.id, 'payment', PAID);
    vi.setSystemTime(Date.now() + 61_000);
    await workflow.runs.send(late.id, 'payment', PAID);
    await workflow.resumeReady();
    expect(await workflow.get(early.id)).toMatchObject({ output: 2030 });
    expect(await workflow.get(late.id)).toMatchObject({ error: { code: 'timeout' } });
    expect((await workflow.resume(late.id)).output).toBe(2030);
  } finally {
    vi.useRealTimers();
  }
});

test('bad sends are refused, and a cancelled run leaves nothing to wake', async () => {
  const { workflow, store } = setUp(paying(), { logger() {} });
  const { runs } = workflow;
  const { id } = await workflow.start();
  await expect(runs.send('other', 'payment')).rejects.toMatchObject({ code: 'not-found' });
  await expect(runs.send(id, 'payment', { at: new Date() })).rejects.toThrow('at .at');
  await expect(runs.send(id, 'payment', 'x'.repeat(1e6))).rejects.toMatchObject({ code: 'limit-exceeded' });
  for (let value = 0; value < 100; value++) await runs.send(id, 'payment', value);
  await expect(runs.send(id, 'payment', 100)).rejects.toMatchObject({ code: 'limit-exceeded' });
  await runs.cancel(id);
  expect(await store.list({ prefix: 'ready/', limit: 1 })).toEqual([]);
});

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

test.each(['completed', 'cancelled'])('watch gives each event once, and ends when the run is %s', async (status) => {
  const { workflow, store } = setUp(async (ctx) => {
    for (let index = 0; index < 300; index++) await ctx.step(`step ${index}`, () => index);
    await ctx.waitFor('go');
  });
  const { id } = await workflow.create();
  const runs = new Runs(store);
  const watched = collect(runs.watch(id));
  await workflow.resume(id);
  await sleep(30);
  await (status === 'cancelled' ? runs.cancel(id) : runs.send(id, 'go').then(() => workflow.resume(id)));
  const events = await runs.events(id);
  expect(events.at(-1).type).toBe(`run-${status}`);
  expect(await watched).toEqual(events);
  expect(await collect(runs.watch(id, { after: 77 }))).toEqual(events.slice(77));
  expect(await collect(runs.watch(id, { after: events.length }))).toEqual([]);
});

test('watch ends on its signal, and refuses an unknown run', async () => {
  const { workflow } = setUp(paying());
  const { id } = await workflow.start();
  expect((await collect(workflow.runs.watch(id, { signal: AbortSignal.timeout(200) }))).at(-1).type).toBe(
    'run-suspended',
  );
  await expect(collect(workflow.runs.watch('other'))).rejects.toMatchObject({ code: 'not-found' });
});

test('retry hands a failed run and one that is out of budget back to the worker', async () => {
  const work = vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue(1);
  const { workflow } = setUp(
    async (ctx) => (await ctx.step('a', work)) + (await ctx.step('b', () => 2, { calls: 1 })),
    { budget: { calls: 0 } },
  );
  const { id } = await workflow.start();
  expect((await workflow.resumeReady()).runs).toEqual([]);
  expect(await workflow.runs.retry(id)).toMatchObject({ status: 'pending' });
  expect((await workflow.resumeReady()).runs).toMatchObject([{ waiting: [{ reason: 'budget' }] }]);
  await workflow.runs.retry(id, { budget: { calls: 1 } });
  expect((await workflow.resumeReady()).runs).toMatchObject([{ output: 3 }]);
  expect((await workflow.runs.retry(id)).status).toBe('completed');
});

test('retry does not take a run from the process that has it', async () => {
  const [started, gate] = [deferred(), deferred()];
  const { workflow } = setUp((ctx) =>
    ctx.step('a', () => Promise.all([started.resolve(), gate.promise]).then(() => 1)),
  );
  const running = workflow.start(undefined, { id: 'r' });
  await started.promise;
  await expect(workflow.runs.retry('r')).rejects.toMatchObject({ code: 'busy' });
  gate.resolve();
  expect((await running).output).toBe(1);
});
