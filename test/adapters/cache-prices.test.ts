import { expect, test } from 'vitest';
import { inTurn, startProvider } from '../support/provider-server.js';
import { CONNECT, chunk, finish, request, stream } from '../support/provider-streams.js';

const pricing = { inputPerMillion: 1e6, cachedInputPerMillion: 0, cacheWritePerMillion: 5e6, outputPerMillion: 0 };
const details = { cached_tokens: 4, cache_write_tokens: 3 };
const chat = (counts) => ({ ...chunk({}, 'stop'), usage: { prompt_tokens: 9, completion_tokens: 2, ...counts } });
const usage = { input_tokens: 9, output_tokens: 2, input_tokens_details: details };
const ended = finish('stop');

test.each([
  ['Responses', 'responses', { type: 'response.completed', response: { output: [], usage } }],
  ['OpenAI', 'chat', chat({ prompt_tokens_details: details })],
  ['LiteLLM', 'chat', chat({ prompt_tokens_details: { cached_tokens: 4 }, cache_creation_input_tokens: 3 })],
  ['Qwen', 'chat', chat({ prompt_tokens_details: { cached_tokens: 4, cache_creation_input_tokens: 3 } })],
  ["the AI SDK's raw usage", 'aiSdk', { ...ended, usage: { ...ended.usage, raw: usage } }],
])("the cache's reads and writes are priced as %s reports them", async (_, api, event) => {
  const { url } = await startProvider(inTurn(stream(event)));
  expect((await CONNECT[api](url, { pricing }).complete(request)).usage.cost).toBe(2 + 3 * 5);
});
