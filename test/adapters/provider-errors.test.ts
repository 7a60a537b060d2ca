import { Agent, ReviewPanel } from 'countersign';
import { describe, expect, test } from 'vitest';
import { chatCompletion, startProvider } from '../support/provider-server.js';
import { CONNECT, stream } from '../support/provider-streams.js';

/** A scripted failure's kind, and whether an agent sent the request again. */
async function expectKind(api, reply, kind) {
  const { url, requests } = await startProvider(() => reply);
  const agent = new Agent({ name: 'pm', llm: CONNECT[api](url), backoff: { retries: 1, delayMs: 1 } });
  await expect(agent.ask({ task: 'Go.' })).rejects.toMatchObject({ name: 'LlmError', kind });
  expect(requests).toHaveLength(['request', 'quota'].includes(kind) ? 1 : 2);
}

const IN_STREAMS = [
  ['request', { type: 'invalid_request_error', code: 'context_length_exceeded' }],
  ['request', { type: 'authentication_error' }],
  ['request', { code: 'invalid_prompt' }],
  ['request', { code: 'bio_policy' }],
  ['request', { code: 400 }],
  ['request', { code: '404' }],
  ['request', { type: 'api_error', message: 'prompt is too long: 210000 tokens > 200000 maximum' }],
  ['quota', { type: 'invalid_request_error', code: 'insufficient_quota' }],
  ['rate-limit', { type: 'invalid_request_error', code: 'rate_limit_exceeded' }],
  ['rate-limit', { code: 429 }],
  ['unavailable', { type: 'overloaded_error' }],
  ['unavailable', { code: 'server_is_overloaded' }],
  ['unavailable', { code: 'vector_store_timeout' }],
  ['unavailable', { code: 502 }],
  ['unavailable', { code: 'unheard_of', message: 'context deadline exceeded' }],
];

describe.each(Object.keys(CONNECT))('%s', (api) => {
  test.each(IN_STREAMS)('in a stream, takes for %s: %j', (kind, error) =>
    expectKind(api, stream({ type: 'error', error: { message: 'No.', ...error } }), kind),
  );

  test.each([
    ['request', 500, { type: 'server_error', message: 'the request exceeds the available context size' }],
    ['request', 503, { message: "This model's maximum context length is 8192 tokens." }],
    ['request', 429, { message: 'Request too large for test on tokens per min: Limit 300, Requested 400.' }],
    ['request', 500, { type: 'invalid_request_error', message: 'No such parameter.' }],
    ['unavailable', 500, { type: 'internal_error', code: 'invalid_request_error', message: 'No.' }],
    ['rate-limit', 429, { message: 'Too many tokens, please wait before trying again.' }],
  ])('takes for %s a %i with %j', (kind, status, error) => expectKind(api, { status, body: { error } }, kind));
});

test.each(IN_STREAMS)('in a failed response or a choice, takes for %s: %j', async (kind, error) => {
  await expectKind('responses', stream({ type: 'response.failed', response: { output: [], error } }), kind);
  await expectKind('chat', { body: { error } }, kind);
  await expectKind('chat', chatCompletion('', { finish_reason: 'error', error }), kind);
  await expectKind('chat', stream({ choices: [{ delta: {}, finish_reason: 'error', error }] }), kind);
});

test('a prompt that only a code calls too long keeps the other reviewers from passing it', async () => {
  const { url } = await startProvider(() => stream({ type: 'error', code: 'context_length_exceeded', message: 'No.' }));
  const agent = new Agent({ name: 'qa', llm: CONNECT.responses(url) });
  const others = ['a', 'b'].map((name) => ({ name, review: () => ({ vote: 'approve' }) }));
  const verdict = await new ReviewPanel({ reviewers: [{ agent }, ...others] }).check({ name: 'a.md', content: 'Text' });
  expect(verdict.status).toBe('inconclusive');
});
