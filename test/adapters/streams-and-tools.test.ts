import { Agent, ReviewPanel, tool } from 'countersign';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { chatCompletion, inTurn, startProvider } from '../support/provider-server.js';
import { block, CONNECT, chunk, finish, message, request, response, stream } from '../support/provider-streams.js';

/** For each API: a turn that calls `add` with arguments in pieces and a signature, and a turn that answers in pieces. */
const APIS = {
  'chat completions': {
    connect: CONNECT.chat,
    call: [
      chunk({
        tool_calls: [{ index: 0, id: 'c1', extra_content: 'SIGNED', function: { name: 'add', arguments: '{"a":' } }],
      }),
      chunk({ tool_calls: [{ index: 0, function: { arguments: '2}' } }] }, 'tool_calls'),
    ],
    answer: [
      chunk({ content: 'It is ' }),
      chunk({ content: '3.' }),
      { ...chunk({}, 'stop'), usage: { prompt_tokens: 9, completion_tokens: 2 } },
    ],
    sentBack: /"tool_calls":\[\{"extra_content":"SIGNED","id":"c1".*"role":"tool","tool_call_id":"c1"/,
  },
  responses: {
    connect: CONNECT.responses,
    call: [
      response(
        { type: 'reasoning', encrypted_content: 'SIGNED' },
        { type: 'function_call', call_id: 'c1', name: 'add', arguments: '{"a":2}' },
      ),
    ],
    answer: [
      ...['It is ', '3.'].map((delta) => ({ type: 'response.output_text.delta', delta })),
      response({ type: 'message', content: [{ type: 'output_text', text: 'It is 3.' }] }),
    ],
    sentBack: /"store":false.*SIGNED.*"function_call","call_id":"c1".*"function_call_output","call_id":"c1"/,
  },
  anthropic: {
    connect: CONNECT.anthropic,
    call: message(
      'tool_use',
      ...block(
        0,
        { type: 'thinking', thinking: '' },
        { type: 'thinking_delta', thinking: 'Hm' },
        { type: 'signature_delta', signature: 'SIGNED' },
      ),
      ...block(
        1,
        { type: 'tool_use', id: 'c1', name: 'add', input: {} },
        ...['{"a":', '2}'].map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ),
    ),
    answer: message(
      'end_turn',
      ...block(0, { type: 'text', text: '' }, ...['It is ', '3.'].map((text) => ({ type: 'text_delta', text }))),
    ),
    sentBack: /"thinking":"Hm","signature":"SIGNED".*"tool_use","id":"c1".*"tool_result","tool_use_id":"c1"/,
  },
  'the AI SDK': {
    connect: CONNECT.aiSdk,
    call: [
      {
        type: 'tool-call',
        toolCallId: 'c1',
        toolName: 'add',
        input: '{"a":2}',
        providerMetadata: { acme: { signature: 'SIGNED' } },
      },
      finish('tool-calls'),
    ],
    answer: [
      { type: 'text-start', id: 't' },
      ...['It is ', '3.'].map((delta) => ({ type: 'text-delta', id: 't', delta })),
      finish('stop'),
    ],
    sentBack: /"tool-call","toolCallId":"c1".*SIGNED.*"tool-result","toolCallId":"c1"/,
  },
};

describe.each(Object.entries(APIS))('%s', (_, { connect, call, answer, sentBack }) => {
  test('calls a tool, sends its result back, and streams the answer', async () => {
    const { url, requests } = await startProvider(inTurn(stream(...call), stream(...answer)));
    const add = tool({
      name: 'add',
      description: 'Adds one.',
      input: z.object({ a: z.number() }),
      run: ({ a }) => `Sum ${a + 1}`,
    });
    const heard = [];
    const agent = new Agent({ name: 'pm', llm: connect(url), tools: [add] });
    expect(await agent.ask({ task: 'Add.', onActivity: ({ text }) => heard.push(text) })).toBe('It is 3.');
    expect(heard).toEqual(['add {"a":2}', 'It is ', '3.']);
    expect(JSON.stringify(requests[0].body.tools)).toMatch(/"add".*Adds one\..*"required":\["a"\]/);
    expect(JSON.stringify(requests[1].body)).toMatch(new RegExp(`${sentBack.source}.*Sum 3`));
  });

  test('has usage, and a stream that breaks off or calls a tool unasked is no answer', async () => {
    const { url } = await startProvider(inTurn(stream(...answer), stream(...answer.slice(0, -1)), stream(...call)));
    const complete = () =>
      connect(url)
        .complete(request)
        .catch((error) => error);
    expect(await complete()).toEqual({
      text: 'It is 3.',
      finishReason: 'stop',
      usage: { inputTokens: 9, outputTokens: 2 },
    });
    const broken = await complete();
    expect(['unavailable', 'other']).toContain(broken.kind ?? broken.finishReason);
    expect(await complete()).toMatchObject({ finishReason: 'other' });
  });

  test("has a review's schema enforced, with the vote last", async () => {
    const { url, requests } = await startProvider(() => ({ status: 401 }));
    await new ReviewPanel({ reviewers: [{ agent: new Agent({ name: 'qa', llm: connect(url) }) }] }).check({
      name: 'a.md',
      content: 'A',
    });
    const required =
      '"required":["strengths","concerns","blockers","suggestedChanges","reasonForChange","vote"],"additionalProperties":false';
    expect(JSON.stringify(requests[0].body)).toContain(required);
  });
});

const refusal = (status, text) => ({ status, body: { error: { message: text } } });

test('a model that refuses to stream is asked for whole replies from then on', async () => {
  const refused = refusal(400, 'Your organization must be verified to stream this model.');
  const { url, requests } = await startProvider(inTurn(refused, chatCompletion('One'), chatCompletion('Two')));
  const llm = APIS['chat completions'].connect(url);
  expect([(await llm.complete(request)).text, (await llm.complete(request)).text]).toEqual(['One', 'Two']);
  expect(requests.map(({ body }) => body.stream)).toEqual([true, undefined, undefined]);
});

test('a model that has only the Responses API is reached through that', async () => {
  const answer = stream(...APIS.responses.answer);
  const { url, requests } = await startProvider(
    inTurn(refusal(404, 'This model is only supported in v1/responses.'), answer, answer),
  );
  const llm = APIS['chat completions'].connect(url);
  for (const _ of [1, 2]) expect((await llm.complete(request)).text).toBe('It is 3.');
  expect(requests.map(({ path }) => path)).toEqual(['/v1/chat/completions', '/v1/responses', '/v1/responses']);
});

test.each([
  ['half of a context', [2050], 'fp_ollama', 'inconclusive'],
  ['exactly a context', [4096], 'fp_ollama', 'inconclusive'],
  ['exactly a context that is no power of two', [4500], 'fp_ollama', 'inconclusive'],
  ['all of it', [5200], 'fp_ollama', 'passed'],
  ['all of it, which is a round number by chance', [4096, 4101], 'fp_ollama', 'passed'],
  ['little, from a server that may count otherwise', [2050], undefined, 'passed'],
])('a review for which the server read %s', async (_, counts, system_fingerprint, status) => {
  const { url } = await startProvider(({ body }) => {
    const usage = { prompt_tokens: body.max_tokens === 1 ? counts.at(-1) : counts[0], completion_tokens: 5 };
    return chatCompletion('{"vote":"approve"}', {}, { system_fingerprint, usage });
  });
  const agent = new Agent({ name: 'qa', llm: APIS['chat completions'].connect(url) });
  const verdict = await new ReviewPanel({ reviewers: [{ agent }] }).check({
    name: 'a.md',
    content: 'Members book a class. '.repeat(800),
  });
  expect(verdict.status).toBe(status);
});

test("llama.cpp's word that a prompt is too long keeps the other reviewers from passing it", async () => {
  const { url } = await startProvider(() => refusal(400, 'request (7978 tokens) exceeds the available context size'));
  const agent = new Agent({ name: 'qa', llm: APIS['chat completions'].connect(url) });
  const others = ['a', 'b'].map((name) => ({ name, review: () => ({ vote: 'approve' }) }));
  const verdict = await new ReviewPanel({ reviewers: [{ agent }, ...others] }).check({ name: 'a.md', content: 'Text' });
  expect(verdict.status).toBe('inconclusive');
});
