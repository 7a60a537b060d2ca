import { Agent, InMemoryStore, tool, Workflow } from 'countersign';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { chatCompletion, inTurn, startProvider } from '../support/provider-server.js';
import { block, CONNECT, chunk, finish, message, request, response, stream } from '../support/provider-streams.js';

const look = tool({ name: 'look', description: 'Looks.', input: z.object({}), run: () => 'Seen.' });
const refused = { status: 400 };

/** The request that follows a scripted turn, in a run that was suspended in between and so reads it from the journal. */
async function sentAfter(api, turn, options = {}) {
  const { url, requests } = await startProvider(inTurn(turn, refused));
  const workflow = new Workflow({
    name: 'look',
    store: new InMemoryStore(),
    run: (scope) =>
      new Agent({ name: 'pm', llm: CONNECT[api](url, options), tools: [look] }).ask({ task: 'Go.', scope }),
  });
  const run = await workflow.start(undefined, { budget: { calls: 1 } });
  expect([run.status, requests.length]).toEqual(['suspended', 1]);
  await workflow.resume(run.id, { budget: { calls: 9 } });
  return requests[1].body;
}
const turnIn = (messages) => messages.find(({ role }) => role === 'assistant');
const call = (id, more = {}) => ({ id, type: 'function', function: { name: 'look', arguments: '{}' }, ...more });
const signed = { extra_content: { google: { thought_signature: 'S' } } };
const detail = (type, more) => ({ type: `reasoning.${type}`, index: 0, ...more });

test.each([
  [
    'in pieces',
    [{ reasoning_content: 'H' }, { reasoning_content: 'm' }, { reasoning_content: null }],
    { reasoning_content: 'Hm' },
  ],
  ['that is empty', [{ reasoning_content: '' }], { reasoning_content: '' }],
  ['that is absent', [{ reasoning_content: null }], {}],
  ['that Gemini signed', [signed], signed],
  [
    'in details',
    [
      { reasoning: 'H', reasoning_details: [detail('text', { text: 'H', signature: '' })] },
      { reasoning: 'm', reasoning_details: [detail('text', { text: 'm' })] },
      { reasoning_details: [detail('text', { signature: 'S' }), detail('text', { text: 'So' })] },
      { reasoning_details: ['A', 'B'].map((data) => detail('encrypted', { data })) },
    ],
    {
      reasoning: 'Hm',
      reasoning_details: [
        detail('text', { text: 'Hm', signature: 'S' }),
        detail('text', { text: 'So' }),
        ...['A', 'B'].map((data) => detail('encrypted', { data })),
      ],
    },
  ],
])('chat completions get back reasoning %s, streamed or not', async (_, deltas, reasoning) => {
  const turn = { role: 'assistant', content: '', ...reasoning, tool_calls: [call('c1')] };
  const streamed = stream(
    ...deltas.map((delta) => chunk(delta)),
    chunk({ tool_calls: [call('c1', { index: 0 })] }, 'tool_calls'),
  );
  expect(turnIn((await sentAfter('chat', streamed)).messages)).toEqual(turn);
  const whole = chatCompletion('', { message: turn, finish_reason: 'tool_calls' });
  expect(turnIn((await sentAfter('chat', whole, { stream: false })).messages)).toEqual(turn);
});

test.each([
  ['in a piece of its own', [call('c1', { index: 0 }), signed, call('c2', { index: 1 })]],
  ['before a null', [call('c1', signed), { extra_content: null }, call('c2')]],
  ['when no call has an index or an id', [call('', signed), call('')]],
])("Gemini's signature stays with its call %s", async (_, pieces) => {
  const turn = stream(...pieces.map((piece) => chunk({ tool_calls: [piece] })), chunk({}, 'stop'));
  const id = expect.stringMatching(/./);
  expect(turnIn((await sentAfter('chat', turn)).messages).tool_calls).toEqual([call(id, signed), call(id)]);
});

const called = (id) => ({ type: 'function_call', call_id: id, name: 'look', arguments: '{}' });

