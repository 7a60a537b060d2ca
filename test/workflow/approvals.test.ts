import { setTimeout as sleep } from 'node:timers/promises';
import { RejectedError } from 'countersign';
import { expect, test, vi } from 'vitest';
import { deferred, gate, setUp } from '../support/workflows.js';

const ask = (ctx, name = 'sign-off', subject = 'text') => ctx.approval(name, { summary: `Approve ${name}`, subject });

test('a run suspends, and goes on with the decision and its conditions', async () => {
  const { workflow, pending, answer } = setUp((ctx) => ask(ctx));
  const run = await workflow.start();
  const [request] = await pending();
  expect(run.waiting).toEqual([
    { reason: 'approval', path: 'sign-off', message: 'Approve sign-off', approvalId: request.id },
  ]);
  expect(request).toMatchObject({ runId: run.id, subject: 'text', kind: 'sign-off' });
  expect((await workflow.resume(run.id)).status).toBe('suspended');
  expect(await pending()).toEqual([request]);

  const { output } = await answer('approved_with_conditions', { conditions: ['Two files'], notes: 'Fine' });
  expect(output).toEqual({
    decision: 'approved_with_conditions',
    reviewer: 'owner',
    notes: 'Fine',
    conditions: ['Two files'],
    decidedAt: expect.any(String),
  });
});

test('a rejection throws, and resuming does not undo it', async () => {
  const seen = [];
  const { workflow, answer } = setUp((ctx) => ask(ctx).catch((error) => Promise.reject(seen.push(error) && error)));
  const { id } = await workflow.start();
  expect((await answer('rejected', { notes: 'Too big' })).error.message).toContain('Rejected by owner: Too big');
  expect((await workflow.resume(id)).status).toBe('failed');
  expect(seen[1]).toBeInstanceOf(RejectedError);
});

test('try, catch and finally cannot see a suspension', async () => {
  const reached = vi.fn();
  const { workflow } = setUp(async (ctx) => {
    try {
      await ask(ctx);
    } catch {
      reached();
    } finally {
      reached();
    }
  });
  expect((await workflow.start()).status).toBe('suspended');
  expect(reached).not.toHaveBeenCalled();
});

test('of many people who decide at once, exactly one wins', async () => {
  const { workflow, approvals, pending } = setUp((ctx) => ask(ctx));
  const { id } = await workflow.start();
  const [request] = await pending();
  const results = await Promise.allSettled(
    ['a', 'b', 'c'].map((reviewer) => approvals.decide(request.id, { decision: 'approved', reviewer })),
  );
  const winners = results.filter(({ value }) => value);
  expect(winners).toHaveLength(1);
  expect(results.filter(({ reason }) => reason?.code === 'already-decided')).toHaveLength(2);
  expect((await workflow.resume(id)).output).toEqual(winners[0].value.decision);
});

test.each(['before', 'after'])(
  'a decision does not carry over to content that changed %s it was made',
  async (when) => {
    let subject = 'shown';
    const { workflow, approvals, pending } = setUp((ctx) => ask(ctx, 'sign-off', subject));
    const { id } = await workflow.start();
    const [first] = await pending();
    const decide = () => approvals.decide(first.id, { decision: 'approved', reviewer: 'owner' });
    if (when === 'after') await decide();
    subject = 'changed';
    if (when === 'after') await expect(workflow.resume(id)).rejects.toThrow('"sign-off" was answered');
    expect((await workflow.resume(id, { acceptChanges: when === 'after' })).status).toBe('suspended');
    expect(await pending()).toMatchObject([{ subject: 'changed' }]);
    if (when === 'before') await expect(decide()).rejects.toThrow('was withdrawn');
    expect((await workflow.resumeReady()).runs).toEqual([]);
  },
);

test('with one of two parallel approvals answered, the run stays suspended and keeps what finished', async () => {
  const slow = vi.fn(() => sleep(10, 'slow'));
  const after = vi.fn(() => 'after');
  const { workflow, pending, answer } = setUp((ctx) =>
    Promise.all([
      ask(ctx, 'a').then(() => ctx.step('after a', after)),
      ask(ctx, 'b').then(() => ctx.step('after b', after)),
      ctx.step('slow', slow),
    ]),
  );
  await workflow.start();
  expect(await answer()).toMatchObject({ status: 'suspended', waiting: [{ reason: 'approval' }] });
  expect([(await pending()).length, after.mock.calls.length]).toEqual([1, 1]);
  expect((await answer()).output).toEqual(['after', 'after', 'slow']);
  expect([slow.mock.calls.length, after.mock.calls.length]).toEqual([1, 2]);
});

