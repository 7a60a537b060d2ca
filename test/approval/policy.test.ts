import { setTimeout as sleep } from 'node:timers/promises';
import { HumanGate } from 'countersign';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { until } from '../support/system.js';
import { failed, setUp } from '../support/workflows.js';

const HOUR = 3_600_000;

/** One run that waits on a request with this policy. */
async function asking(policy, options = {}) {
  const parts = setUp((ctx) => ctx.approval('go', { summary: 'Go?', subject: 'text', ...policy }), options);
  const { id: runId } = await parts.workflow.start();
  const [{ id }] = await parts.pending();
  const decide = (reviewer, more = {}) => parts.approvals.decide(id, { decision: 'approved', reviewer, ...more });
  return { ...parts, id, runId, decide, resume: () => parts.workflow.resume(runId) };
}

function clock() {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
  return (ms) => vi.setSystemTime(Date.now() + ms);
}

test('only the named people and roles may decide, and a refusal changes nothing', async () => {
  const { decide, pending } = await asking({ approvers: ['owner'], roles: ['legal'] });
  const before = await pending();
  for (const decision of ['approved', 'rejected'])
    await expect(decide('intern', { decision, roles: ['sales'] })).rejects.toThrow(
      'intern may not decide this. It is for owner, or anyone with the role legal.',
    );
  expect(await pending()).toEqual(before);
  expect((await decide('counsel', { roles: ['legal'] })).status).toBe('decided');
});

test('a quorum counts different people, however they spell their name, and keeps all their conditions', async () => {
  const { decide, resume } = await asking({ quorum: 2 });
  await decide('Owner', { decision: 'approved_with_conditions', conditions: ['Not on Friday'] });
  for (const again of ['Owner', ' owner', 'OWNER\u200b'])
    await expect(decide(again)).rejects.toThrow('It needs 2 different people');
  expect((await resume()).status).toBe('suspended');
  await decide('lead');
  expect((await resume()).output).toMatchObject({
    decision: 'approved_with_conditions',
    conditions: ['Not on Friday'],
    votes: [{ reviewer: 'Owner' }, { reviewer: 'lead' }],
  });
});

test('of answers that come at once, a request is approved only by a whole quorum and no rejection', async () => {
  const answer = fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), fc.constantFrom('approved', 'approved', 'rejected'));
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 1, max: 3 }), fc.array(answer, { maxLength: 7 }), async (quorum, answers) => {
      const { decide, approvals, id } = await asking({ quorum });
      const results = await Promise.allSettled(answers.map(([name, decision]) => decide(name, { decision })));
      const taken = answers.filter((_, index) => results[index].status === 'fulfilled');
      const approvers = taken.flatMap(([name, decision]) => (decision === 'approved' ? name : []));
      const rejections = taken.length - approvers.length;
      expect([new Set(approvers).size, rejections <= 1, approvers.length + rejections <= quorum]).toEqual([
        approvers.length,
        true,
        true,
      ]);
      const expected = rejections > 0 ? 'rejected' : approvers.length === quorum ? 'approved' : undefined;
      expect((await approvals.get(id)).decision?.decision).toBe(expected);
    }),
  );
});

test.each([
  [{ approvers: ['a', 'A'], quorum: 2 }, 'needs 2 of its approvers'],
  [{ approvers: ['a'], exclude: ['a'] }, 'only these may approve: nobody'],
  [{ approvers: [] }, '`approvers` must be a list'],
  [{ roles: 'legal' }, '`roles` must be a list'],
  [{ quorum: 0 }, '`quorum` must be'],
  [{ onTimeout: 'approve' }, '`timeoutMs` must be given'],
  [{ timeoutMs: 5, onTimeout: 'yes' }, '`onTimeout` must be'],
  [{ timeoutMs: 5, onTimeout: { escalate: {} } }, '`onTimeout` must be'],
])('the policy %j is refused', (policy, message) => {
  expect(() => new HumanGate({ summary: 'Go?', ...policy })).toThrow(message);
});

