import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, QualityGate } from 'countersign';
import { expect, onTestFinished, test, vi } from 'vitest';
import { contents, gate, setUp } from '../support/workflows.js';

const ask = (ctx, name) => ctx.approval(name, { summary: name }).then(() => name);
const paths = async (pending) => (await pending()).map(({ path }) => path).sort();
async function decide({ approvals, pending }, ...names) {
  for (const name of names) {
    const { id } = (await pending()).find(({ path }) => path === name);
    await approvals.decide(id, { decision: 'approved', reviewer: 'owner' });
  }
}
function quietWarnings() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return warn;
}

test.each([
  ['first', 'second'],
  ['second', 'first'],
])('of two decisions before one resume, the earlier wins the race, then and on replay (%s)', async (...order) => {
  const winners = [];
  const run = setUp(async (ctx) => {
    winners.push(await Promise.any([ask(ctx, 'first'), ask(ctx, 'second')]));
    await ask(ctx, 'last');
  });
  const { id } = await run.workflow.start();
  await decide(run, ...order);
  await run.workflow.resume(id);
  await run.answer();
  expect(winners).toEqual([order[0], order[0]]);
});

test.each([
  [
    'an agent',
    () =>
      new Agent({ name: 'pm', llm: { complete: () => sleep(30, { text: 'Hi' }, { ref: false }) } }).ask({
        task: 'Greet.',
      }),
  ],
  ['a gate', () => QualityGate.preset('prd').check({ name: 'prd.md', content: '# Plan' })],
])('a branch that awaits %s outside a step is waited for, and keeps its request', async (_, outside) => {
  const run = setUp((ctx) => Promise.all([ask(ctx, 'a'), outside().then(() => ask(ctx, 'b'))]));
  const { id } = await run.workflow.start();
  expect(await paths(run.pending)).toEqual(['a', 'b']);
  await run.workflow.resume(id);
  expect(await paths(run.pending)).toEqual(['a', 'b']);
  await decide(run, 'b', 'a');
  expect((await run.workflow.resume(id)).output).toEqual(['a', 'b']);
});

test('work outside a step that outlives its run gets an error, and is done at the next resume', async () => {
  const warn = quietWarnings();
  const bell = new EventEmitter();
  const branches = [];
  const run = setUp((ctx) => {
    branches.push(once(bell, 'ring').then(() => ctx.step('late', () => 'done')));
    return Promise.all([ask(ctx, 'a'), branches.at(-1)]);
  });
  const { id, status } = await run.workflow.start();
  bell.emit('ring');
  await expect(branches[0]).rejects.toMatchObject({ code: 'invalid-step' });
  expect([status, warn.mock.calls[0][0]]).toEqual(['suspended', expect.stringMatching(/came to "late".*inside steps/)]);
  await decide(run, 'a');
  const resuming = run.workflow.resume(id);
  await vi.waitUntil(() => bell.listenerCount('ring') > 0);
  bell.emit('ring');
  expect((await resuming).output).toEqual(['a', 'done']);
});

test('a step may fail long before it is awaited', async () => {
  const run = setUp(async (ctx) => {
    const building = ctx.step('build', () => Promise.reject(new Error('Broken')));
    await ask(ctx, 'go');
    return building;
  });
  expect((await run.workflow.start()).status).toBe('suspended');
  expect((await run.answer()).error.message).toBe('Broken');
});

test('a deadline that was met does nothing, however late the run is resumed', async () => {
  vi.useFakeTimers({ toFake: ['Date'], now: 0 });
  onTestFinished(() => vi.useRealTimers());
  const escalate = vi.fn();
  const run = setUp(async (ctx) => {
    await ctx.checkpoint('k', (k) =>
      Promise.race([ask(k, 'a'), k.sleep('day', 864e5).then(() => k.step('late', escalate))]),
    );
    await ask(ctx, 'last');
  });
  const { id } = await run.workflow.start();
  await decide(run, 'k/a');
  vi.setSystemTime(2 * 864e5);
  expect([(await run.workflow.resume(id)).waiting, escalate.mock.calls]).toMatchObject([[{ path: 'last' }], []]);
});

