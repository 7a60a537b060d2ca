import { join } from 'node:path';
import { Agent, Approvals, CountersignError, InMemoryStore, LlmError } from 'countersign';
import { checkStore, ScriptedLlm } from 'countersign/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ROOT } from '../support/system.js';
import { setUp } from '../support/workflows.js';

const agentOf = () => {
  const complete = vi.fn(async () => ({ text: 'Yes.', usage: { inputTokens: 5, outputTokens: 1, cost: 1 } }));
  return { complete, agent: new Agent({ name: 'qa', llm: { complete } }) };
};

test.each([
  ['in a step', (ctx, ask) => ctx.step('a', () => ask().then(ask))],
  [
    'in a step that catches errors',
    (ctx, ask) =>
      ctx.step('a', () =>
        ask()
          .then(ask)
          .catch(() => 'No.'),
      ),
  ],
  ['in a step that reserved one', (ctx, ask) => ctx.step('a', () => ask().then(ask), { calls: 1 })],
  ['outside steps', (_, ask) => ask().then(ask)],
])('a model call with no scope counts against the budget: %s', async (_, flow) => {
  const { agent, complete } = agentOf();
  const { workflow } = setUp((ctx) => flow(ctx, () => agent.ask({ task: 'Answer.' })), { budget: { calls: 1 } });
  const { id, waiting, usage } = await workflow.start();
  expect([waiting, usage]).toMatchObject([[{ reason: 'budget' }], { calls: 1, inputTokens: 5, cost: 1 }]);
  expect(complete).toHaveBeenCalledTimes(1);
  expect(await workflow.resume(id, { budget: { calls: 3 } })).toMatchObject({
    output: 'Yes.',
    usage: { calls: 3, cost: 3 },
  });
});

test('the logger takes each warning with its code and its run, and a memory that throws fails nothing', async () => {
  const emitted = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => emitted.mockRestore());
  const fail = () => Promise.reject(new Error('Down'));
  const logger = { warn: vi.fn() };
  const memory = { advise: fail, recordRun: fail };
  const { workflow } = setUp((ctx) => ctx.produce('a.md', { author: () => 'A' }), { logger, memory, notify: fail });
  workflow.on('run-completed', fail);
  expect((await workflow.start(undefined, { id: 'r' })).status).toBe('completed');
  expect(logger.warn.mock.calls.map(([{ code, workflow, runId }]) => `${code} ${workflow} ${runId}`).sort()).toEqual([
    'listener-failed test r',
    'memory-failed test r',
    'memory-failed test r',
    'notification-failed test r',
  ]);
  expect(emitted).not.toHaveBeenCalled();
});

test("a step's retry and an agent's backoff obey fake timers", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const llm = new ScriptedLlm({ qa: [new LlmError('429', { kind: 'rate-limit', retryAfterMs: 50_000 }), 'Yes.'] });
  const flaky = vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue(1);
  const { workflow } = setUp(async (ctx) => [
    await ctx.step('a', flaky, { retries: 1, retryDelayMs: 59_000 }),
    await new Agent({ name: 'qa', llm }).ask({ task: 'Answer.', scope: ctx }),
  ]);
  const ended = vi.fn();
  workflow.start().then(ended);
  for (let turns = 0; ended.mock.calls.length === 0 && turns < 5000; turns++) await vi.advanceTimersByTimeAsync(60_000);
  expect(ended.mock.calls).toMatchObject([[{ output: [1, 'Yes.'] }]]);
});

test('errors are recognised across copies of the package', async () => {
  const other = await import(join(ROOT, 'dist/index.js'));
  expect(other.LlmError).not.toBe(LlmError);
  const error = new other.LlmError('Spent', { kind: 'quota' });
  class Own extends LlmError {}
  expect([LlmError, CountersignError, other.RejectedError, Own].map((type) => error instanceof type)).toEqual([
    true,
    true,
    false,
    false,
  ]);
  const { workflow } = setUp((ctx) => ctx.step('a', () => Promise.reject(error)));
  expect((await workflow.start()).waiting).toMatchObject([{ reason: 'quota' }]);
});

const changed = (change) => {
  const inner = new InMemoryStore();
  return {
    get: (key) => inner.get(key),
    list: (query) => inner.list(query),
    commit: (writes) => inner.commit(writes),
    ...change(inner),
  };
};

test('a decision and a signal ask for the disk, and no step does', async () => {
  const synced = [];
  const store = changed((inner) => ({
    commit: (writes) => inner.commit(writes).finally(() => synced.push(...writes.filter(({ sync }) => sync))),
  }));
  const { workflow, pending } = setUp(
    (ctx) => ctx.step('a', () => 1).then(() => ctx.approval('ok', { summary: 'Go?' })),
    { store },
  );
  const { id } = await workflow.start();
  await new Approvals(store).decide((await pending())[0].id, { decision: 'approved', reviewer: 'owner' });
  await workflow.runs.send(id, 'paid');
  await workflow.resume(id);
  expect(synced.map(({ key }) => key)).toEqual([
    expect.stringMatching(/^approval\//),
    expect.stringContaining('/signal/'),
  ]);
});

test.each([
  ['a page is as long', (inner) => ({ list: (query) => inner.list({ ...query, limit: Math.min(query.limit, 100) }) })],
  [
    'a commit of 2,000',
    (inner) => ({
      commit: (writes) => (writes.length > 100 ? Promise.reject(new Error('Too many')) : inner.commit(writes)),
    }),
  ],
  [
    'long keys',
    (inner) => ({
      commit: (writes) => inner.commit(writes.map((write) => ({ ...write, key: write.key.slice(0, 255) }))),
    }),
  ],
  [
    'each read sees',
    (inner, cache = new Map()) => ({
      get: async (key) => cache.get(key) ?? cache.set(key, await inner.get(key)).get(key),
    }),
  ],
])('checkStore catches a store that breaks "%s"', async (name, change) => {
  await expect(checkStore(changed(change))).rejects.toThrow(name);
});
