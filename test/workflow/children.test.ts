import { once } from 'node:events';
import { InMemoryStore, Workflow } from 'countersign';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { contents, deferred, setUp } from '../support/workflows.js';

function family(childRun, parentRun = (ctx, child) => ctx.invoke('part', child, 'x'), options = {}) {
  const store = new InMemoryStore();
  const child = new Workflow({ name: 'child', store, input: z.string(), run: childRun, ...options.child });
  const parent = setUp((ctx) => parentRun(ctx, child), { store, ...options.parent });
  const children = () => parent.workflow.runs.list({ workflow: 'child' });
  return { ...parent, child, children };
}
const asking = async (ctx, input) => `${input} by ${(await ctx.approval('ok', { summary: input })).reviewer}`;
const spending = (ctx, name) => ctx.step(name, ({ spend }) => spend({ inputTokens: 10, cost: 1 }), { calls: 1 });

test("a child has a run of its own, and its decision wakes the parent's worker", async () => {
  const notify = vi.fn();
  const { workflow, child, children, approvals, pending } = family(asking, undefined, { parent: { notify } });
  const { id, waiting } = await workflow.start(undefined, { metadata: { tenant: 'north' } });
  const [run] = await children();
  expect(run).toMatchObject({ status: 'suspended', parent: { id, path: 'part' }, metadata: { tenant: 'north' } });
  expect(waiting).toMatchObject([{ reason: 'approval', path: 'part/ok', runId: run.id }]);
  await expect(child.resume(run.id)).rejects.toThrow(`Resume the run "${id}"`);

  await approvals.decide((await pending())[0].id, { decision: 'approved', reviewer: 'owner' });
  expect((await child.resumeReady()).runs).toEqual([]);
  expect((await workflow.resumeReady()).runs).toMatchObject([{ output: 'x by owner' }]);
  expect(notify.mock.calls.map(([{ type, runId }]) => [type, runId])).toEqual([
    ['approval-requested', run.id],
    ['run-ended', id],
  ]);
});

test('of many children, only the one that can go on is replayed', async () => {
  const run = vi.fn(asking);
  const all = (ctx, child) => ctx.map('parts', ['a', 'b', 'c'], (item, scope) => scope.invoke('part', child, item));
  const { workflow, approvals, pending } = family(run, all);
  const { id } = await workflow.start();
  await approvals.decide((await pending())[1].id, { decision: 'approved', reviewer: 'owner' });
  expect((await workflow.resume(id)).waiting).toHaveLength(2);
  expect(run).toHaveBeenCalledTimes(4);
});

test("a child's calls count against its own budget and its parent's", async () => {
  const twice = (ctx) => spending(ctx, 'a').then(() => spending(ctx, 'b'));
  const both = (ctx, child) =>
    spending(ctx, 'own').then(() => ctx.invoke('part', child, 'x', { budget: { calls: 1 } }));
  const { workflow, children } = family(twice, both, { parent: { budget: { calls: 1 } } });
  const { id } = await workflow.start();
  expect((await children())[0].usage.calls).toBe(0);
  const { waiting, usage } = await workflow.resume(id, { budget: { calls: 9 } });
  expect([waiting, usage]).toMatchObject([[{ reason: 'budget', path: 'part/b' }], { calls: 2, cost: 2 }]);
  await workflow.runs.retry(waiting[0].runId, { budget: { calls: 2 } });
  expect((await workflow.resumeReady()).runs).toMatchObject([
    { status: 'completed', usage: { calls: 3, inputTokens: 30 } },
  ]);
  expect((await children())[0].usage.calls).toBe(2);
});

test('cancelling the parent stops a running child and a waiting one, and pruning takes them too', async () => {
  const started = deferred();
  const childRun = (ctx, input) =>
    input === 'asks'
      ? asking(ctx, input)
      : ctx.step('long', ({ signal }) =>
          Promise.all([started.resolve(), once(signal, 'abort')]).then(() => signal.throwIfAborted()),
        );
  const both = (ctx, child) => Promise.all(['asks', 'works'].map((name) => ctx.invoke(name, child, name)));
  const { workflow, children, pending, store } = family(childRun, both);
  const running = workflow.start(undefined, { id: 'r' });
  await started.promise;
  await workflow.runs.cancel('r');
  expect((await running).status).toBe('cancelled');
  expect(await children()).toMatchObject([{ status: 'cancelled' }, { status: 'cancelled' }]);
  expect(await pending()).toEqual([]);
  expect(await workflow.runs.prune({ before: new Date(Date.now() + 1000) })).toEqual(['r']);
  expect((await contents(store)).map(({ key }) => key)).toEqual(['format']);
});

