import { Agent, ConsensusPolicy, HumanGate, InMemoryStore, QualityGate, ReviewPanel, Workflow } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { until } from '../support/system.js';
import { contents, failed, passed, setUp } from '../support/workflows.js';

const refused = (text) => ({ code: 'workflow-changed', message: expect.stringContaining(text) });
const decide = async ({ approvals, pending }, answer = {}) =>
  approvals.decide((await pending())[0].id, { decision: 'approved', reviewer: 'owner', ...answer });

/** Writes, has it approved, publishes, and waits to be told that it is over. */
function publishing(task, more = {}) {
  return async (ctx) => {
    const rfc = await ctx.produce('rfc.md', { author: ({ task }) => `Text for: ${task}`, task, ...more });
    await ctx.approval('sign-off', { summary: 'Accept?', subject: rfc });
    const published = await ctx.step('publish', () => rfc.content);
    await ctx.waitFor('over');
    return [published, rfc.content];
  };
}

test.each(['taken in', 'only recorded'])('a reworded task keeps work whose approval is %s', async (stage) => {
  const old = setUp(publishing('teh task'));
  const { id } = await old.workflow.start();
  await (stage === 'taken in' ? old.answer() : decide(old));
  await old.workflow.runs.send(id, 'over');
  const { output } = await setUp(publishing('the task'), { store: old.store }).workflow.resume(id);
  expect(output).toEqual(['Text for: teh task', 'Text for: teh task']);
});

test('a reworded task has work done again that nobody has decided on', async () => {
  const old = setUp(publishing('teh task'));
  const { id } = await old.workflow.start();
  await setUp(publishing('the task'), { store: old.store }).workflow.resume(id);
  expect(await old.pending()).toMatchObject([{ subject: { content: 'Text for: the task' } }]);
});

test('other input to decided work is refused, shows in the run, and passes with the old code', async () => {
  const notify = vi.fn();
  const inputs = (content) => ({ inputs: [{ name: 'brief', content }] });
  const old = setUp(publishing('task', inputs('one')));
  const { id } = await old.workflow.start();
  await old.answer();
  const { workflow } = setUp(publishing('task', inputs('two')), { store: old.store, notify });
  await expect(workflow.resume(id)).rejects.toMatchObject(refused('would discard work that was decided on'));
  expect((await workflow.get(id)).waiting).toMatchObject([{ reason: 'refused' }, { reason: 'signal' }]);
  expect(notify.mock.calls).toMatchObject([[{ type: 'run-stalled' }, {}]]);

  const before = await contents(old.store);
  expect((await workflow.resumeReady()).errors).toMatchObject([{ id, error: { code: 'workflow-changed' } }]);
  expect(await contents(old.store)).toEqual(before);
  expect((await old.workflow.resumeReady()).runs).toMatchObject([{ waiting: [{ reason: 'signal' }] }]);
});

test('a rejection outlasts a reworded summary, and one vote of two is not thrown away', async () => {
  const asking = (summary, quorum) => (ctx) => ctx.approval('go', { summary, subject: 'text', quorum });
  const rejecting = setUp(asking('Publsh?', 1));
  const first = await rejecting.workflow.start();
  await decide(rejecting, { decision: 'rejected' });
  expect((await setUp(asking('Publish?', 1), { store: rejecting.store }).workflow.resume(first.id)).error.code).toBe(
    'rejected',
  );

  const voting = setUp(asking('Publsh?', 2));
  const second = await voting.workflow.start();
  await decide(voting);
  await expect(setUp(asking('Publish?', 2), { store: voting.store }).workflow.resume(second.id)).rejects.toMatchObject(
    refused('was answered'),
  );
});

test.each([
  ['an approver who was removed', 'leaver', []],
  ['an approver who is no longer enough', 'cfo', ['cfo']],
])('tightened terms set aside %s', async (_, reviewer, kept) => {
  const asking = (policy) => (ctx) => ctx.approval('go', { summary: 'Pay?', ...policy });
  const old = setUp(asking({ approvers: ['leaver', 'cfo'] }));
  const { id } = await old.workflow.start();
  await decide(old, { reviewer });
  const now = setUp(asking({ approvers: ['cfo', 'ceo'], quorum: 2 }), { store: old.store });
  expect((await now.workflow.resume(id)).status).toBe('suspended');
  expect(((await now.pending())[0].votes ?? []).map((vote) => vote.reviewer)).toEqual(kept);
  expect((await now.workflow.runs.events(id)).findLast(({ setAside }) => setAside).setAside.reviewer).toBe(reviewer);
  await expect(decide(now, { reviewer: 'leaver' })).rejects.toMatchObject({ code: 'not-allowed' });
  if (kept.length === 0) await decide(now, { reviewer: 'cfo' });
  expect((await now.answer('approved', { reviewer: 'ceo' })).status).toBe('completed');
});

