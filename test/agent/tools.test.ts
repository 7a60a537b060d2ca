import { Agent, Approvals, InMemoryStore, tool, Workflow } from 'countersign';
import { callTool, recordLlm, replayLlm, ScriptedLlm } from 'countersign/testing';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { tempDir } from '../support/system.js';

function setUp(replies, { agent: options = {}, ...more } = {}) {
  const ran = [];
  const run = ({ amount }) => ({ refunded: amount, count: ran.push(amount) });
  const refund = tool({
    name: 'refund',
    description: 'Pays back.',
    input: z.object({ amount: z.number() }),
    run,
    ...more,
  });
  const llm = new ScriptedLlm({ clerk: replies });
  const agent = new Agent({ name: 'clerk', llm, tools: [refund], ...options });
  const workflow = new Workflow({
    name: 'help',
    store: new InMemoryStore(),
    run: (scope) => agent.ask({ task: 'Help.', scope }),
  });
  const told = () => llm.requests.at(-1).messages.flatMap(({ toolResults = [] }) => toolResults);
  return { ran, llm, agent, workflow, told, refund };
}
const refundOf = (amount) => callTool('refund', { amount });

test('each turn and each call is a step that the budget counts, and none is repeated', async () => {
  const { workflow, ran, llm, told } = setUp([refundOf(1), refundOf(2), 'Paid.']);
  const activities = [];
  workflow.on('activity', (activity) => activities.push(activity));
  let run = await workflow.start(undefined, { budget: { calls: 1 } });
  for (let calls = 2; run.status === 'suspended'; calls++) {
    expect(ran).toHaveLength(Math.floor((calls - 1) / 2));
    run = await workflow.resume(run.id, { budget: { calls } });
  }
  expect([run.output, run.usage.calls, ran]).toEqual(['Paid.', 5, [1, 2]]);
  expect(told()[1].content).toMatch(/^<data-.*\n\{"refunded":2,"count":2\}\n<\/data-/);
  expect(llm.requests.map(({ runId, path }) => [runId, path])).toEqual(
    [1, 2, 3].map((turn) => [run.id, `clerk/${turn}`]),
  );
  expect(activities[0]).toEqual({
    runId: run.id,
    path: 'clerk/1.1/refund',
    agent: 'clerk',
    kind: 'tool',
    text: 'refund {"amount":1}',
  });
});

test.each([
  ['an unknown tool', callTool('refunds'), {}, /no such tool.*refund/],
  ['a wrong input', callTool('refund', { amount: 'all' }), {}, /expected number/],
  ['arguments that are not JSON', callTool('refund', '{"amount":'), {}, /expected object/],
  ['an error', refundOf(1), { run: () => Promise.reject(new Error('The bank is shut.')) }, /bank is shut/],
  ['a result that is not JSON', refundOf(1), { run: () => 1n }, /BigInt/],
  ['a tool that hangs', refundOf(1), { run: () => new Promise(() => {}), timeoutMs: 10 }, /timed out/],
  ['an approval with nobody to ask', refundOf(1), { needsApproval: true }, /nobody to ask/],
])('%s goes back to the model', async (_, call, more, message) => {
  const { agent, ran, told } = setUp([call, 'It failed.'], more);
  expect([await agent.ask({ task: 'Help.' }), ran]).toEqual(['It failed.', []]);
  expect(told()).toMatchObject([{ isError: true, content: expect.stringMatching(message) }]);
});

test('a policy in the place of needsApproval is refused, since anyone could then approve', async () => {
  const { agent } = setUp([refundOf(5)], { needsApproval: () => ({ roles: ['finance'] }) });
  await expect(agent.ask({ task: 'Help.' })).rejects.toThrow('Put a policy in `approval`');
});

test('a call waits for a person, who sees its input, and a rejection goes back with its reason', async () => {
  const { workflow, ran, told } = setUp([refundOf(5), refundOf(500), refundOf(200), 'Paid.'], {
    needsApproval: ({ amount }) => amount > 100,
  });
  const approvals = new Approvals(workflow.store);
  let run = await workflow.start();
  for (const [amount, decision] of [
    [500, 'rejected'],
    [200, 'approved'],
  ]) {
    const [request] = await approvals.list({ status: 'pending' });
    expect([request.subject, ran]).toEqual([{ tool: 'refund', input: { amount } }, [5]]);
    await approvals.decide(request.id, { decision, reviewer: 'owner', notes: 'Less.' });
    run = await workflow.resume(run.id);
  }
  expect([run.output, ran, told()[1].content]).toEqual([
    'Paid.',
    [5, 200],
    expect.stringContaining('Rejected by owner: Less.'),
  ]);
});

test('turns are limited, with one last chance to answer', async () => {
  const { agent, ran, llm } = setUp(refundOf(1), { agent: { maxTurns: 2 } });
  await expect(agent.ask({ task: 'Help.' })).rejects.toThrow('no answer after 2 turns with tools');
  expect([ran.length, llm.requests[2].messages.at(-1).content]).toEqual([2, expect.stringContaining('no more tools')]);
});

test('a call in a reply that was cut off is not made, and asking again keeps what the tools gave', async () => {
  const { agent, ran, told } = setUp([refundOf(1), { ...refundOf(2), finishReason: 'length' }, '{"paid":1}']);
  expect(await agent.ask({ task: 'Help.', schema: z.object({ paid: z.number() }) })).toEqual({ paid: 1 });
  expect([ran, told().length]).toEqual([[1], 1]);
});

test('a client that knows nothing of tools still answers, and a recording replays a turn with them', async () => {
  const { refund, llm } = setUp([refundOf(1), 'Paid.']);
  const ask = (client) =>
    new Agent({ name: 'clerk', llm: client, tools: [{ ...refund, run: () => 'ok' }] }).ask({ task: 'Help.' });
  expect(await ask({ complete: async () => ({ text: 'Plain.' }) })).toBe('Plain.');
  const file = `${tempDir()}/calls.json`;
  expect([await ask(recordLlm(llm, file)), await ask(replayLlm(file))]).toEqual(['Paid.', 'Paid.']);
});

test('a bad tool is refused by name', async () => {
  const { refund, llm } = setUp('Hi');
  const agentWith = (...tools) => new Agent({ name: 'clerk', llm, tools });
  expect(() => agentWith({ ...refund, name: 'pay back' })).toThrow('tools[0].name');
  expect(() => agentWith(refund, refund)).toThrow('refund');
  await expect(agentWith({ ...refund, input: z.string() }).ask({ task: 'Help.' })).rejects.toThrow('refund.input');
});