test('a later gate, and a later approval, can exclude whoever approved earlier', async () => {
  const { workflow, answer } = setUp(async (ctx) => {
    const gates = ['first', 'second'].map(
      (name) => new HumanGate({ name, summary: name, excludeEarlierApprovers: true }),
    );
    await ctx.produce('a.md', { author: () => 'Text', gates });
    return ctx.approval('last', { summary: 'Last', excludeEarlierApprovers: true });
  });
  await workflow.start();
  await answer('approved', { reviewer: 'one' });
  await expect(answer('approved', { reviewer: 'One' })).rejects.toThrow('One is excluded');
  await answer('approved', { reviewer: 'two' });
  for (const reviewer of ['one', 'two']) await expect(answer('approved', { reviewer })).rejects.toThrow('is excluded');
  expect((await answer('approved', { reviewer: 'three' })).status).toBe('completed');
});

test("an escalation follows its own policy, or else the workflow's", async () => {
  const gates = [{ name: 'never', check: async () => failed() }];
  const { workflow, pending } = setUp(
    (ctx) =>
      Promise.all([
        ctx.produce('a', { author: () => 'A', gates, maxAttempts: 1 }),
        ctx.produce('b', { author: () => 'B', gates, maxAttempts: 1, escalation: { approvers: ['owner'] } }),
      ]),
    { escalation: { roles: ['lead'] } },
  );
  await workflow.start();
  const asked = (await pending()).map(({ subject, approvers, roles }) => [subject.name, approvers, roles]);
  expect(asked.sort()).toEqual([
    ['a', undefined, ['lead']],
    ['b', ['owner'], undefined],
  ]);
});

test('a deadline rejects by default, through a worker, and approves only when asked to', async () => {
  const { workflow } = setUp((ctx, onTimeout) => ctx.approval('go', { summary: 'Go?', timeoutMs: 30, onTimeout }));
  const [plain, lenient] = [await workflow.create(), await workflow.create('approve')];
  const stop = new AbortController();
  const working = workflow.work({ signal: stop.signal });
  await until(async () => (await workflow.runs.list()).every(({ status }) => /failed|completed/.test(status)));
  stop.abort();
  await working;
  expect((await workflow.get(plain.id)).error.message).toContain('Rejected by the deadline: Nobody had decided by');
  expect((await workflow.get(lenient.id)).output).toMatchObject({ decision: 'approved', timedOut: true });
});

test('a deadline holds although no worker has come to it', async () => {
  const pass = clock();
  const { decide, workflow, runId } = await asking({ timeoutMs: HOUR });
  pass(HOUR);
  await expect(decide('owner')).rejects.toMatchObject({ code: 'already-decided' });
  await workflow.resumeReady();
  expect((await workflow.get(runId)).status).toBe('failed');
});

test('one reminder comes, and then the request goes to others, whose time starts afresh', async () => {
  const pass = clock();
  const heard = [];
  const { decide, workflow, resume } = await asking(
    {
      approvers: ['a', 'b'],
      quorum: 2,
      remindAfterMs: HOUR,
      timeoutMs: 3 * HOUR,
      onTimeout: { escalate: { roles: ['director'], timeoutMs: HOUR } },
    },
    { notify: ({ type, request }) => heard.push([type, request?.approvers ?? request?.roles]) },
  );
  await decide('a');
  for (const ms of [HOUR / 2, HOUR, HOUR, 9 * HOUR]) {
    pass(ms);
    await workflow.resumeReady();
  }
  await expect(decide('b')).rejects.toThrow('It is for anyone with the role director');
  await decide('c', { roles: ['director'] });
  expect((await resume()).output).toEqual({
    decision: 'approved',
    reviewer: 'c',
    roles: ['director'],
    decidedAt: expect.any(String),
  });
  expect(heard).toEqual([
    ['approval-requested', ['a', 'b']],
    ['approval-reminded', ['a', 'b']],
    ['approval-escalated', ['director']],
    ['run-ended', undefined],
  ]);
});

test('a decision that races a deadline has one winner, and the run follows it', async () => {
  const pass = clock();
  const winners = new Set();
  for (let ticks = 0; ticks < 40; ticks++) {
    const { decide, resume, store } = await asking({ timeoutMs: HOUR });
    // The decision has read the request in time, and its commit is slow.
    const commit = store.commit.bind(store);
    store.commit = async (writes) => {
      store.commit = commit;
      pass(HOUR);
      const resuming = resume();
      await (ticks % 2 ? sleep(ticks) : undefined);
      return commit(writes).finally(() => resuming);
    };
    const isTaken = await decide('owner').then(Boolean, (error) => expect(error.code).toBe('already-decided') && false);
    expect((await resume()).status).toBe(isTaken ? 'completed' : 'failed');
    winners.add(isTaken);
  }
  expect(winners.size).toBe(2);
});