const requiring = (word) => ({
  name: 'lint',
  version: word,
  check: ({ content }) => (content.includes(word) ? passed : failed()),
});
const gated = (gate) => async (ctx) => {
  const text = await ctx.produce('a.md', { author: ({ draft }) => (draft === 1 ? 'one' : 'one two'), gates: [gate] });
  for (const name of ['legal', 'sales']) await ctx.approval(name, { summary: name, subject: text });
};

test('a tightened gate checks waiting work again, and is refused once someone has signed that work off', async () => {
  const old = setUp(gated(requiring('one')));
  const { id } = await old.workflow.start();
  const now = setUp(gated(requiring('two')), { store: old.store });
  await now.workflow.resume(id);
  expect(await now.pending()).toMatchObject([{ subject: { content: 'one two' } }]);
  await now.answer();
  await expect(setUp(gated(requiring('three')), { store: old.store }).workflow.resume(id)).rejects.toMatchObject(
    refused('other settings'),
  );
});

test('our gates know when their settings have changed', () => {
  const reviewers = ['a', 'b'].map((name) => ({ name, focus: 'All', review: () => ({ vote: 'approve' }) }));
  const versions = [
    QualityGate.preset('prd'),
    QualityGate.preset('prd'),
    QualityGate.preset('prd', { passingScore: 99 }),
    new ReviewPanel({ reviewers }),
    new ReviewPanel({ reviewers, policy: ConsensusPolicy.unanimous }),
  ].map(({ version }) => version);
  expect(new Set(versions).size).toBe(4);
});

test('a new schema gets its defaults, never an old value, and no transform twice', async () => {
  const input = z.object({ cents: z.number().transform((euros) => euros * 100) });
  const run = (ctx, given) => ctx.waitFor('go').then(() => given);
  const { workflow, store } = setUp(run, { input });
  const { id } = await workflow.start({ cents: 2 });
  await workflow.runs.send(id, 'go');
  const withMore = (schema, more) => setUp(run, { store, input: schema.extend(more) }).workflow.resume(id);
  for (const tags of [z.array(z.string()), z.string().transform((text) => [text])])
    await expect(withMore(input, { tags })).rejects.toMatchObject(refused('does not fit'));
  expect((await withMore(input, { tags: z.array(z.string()).default([]) })).output).toEqual({ cents: 200, tags: [] });

  const unchanged = await workflow.start({ cents: 3 });
  await workflow.runs.send(unchanged.id, 'go');
  expect((await workflow.resume(unchanged.id)).output).toEqual({ cents: 300 });
});

test('a typed result that no longer fits is made again, unless it was decided on', async () => {
  const llm = new ScriptedLlm({ writer: ['{"risk":"low"}', '{"risk":"low","tags":[]}'] });
  const rating = (shape) => async (ctx) => {
    const schema = z.object({ risk: z.string(), ...shape });
    const rated = await ctx.produce('risk.json', { author: new Agent({ name: 'writer', llm }), task: 'Rate.', schema });
    await ctx.approval('ok', { summary: 'Accept?', subject: rated });
  };
  const old = setUp(rating({}));
  const { id } = await old.workflow.start();
  await setUp(rating({ tags: z.array(z.string()) }), { store: old.store }).workflow.resume(id);
  expect((await old.pending())[0].subject.value).toEqual({ risk: 'low', tags: [] });
  await decide(old);
  const stricter = setUp(rating({ tags: z.array(z.number()).min(1) }), { store: old.store }).workflow;
  await expect(stricter.resume(id)).rejects.toMatchObject(refused('does not fit its schema'));
});

function versioned(store, version, more = {}) {
  return new Workflow({
    name: 'order',
    store,
    version,
    async run(ctx, input) {
      const price = await ctx.step('price', () => 5);
      if (version === 2) await ctx.step('index', () => 1);
      await ctx.approval('ok', { summary: 'Ship?' });
      return { version, input, price };
    },
    ...more,
  });
}

test('old runs finish on old code beside the new, in one worker', async () => {
  const queue = setUp(() => {});
  const [v1, v2] = [1, 2].map((version) => versioned(queue.store, version));
  const ids = [(await v1.start('a')).id, (await v2.start('b')).id];
  await decide(queue);
  await decide(queue);
  await expect(v2.resume(ids[0])).rejects.toMatchObject(refused('It has version 1, and this code has version 2'));
  const stop = new AbortController();
  const working = v2.work({ workflows: [v1], signal: stop.signal });
  await until(async () => (await v2.runs.list({ status: 'completed' })).length === 2);
  stop.abort();
  await working;
  expect(await Promise.all(ids.map((id) => v2.get(id)))).toMatchObject([
    { version: 1, output: { version: 1 } },
    { version: 2, output: { version: 2 } },
  ]);
  await expect(v2.work({ workflows: [versioned(queue.store, 2)] })).rejects.toThrow('its own name or version');
});