test('a timeout that is written by hand does not win against a step that has finished', async () => {
  const run = setUp(async (ctx) => {
    const result = await Promise.race([ctx.step('quick', () => 'step'), sleep(60_000, 'timeout', { ref: false })]);
    return [result, await ask(ctx, 'ok')];
  });
  await run.workflow.start();
  expect((await run.answer()).output).toEqual(['step', 'ok']);
});

test('what a checkpoint leaves waiting is withdrawn, however deep, and one that threw is entered again', async () => {
  const run = setUp(async (ctx) => {
    await ctx.checkpoint('broken', () => Promise.reject(new Error('No'))).catch(() => {});
    await ctx.checkpoint('either', (scope) =>
      Promise.any([ask(scope, 'a'), scope.checkpoint('inner', (inner) => ask(inner, 'b')), scope.sleep('day', 864e5)]),
    );
    return ask(ctx, 'last');
  });
  const { id } = await run.workflow.start();
  await decide(run, 'either/a');
  expect((await run.workflow.resume(id)).waiting).toMatchObject([{ path: 'last' }]);
  expect((await run.answer()).output).toBe('last');
});

test.each([
  ['names are unique', (ctx) => ctx.step('a', () => 1).then(() => ctx.step('a', () => 1))],
  ['steps cannot hold steps', (ctx) => ctx.step('a', () => ctx.step('b', () => 1).catch(() => 1))],
  ['a checkpoint asks through', (ctx) => ctx.checkpoint('k', () => ask(ctx, 'a'))],
  ['results are JSON', (ctx) => ctx.step('a', () => new Date())],
])('the rule that %s fails the run, whatever is caught', async (rule, breaking) => {
  const { error } = await setUp((ctx) => breaking(ctx).catch(() => 'swallowed')).workflow.start();
  expect(error).toMatchObject({ code: 'invalid-step', message: expect.stringMatching(`"a".*The rule: ${rule}`) });
});

function outage() {
  const world = { isDown: true, log: [] };
  const step = (ctx, name, fails = false) =>
    ctx.step(name, () => {
      world.log.push(name);
      if (fails && world.isDown) throw new Error('Down');
      return name;
    });
  async function failThenResume(run) {
    const { workflow } = setUp(run);
    const { id, status } = await workflow.start();
    Object.assign(world, { isDown: false, log: [] });
    return [status, (await workflow.resume(id)).status, world.log];
  }
  return { step, failThenResume };
}

test.each([
  [false, ['deploy', 'unlock']],
  [true, ['unlock', 'deploy', 'unlock']],
])('one resume retries a step and then its cleanup (which failed too: %s)', async (cleanupFails, expected) => {
  const { step, failThenResume } = outage();
  const outcome = await failThenResume(async (ctx) => {
    await step(ctx, 'lock');
    await step(ctx, 'deploy', true).finally(() => step(ctx, 'unlock', cleanupFails));
  });
  expect(outcome).toEqual(['failed', 'completed', expected]);
});

test('one resume retries each item that an outage failed, once', async () => {
  const { step, failThenResume } = outage();
  const items = Array.from({ length: 50 }, (_, index) => `call ${index}`);
  const outcome = await failThenResume((ctx) => ctx.map('all', items, (name, scope) => step(scope, name, true)));
  expect(outcome).toEqual(['failed', 'completed', items]);
});

test('work that went on after errors which were gathered is no cleanup', async () => {
  const { step, failThenResume } = outage();
  const outcome = await failThenResume(async (ctx) => {
    const errors = [];
    for (const name of ['a', 'b', 'c']) await step(ctx, name, name === 'a').catch((error) => errors.push(error));
    if (errors.length > 0) throw new AggregateError(errors, 'Some failed');
  });
  expect(outcome).toEqual(['failed', 'completed', ['a']]);
});