test('a failure withdraws what is pending, and resuming asks again', async () => {
  const asked = deferred();
  const work = vi.fn().mockImplementationOnce(() => asked.promise.then(() => Promise.reject(new Error('Once'))));
  const { workflow, approvals, pending } = setUp((ctx) => Promise.all([ask(ctx), ctx.step('work', work)]));
  workflow.on('approval-requested', asked.resolve);
  const { id, status } = await workflow.start();
  expect([status, await pending()]).toEqual(['failed', []]);
  expect(await approvals.list()).toMatchObject([{ status: 'withdrawn' }]);
  await workflow.resume(id);
  expect(await approvals.list()).toMatchObject([{ status: 'pending' }]);
});

test('a decision that arrives while the run is still busy is not lost', async () => {
  const decided = deferred();
  const { workflow, approvals } = setUp((ctx) =>
    Promise.all([ask(ctx), ctx.step('busy', () => decided.promise.then(() => 1))]),
  );
  workflow.on('approval-requested', ({ approvalId }) => {
    void sleep(5)
      .then(() => approvals.decide(approvalId, { decision: 'approved', reviewer: 'owner' }))
      .then(decided.resolve);
  });
  expect((await workflow.start()).status).toBe('completed');
});

test('a decision that races with the suspension itself is not lost', async () => {
  const { workflow, approvals, store, pending } = setUp((ctx) => ask(ctx));
  const commit = store.commit.bind(store);
  vi.spyOn(store, 'commit').mockImplementation(async (writes) => {
    const [request] = JSON.stringify(writes).includes('run-suspended') ? await pending() : [];
    if (request) await approvals.decide(request.id, { decision: 'approved', reviewer: 'owner' });
    return commit(writes);
  });
  expect((await workflow.start()).status).toBe('completed');
});

test.each([
  [{ decision: 'approve' }, '`decision` must be one of approved, approved_with_conditions, rejected'],
  [{ decision: 'revise', notes: 'x' }, '`decision` must be one of'],
  [{ decision: 'approved_with_conditions' }, 'needs `conditions`'],
  [{ decision: 'approved', conditions: ['x'] }, 'no other decision takes them'],
  [{ decision: 'approved', reviewer: ' ' }, '`reviewer` must be a non-empty string'],
])('a bad answer leaves the request pending: %j', async (answer, message) => {
  const { workflow, approvals, pending } = setUp((ctx) => ask(ctx));
  await workflow.start();
  await expect(approvals.decide((await pending())[0].id, { reviewer: 'owner', ...answer })).rejects.toThrow(message);
  expect(await pending()).toHaveLength(1);
});

const produceWith = (ctx, ...names) =>
  ctx.produce('prd.md', { author: () => 'text', gates: names.map((name) => gate(name)) });
const publish = vi.fn();
const flow = (gates, approval) => async (ctx) => {
  try {
    await produceWith(ctx, ...gates);
    if (approval) await ask(ctx, approval);
  } catch {}
  await ctx.step('publish', publish);
};

test.each([
  [
    'a gate is renamed',
    flow(['lint', 'board'], 'sign-off'),
    'The gates of "prd.md" were ["lint","panel"], and are now ["lint","board"]',
  ],
  ['a gate is removed', flow(['lint'], 'sign-off'), 'and are now ["lint"]'],
  ['all gates are removed', flow([], 'sign-off'), 'and are now []'],
  [
    'the approval is renamed',
    flow(['lint', 'panel'], 'ok'),
    'waiting for a decision at "sign-off", or was rejected there, and the code now comes to "ok"',
  ],
  ['the approval is removed', flow(['lint', 'panel']), 'the code now comes to "publish" without asking for it'],
  ['the rest is removed', (ctx) => produceWith(ctx, 'lint', 'panel'), 'ends without asking for it'],
])('when %s while the run waits, resume says so and does nothing', async (_, changed, message) => {
  publish.mockClear();
  const { workflow, store, pending, answer } = setUp(flow(['lint', 'panel'], 'sign-off'));
  const run = await workflow.start();
  await expect(setUp(changed, { store }).workflow.resume(run.id)).rejects.toThrow(message);
  expect(publish).not.toHaveBeenCalled();
  expect(await workflow.runs.get(run.id)).toMatchObject({
    status: 'suspended',
    waiting: [{ reason: 'refused', message: expect.stringContaining(message) }, ...run.waiting],
  });
  expect(await pending()).toHaveLength(1);
  expect((await answer()).status).toBe('completed');
});

test('a change that is meant can be accepted', async () => {
  const { workflow, store, pending } = setUp(flow(['lint'], 'sign-off'));
  const { id } = await workflow.start();
  const changed = setUp(flow(['spelling'], 'ok'), { store }).workflow;
  expect((await changed.resume(id, { acceptChanges: true })).status).toBe('suspended');
  expect(await pending()).toMatchObject([{ path: 'ok' }]);
  expect((await changed.resume(id)).status).toBe('suspended');
});