test('the Responses API gets back the items of a turn in their order', async () => {
  const output = [
    { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'S' },
    { type: 'message', role: 'assistant', phase: 'commentary', content: [{ type: 'output_text', text: 'Wait.' }] },
    { ...called('c1'), id: 'fc_1' },
    { type: 'reasoning', id: 'rs_2', summary: [], content: [{ type: 'reasoning_text', text: 'Hm' }] },
    called('c2'),
  ];
  expect((await sentAfter('responses', stream(response(...output)))).input.slice(1, -2)).toEqual(output);
  expect((await sentAfter('responses', { body: { output } }, { stream: false })).input.slice(1, -2)).toEqual(output);
});

test('the Responses API gets no id that refers to reasoning which it did not store', async () => {
  const turn = response({ type: 'reasoning', id: 'rs_1', summary: [] }, { ...called('c1'), id: 'fc_1' });
  expect((await sentAfter('responses', stream(turn))).input.slice(1, -1)).toEqual([called('c1')]);
});

test('Anthropic gets back the blocks of a turn in their order, but no blank text', async () => {
  const search = { type: 'server_tool_use', id: 's1', name: 'web_search', input: {} };
  const rest = [
    { type: 'web_search_tool_result', tool_use_id: 's1', content: [] },
    { type: 'redacted_thinking', data: 'R' },
    { type: 'text', text: 'Wait.' },
    { type: 'thinking', thinking: 'Hm', signature: 'S' },
    { type: 'tool_use', id: 'c1', name: 'look', input: {} },
  ];
  const events = [
    ...block(0, { type: 'text', text: '\n' }),
    ...block(1, search, { type: 'input_json_delta', partial_json: '{"query":"q"}' }),
    ...rest.flatMap((each, at) => block(at + 2, each)),
  ];
  const { messages } = await sentAfter('anthropic', stream(...message('tool_use', ...events)));
  expect(turnIn(messages).content).toEqual([{ ...search, input: { query: 'q' } }, ...rest]);
});

test("the AI SDK gets back the parts of a turn in their order, with each one's signature", async () => {
  const parts = [
    { type: 'text', text: 'Wait.' },
    { type: 'reasoning', text: 'Hm' },
    { type: 'tool-call', toolCallId: 'c1', toolName: 'look' },
  ];
  const content = parts.map((part, at) => ({ ...part, input: '{}', providerMetadata: { acme: { at } } }));
  const events = content.flatMap(({ type, text, providerMetadata }, at) =>
    text
      ? [
          { type: `${type}-start`, id: type },
          { type: `${type}-delta`, id: type, delta: text },
          { type: `${type}-end`, id: type, providerMetadata },
        ]
      : content[at],
  );
  const expected = parts.map((part, at) => ({ ...part, providerOptions: { acme: { at } } }));
  expect(turnIn((await sentAfter('aiSdk', stream(...events, finish('tool-calls')))).prompt).content).toMatchObject(
    expected,
  );
  const whole = { body: { ...finish('tool-calls'), content } };
  expect(turnIn((await sentAfter('aiSdk', whole, { stream: false })).prompt).content).toMatchObject(expected);
});

test.each([
  ['chat', [{ extra_content: 'SIGNED' }]],
  ['responses', [{ type: 'reasoning', encrypted_content: 'SIGNED' }]],
  ['anthropic', [{ type: 'thinking', thinking: '', signature: 'SIGNED' }]],
  ['aiSdk', { reasoning: [], signatures: [{ acme: { signature: 'SIGNED' } }] }],
])('%s sends back a turn from an older journal', async (api, providerData) => {
  const { url, requests } = await startProvider(inTurn(refused));
  const messages = [
    { role: 'assistant', content: 'Wait.', toolCalls: [{ id: 'c1', name: 'look', input: {} }], providerData },
    { role: 'user', content: '', toolResults: [{ id: 'c1', name: 'look', content: 'Seen.' }] },
  ];
  await expect(CONNECT[api](url).complete({ ...request, messages })).rejects.toMatchObject({ kind: 'request' });
  for (const kept of ['SIGNED', 'Wait.', '"look"']) expect(JSON.stringify(requests[0].body)).toContain(kept);
});