test('retryCaught on a run that waits keeps its request and what has finished since', async () => {
  const enrich = vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue('rich');
  const later = vi.fn();
  const run = setUp(async (ctx) => {
    const data = await ctx.step('enrich', enrich).catch(() => 'plain');
    await ctx.step('later', later);
    return [data, await ask(ctx, 'ok')];
  });
  await run.workflow.resume((await run.workflow.start()).id, { retryCaught: true });
  expect([(await run.answer()).output, later.mock.calls.length]).toEqual([['rich', 'ok'], 1]);
});

test('an abort returns although the client ignores it', async () => {
  const stop = new AbortController();
  const author = new Agent({ name: 'pm', llm: { complete: () => new Promise(() => stop.abort()) } });
  const { workflow } = setUp((ctx) => ctx.produce('a.md', { author, task: 'Write.' }));
  expect((await workflow.start(undefined, { signal: stop.signal })).waiting).toMatchObject([{ reason: 'interrupted' }]);
});

test('a listener changes no result, silences no other, and may reject', async () => {
  const warn = quietWarnings();
  const { workflow } = setUp((ctx) => ctx.step('login', () => ({ token: 'abc' })));
  const [heard, removed] = [vi.fn(), vi.fn()];
  workflow.on('step-completed', async ({ result }) => Promise.reject(new Error(String(delete result.token))));
  workflow.on('step-completed', () => JSON.parse('{')).once('step-completed', heard);
  workflow.on('event', removed).off('event', removed);
  for (const _ of [1, 2]) expect((await workflow.start()).output).toEqual({ token: 'abc' });
  expect([heard.mock.calls, removed.mock.calls, warn.mock.calls.length]).toMatchObject([
    [[{ result: { token: 'abc' } }]],
    [],
    4,
  ]);
});

test('a poll writes nothing to a run whose gates have changed, and resumes it once they are back', async () => {
  let names = ['a'];
  const run = setUp(async (ctx) => {
    await ctx.produce('a.md', { author: () => 'text', gates: names.map((name) => gate(name)) });
    return ask(ctx, 'ok');
  });
  await run.workflow.start();
  names = ['b'];
  await decide(run, 'ok');
  await run.workflow.resumeReady();
  const before = await contents(run.store);
  expect((await run.workflow.resumeReady()).errors).toMatchObject([{ error: { code: 'workflow-changed' } }]);
  expect(await contents(run.store)).toEqual(before);
  names = ['a'];
  expect((await run.workflow.resumeReady()).runs).toMatchObject([{ output: 'ok' }]);
});

test('approvals that are decided one at a time take space in proportion to their number', async () => {
  async function bytesFor(count) {
    const run = setUp((ctx) => ctx.map('items', [...Array(count).keys()], (_, scope) => ask(scope, 'ok')));
    const { id, waiting } = await run.workflow.start();
    for (const { approvalId } of waiting) {
      await run.approvals.decide(approvalId, { decision: 'approved', reviewer: 'owner' });
      await run.workflow.resume(id);
    }
    const suspensions = (await run.workflow.runs.events(id)).filter(({ type }) => type === 'run-suspended');
    expect(suspensions.map((event) => event.waiting)).toEqual(waiting.map((_, index) => waiting.slice(index)));
    return (await contents(run.store)).reduce((sum, { value }) => sum + value.length, 0);
  }
  expect((await bytesFor(150)) / (await bytesFor(15))).toBeLessThan(15);
});

test("listing one run's requests reads no other", async () => {
  const { workflow, approvals, store } = setUp((ctx) => ask(ctx, 'ok'));
  for (const id of ['a', 'a/b', 'b']) await workflow.start(undefined, { id });
  const get = vi.spyOn(store, 'get');
  expect([await approvals.list({ runId: 'a' }), get.mock.calls.length]).toMatchObject([[{ runId: 'a' }], 1]);
});