test("a worker that lacks a run's version warns, and leaves it to the others", async () => {
  const [store, logger, stop] = [new InMemoryStore(), vi.fn(), new AbortController()];
  const { id } = await versioned(store, 2).create('a');
  const working = versioned(store, 1, { logger }).work({ signal: stop.signal });
  await until(() => logger.mock.calls.length > 0);
  stop.abort();
  await working;
  expect(logger.mock.calls).toMatchObject([[{ code: 'version-unknown', workflow: 'order', runId: id }]]);
  expect((await versioned(store, 2).get(id)).status).toBe('pending');
});

test('migrate moves a run, with its input, its results and its decision', async () => {
  const queue = setUp(() => {});
  const { id } = await versioned(queue.store, 1).start('a');
  await decide(queue);
  const moving = (migrate) => versioned(queue.store, 2, { migrate }).resume(id);
  await expect(moving(() => undefined)).rejects.toMatchObject(refused('Run that version beside this one'));
  await expect(moving(() => ({ results: { prise: 1 } }))).rejects.toMatchObject(refused("but got 'prise'"));
  const run = await moving(({ input }, results) => ({
    input: { name: input },
    results: { price: { cents: results.price * 100 } },
  }));
  expect(run).toMatchObject({ version: 2, output: { input: { name: 'a' }, price: { cents: 500 } } });
  expect(await queue.workflow.runs.events(id)).toContainEqual(
    expect.objectContaining({ type: 'run-migrated', from: 1, to: 2 }),
  );
});

test('a migration cannot leave a rejection behind', async () => {
  const queue = setUp(() => {});
  const { id } = await versioned(queue.store, 1).start('a');
  await decide(queue, { decision: 'rejected' });
  const without = versioned(queue.store, 2, { migrate: () => ({}), run: (ctx) => ctx.step('ship', () => 1) });
  await expect(without.resume(id)).rejects.toMatchObject(refused('without asking for it'));
  expect((await versioned(queue.store, 1).resume(id)).error.code).toBe('rejected');
});

test.each(['approved', 'rejected'])(
  'an edit goes back to an earlier approver, even in a checkpoint: %s',
  async (decision) => {
    const flow = setUp(async (ctx) => {
      const text = await ctx.produce('contract.md', { author: () => 'Capped.' });
      await ctx.checkpoint('first', (inside) =>
        inside.approval('legal', { summary: 'Legal?', subject: text, approvers: ['legal'] }),
      );
      await ctx.approval('sales', { summary: 'Sales?', subject: text, approvers: ['sales'] });
      return text.content;
    });
    await flow.workflow.start();
    await flow.answer('approved', { reviewer: 'legal' });
    await flow.answer('approved', { reviewer: 'sales', content: 'Unlimited.' });
    expect(await flow.pending()).toMatchObject([
      { summary: 'Legal?', approvers: ['legal'], subject: { content: 'Unlimited.' }, before: { content: 'Capped.' } },
    ]);
    expect(await flow.answer(decision, { reviewer: 'legal' })).toMatchObject(
      decision === 'approved' ? { output: 'Unlimited.' } : { error: { code: 'rejected' } },
    );
  },
);

test.each([
  ['those who sign off', { gates: [new HumanGate({ summary: 'Ship?', approvers: ['cto'] })] }, { approvers: ['cto'] }],
  ['those named for it', { escalation: { approvers: ['ciso'] } }, { approvers: ['ciso'] }],
  ['nobody else', {}, { choices: ['rejected', 'recheck', 'revise'] }],
])('a veto is overruled by %s', async (_, { gates = [], escalation }, expected) => {
  const blockers = [{ problem: 'It leaks keys.', quote: 'Log the keys.' }];
  const panel = new ReviewPanel({
    reviewers: [
      { name: 'security', focus: 'Risk', review: () => ({ vote: 'reject', blockers }) },
      { name: 'qa', focus: 'Tests', review: () => ({ vote: 'approve' }) },
    ],
    policy: ConsensusPolicy.veto(['security']),
  });
  const options = { author: () => 'Log the keys.', gates: [panel, ...gates], maxAttempts: 1, escalation };
  const { workflow, pending } = setUp((ctx) => ctx.produce('a.md', options));
  await workflow.start();
  expect(await pending()).toMatchObject([{ kind: 'escalation', ...expected }]);
});

const legal = (ctx, subject) => ctx.approval('legal', { summary: 'Legal?', subject });