test('a cancelled child throws in its parent', async () => {
  const { workflow, children } = family(asking, (ctx, child) =>
    ctx.invoke('part', child, 'x').catch(({ code }) => code),
  );
  await workflow.start();
  await workflow.runs.cancel((await children())[0].id);
  expect((await workflow.resumeReady()).runs).toMatchObject([{ output: 'cancelled' }]);
});

test('children fail with their parent, and a retry keeps what they had finished', async () => {
  const [first, flaky] = [vi.fn(() => 1), vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue(2)];
  const childRun = async (ctx, input) => {
    await ctx.step('first', first);
    return input === 'asks' ? asking(ctx, input) : ctx.waitFor('go').then(() => ctx.step('flaky', flaky));
  };
  const both = (ctx, child) => Promise.all(['asks', 'fails'].map((name) => ctx.invoke(name, child, name)));
  const { workflow, children, pending, approvals } = family(childRun, both);
  const { id, waiting } = await workflow.start();
  await workflow.runs.send(waiting.find(({ reason }) => reason === 'signal').runId, 'go');
  expect((await workflow.resume(id)).error.message).toBe('Down');
  expect([await children(), await pending()]).toMatchObject([[{ status: 'failed' }, { status: 'failed' }], []]);
  await workflow.resume(id);
  await approvals.decide((await pending())[0].id, { decision: 'approved', reviewer: 'owner' });
  expect((await workflow.resume(id)).output).toEqual(['asks by owner', 2]);
  expect(first).toHaveBeenCalledTimes(2);
});

test('other input to a child that was decided on is refused, and otherwise replaces it', async () => {
  let input = 'one';
  const { workflow, children, approvals, pending } = family(asking, (ctx, child) => ctx.invoke('part', child, input));
  const { id } = await workflow.start();
  input = 'two';
  await workflow.resume(id);
  expect((await children()).map(({ status }) => status).sort()).toEqual(['cancelled', 'suspended']);
  await approvals.decide((await pending())[0].id, { decision: 'approved', reviewer: 'owner' });
  input = 'three';
  await expect(workflow.resume(id)).rejects.toThrow('would discard work that was decided on');
});

test.each([
  ['bad input', (ctx, child) => ctx.invoke('part', child, 1), 'does not match its schema'],
  ['no workflow', (ctx) => ctx.invoke('part', 'child', 'x'), 'must be a Workflow'],
  ['another store', (ctx) => ctx.invoke('part', setUp(asking).workflow, 'x'), "one with this run's store"],
])('%s fails the parent', async (_, parentRun, message) => {
  expect((await family(asking, parentRun).workflow.start()).error.message).toContain(message);
});

test('a workflow that invokes itself without end is stopped', async () => {
  const { workflow } = setUp((ctx) => ctx.invoke('again', workflow));
  expect((await workflow.start()).error.code).toBe('limit-exceeded');
});

test('a retry that is interrupted as it begins does not take the old error for a new one', async () => {
  const stop = new AbortController();
  const flaky = vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue(1);
  const { workflow } = family((ctx) => {
    if (flaky.mock.calls.length > 0) stop.abort();
    return ctx.step('flaky', flaky);
  });
  const { id } = await workflow.start();
  await workflow.resume(id, { signal: stop.signal });
  expect((await workflow.resumeReady()).runs).toMatchObject([{ output: 1 }]);
});

test('resuming the parent gives a waiting child its new approvers', async () => {
  let approvers = ['leaver'];
  const { workflow, pending } = family((ctx) => ctx.approval('ok', { summary: 'Go?', approvers }));
  const { id } = await workflow.start();
  approvers = ['cfo'];
  await workflow.resume(id);
  expect(await pending()).toMatchObject([{ approvers: ['cfo'] }]);
});
