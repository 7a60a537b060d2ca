import Anthropic from '@anthropic-ai/sdk';
import { createGateway } from 'ai';
import { fromAiSdk } from 'countersign/ai-sdk';
import { fromAnthropic } from 'countersign/anthropic';
import { fromOpenAI, fromOpenAIResponses } from 'countersign/openai';
import OpenAI from 'openai';

const openai = (url) => new OpenAI({ baseURL: `${url}/v1`, apiKey: 'dummy' });

/** Each adapter, over its real SDK, for the server at `url`. */
export const CONNECT = {
  chat: (url, options = {}) => fromOpenAI(openai(url), { model: 'test', ...options }),
  responses: (url, options = {}) => fromOpenAIResponses(openai(url), { model: 'test', ...options }),
  anthropic: (url) => fromAnthropic(new Anthropic({ baseURL: url, apiKey: 'dummy' }), { model: 'test' }),
  aiSdk: (url, options = {}) => fromAiSdk(createGateway({ baseURL: url, apiKey: 'dummy' })('acme/test'), options),
};

export const stream = (...events) => ({
  headers: { 'content-type': 'text/event-stream' },
  body: events
    .map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`)
    .join(''),
});
export const request = { system: '', messages: [{ role: 'user', content: 'Hi' }], agent: 'pm', purpose: 'ask' };

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
export const block = (index, content_block, ...deltas) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
];
export const message = (stop_reason, ...events) => [
  { type: 'message_start', message: { usage: { input_tokens: 9 } } },
  ...events,
  { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 2 } },
  { type: 'message_stop' },
];
export const response = (...output) => ({
  type: 'response.completed',
  response: { status: 'completed', output, usage: { input_tokens: 9, output_tokens: 2 } },
});
export const finish = (unified) => ({
  type: 'finish',
  finishReason: { unified },
  usage: { inputTokens: { total: 9 }, outputTokens: { total: 2 } },
});