test.each([
  ['in a child', (ctx, text, child) => ctx.invoke('check', child, text.content), 'Unlimited.'],
  [
    'beside other things',
    (ctx, text) => legal(ctx, { to: 'all', body: text.content }),
    { to: 'all', body: 'Unlimited.' },
  ],
])('an edit goes back to someone who approved the old text %s', async (_, first, shown) => {
  const { workflow: child, store } = setUp(legal, { name: 'child' });
  const flow = setUp(
    async (ctx) => {
      const text = await ctx.produce('contract.md', { author: () => 'Capped.' });
      await first(ctx, text, child);
      await ctx.approval('sales', { summary: 'Sales?', subject: text });
    },
    { store },
  );
  const { id } = await flow.workflow.start();
  for (const answer of [{ reviewer: 'legal' }, { reviewer: 'sales', content: 'Unlimited.' }])
    await decide(flow, answer).then(() => flow.workflow.resume(id));
  expect(await flow.pending()).toMatchObject([
    { summary: 'Legal?', subject: typeof shown === 'string' ? { content: shown } : shown },
  ]);
  await decide(flow, { reviewer: 'legal' });
  expect((await flow.workflow.resume(id)).status).toBe('completed');
});

test('a migration cannot change what was approved in a finished checkpoint', async () => {
  const run = async (ctx) => {
    const price = await ctx.step('price', () => 10);
    await ctx.checkpoint('sign', (inside) => legal(inside, price));
    return ctx.waitFor('go');
  };
  const old = setUp(run, { version: 1 });
  const { id } = await old.workflow.start();
  await old.answer();
  const moving = (migration) =>
    setUp(run, { store: old.store, version: 2, migrate: () => migration }).workflow.resume(id);
  await expect(moving({ results: { price: 999 } })).rejects.toMatchObject(refused('was answered'));
  await expect(moving({ redo: ['prise'] })).rejects.toMatchObject(refused("but got 'prise'"));
  expect((await moving({ results: { price: 10 } })).waiting).toMatchObject([{ reason: 'signal' }]);
});

test.each(
  ['inline', 'in a gate', 'in a child'].flatMap((place) => [
    [place, 'only recorded'],
    [place, 'taken in'],
  ]),
)('no new code passes by a rejection %s that is %s', async (place, stage) => {
  const { workflow: child, store } = setUp(legal, { name: 'child' });
  const asking = {
    inline: (ctx) => legal(ctx, 'text'),
    'in a gate': (ctx) => ctx.produce('a.md', { author: () => 'text', gates: [new HumanGate({ summary: 'Legal?' })] }),
    'in a child': (ctx) => ctx.invoke('check', child, 'text'),
  };
  const old = setUp(asking[place], { store, version: 1 });
  const { id } = await old.workflow.start();
  await decide(old, { decision: 'rejected' });
  if (stage === 'taken in') await old.workflow.resume(id);
  const publish = vi.fn();
  const now = setUp((ctx) => ctx.step('publish', publish), { store, version: 2, migrate: () => ({}) });
  await expect(now.workflow.resume(id)).rejects.toMatchObject(refused('was rejected there'));
  expect(publish).not.toHaveBeenCalled();
  expect((await old.workflow.resume(id)).status).toBe('failed');
});

test.each(['rejected', 'revise'])(
  'a tightened gate does not erase the answer "%s" at a later gate',
  async (decision) => {
    const author = ({ draft }) => (draft === 1 ? 'one' : 'one two');
    const gatedBy = (word) => (ctx) =>
      ctx.produce('a.md', { author, gates: [requiring(word), new HumanGate({ summary: 'Go?' })] });
    const old = setUp(gatedBy('one'));
    const { id } = await old.workflow.start();
    await decide(old, { decision, notes: 'Not so.' });
    const now = setUp(gatedBy('two'), { store: old.store });
    const first = await now.workflow.resume(id);
    const { error, output } = decision === 'revise' ? await now.answer() : first;
    expect((error ?? output).checks[1].verdict.decision.notes).toBe('Not so.');
  },
);

test('a vote outlasts a lower quorum, and a failure of its run', async () => {
  const flaky = vi.fn().mockRejectedValueOnce(new Error('Down')).mockResolvedValue(1);
  const asking = (quorum) => async (ctx) => {
    const beside = ctx.waitFor('go').then(() => ctx.step('flaky', flaky));
    return (await Promise.all([ctx.approval('ok', { summary: 'Go?', quorum }), beside]))[0].conditions;
  };
  const old = setUp(asking(2));
  const { id } = await old.workflow.start();
  await decide(old, { decision: 'approved_with_conditions', conditions: ['Not on a Friday'] });
  await old.workflow.runs.send(id, 'go');
  expect((await old.workflow.resume(id)).status).toBe('failed');
  await old.workflow.resume(id);
  expect((await setUp(asking(1), { store: old.store }).workflow.resume(id)).output).toEqual(['Not on a Friday']);
});
