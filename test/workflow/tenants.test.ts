import { Approvals, InMemoryStore, prefixStore, Runs, Workflow } from 'countersign';
import { checkStore } from 'countersign/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../support/system.js';
import { setUp } from '../support/workflows.js';

test('a prefixed store conforms, also inside another', async () => {
  await checkStore(prefixStore(prefixStore(new InMemoryStore(), 'a/b'), 'é'));
  expect(() => prefixStore(new InMemoryStore(), undefined)).toThrow('`prefix` must be');
});

test('no prefix reaches the records of another, or those of the store itself', () =>
  fc.assert(
    fc.asyncProperty(
      fc.uniqueArray(fc.string({ unit: fc.constantFrom('a', '/', '%2F', 'run', '..'), minLength: 1, maxLength: 3 }), {
        minLength: 2,
      }),
      async (prefixes) => {
        const store = new InMemoryStore();
        for (const prefix of prefixes)
          await setUp(() => {}, { store: prefixStore(store, prefix) }).workflow.create(prefix, { id: 'r' });
        for (const prefix of prefixes)
          expect(await new Runs(prefixStore(store, prefix)).list()).toMatchObject([{ input: prefix }]);
        expect(await new Runs(store).list()).toEqual([]);
      },
    ),
    { numRuns: 25 },
  ));

function working(workflow, options) {
  const stop = new AbortController();
  const done = workflow.work({ ...options, signal: stop.signal });
  onTestFinished(() => Promise.all([stop.abort(), done]));
}

test('one worker serves tenants that it has never heard of, and reads nothing of an idle one', async () => {
  const [inner, notify, read] = [new InMemoryStore(), vi.fn(), []];
  const store = {
    get: (key) => read.push(key) && inner.get(key),
    list: (query) => read.push(query.prefix) && inner.list(query),
    commit: (writes) => inner.commit(writes),
  };
  const on = (own) =>
    new Workflow({
      name: 'review',
      store: own,
      notify,
      async run(ctx) {
        await ctx.approval('ok', { summary: 'Accept?' });
        await ctx.sleep('pause', 30);
        return ctx.metadata.tenant;
      },
    });
  const of = (tenant) => on(prefixStore(store, tenant));
  for (const tenant of ['idle', 'north', 'south']) await of(tenant).start(undefined, { id: 'r', metadata: { tenant } });
  read.length = 0;
  working(on(store), {
    tenants: (prefix) => (prefix === 'south' ? Promise.reject(new Error('Gone')) : of(prefix)),
    onError() {},
  });
  for (const tenant of ['south', 'north']) {
    const approvals = new Approvals(prefixStore(store, tenant));
    await approvals.decide((await approvals.list())[0].id, { decision: 'approved', reviewer: 'owner' });
  }
  await until(() => notify.mock.calls.some(([{ type }]) => type === 'run-ended'));
  expect(notify.mock.lastCall[0]).toMatchObject({ runId: 'r', metadata: { tenant: 'north' } });
  expect((await of('north').get('r')).output).toBe('north');
  expect(read.filter((key) => key.includes('idle'))).toEqual([]);
});

test("one tenant's backlog does not starve another", async () => {
  const [store, order] = [new InMemoryStore(), []];
  const [busy, quiet] = ['busy', 'quiet'].map(
    (tenant) => setUp(async () => order.push(tenant), { store: prefixStore(store, tenant) }).workflow,
  );
  for (let count = 0; count < 100; count++) await busy.create();
  await quiet.create();
  working(busy, { workflows: [quiet], concurrency: 1 });
  await until(() => order.length === 101);
  expect(order.indexOf('quiet')).toBeLessThan(20);
});

test('runs, requests and memory queries go by metadata, and a missing value matches nothing', async () => {
  const memory = {
    advise: vi.fn(async () => ({ author: [], reviewers: [], patterns: [] })),
    recordRun: async () => {},
  };
  const { workflow, approvals } = setUp(
    async (ctx) =>
      ctx.approval('ok', { summary: 'Accept?', subject: await ctx.produce('a.md', { author: () => 'A' }) }),
    { memory },
  );
  const tenants = { a: 'north', b: 'south', c: 'north' };
  for (const [id, tenant] of Object.entries(tenants)) await workflow.start(undefined, { id, metadata: { tenant, id } });
  await workflow.cancel('c');
  const ids = async (filter) => (await workflow.runs.list(filter)).map(({ id }) => id).sort();
  expect(await ids({ metadata: { tenant: 'north' } })).toEqual(['a', 'c']);
  expect(await ids({ metadata: { tenant: 'north' }, status: 'suspended' })).toEqual(['a']);
  expect(await ids({ metadata: { tenant: 'north', id: 'b' } })).toEqual([]);
  expect(await approvals.list({ metadata: { tenant: 'south' } })).toMatchObject([{ runId: 'b' }]);
  expect(memory.advise.mock.calls[1][0].metadata).toEqual({ tenant: 'south', id: 'b' });
  await expect(ids({ metadata: { tenant: undefined } })).rejects.toThrow('`metadata.tenant` must be a string');
  await expect(approvals.list({ runId: '' })).rejects.toThrow('`runId` must be');
});

test('a worker on a prefix finds the tenants inside it', async () => {
  const live = prefixStore(new InMemoryStore(), 'live');
  const on = (store) => setUp(async () => 'done', { store }).workflow;
  const north = on(prefixStore(live, 'north'));
  const { id } = await north.create();
  working(on(live), { tenants: (prefix) => on(prefixStore(live, prefix)) });
  expect(await until(async () => (await north.get(id)).output)).toBe('done');
});
