import type { OpenAI } from 'openai';
import type { FinishReason, LlmMessage, LlmRequest, LlmResponse } from '../../agent/llm.js';
import { brokenReply } from '../provider-errors.js';
import { cacheCountsOf, enforceable, type Pricing, type ProviderOptions, usageOf } from '../provider-options.js';
import { asArguments, parseArguments } from '../streaming.js';
import { restoreTurn } from '../tool-turn.js';
import { bodyOf } from './body.js';

type Body = OpenAI.Responses.ResponseCreateParams;
type Reply = Partial<OpenAI.Responses.Response>;
type Item = OpenAI.Responses.ResponseInputItem;
type Output = OpenAI.Responses.ResponseOutputItem;
type Event = OpenAI.Responses.ResponseStreamEvent;

export async function completeResponse(
  client: Pick<OpenAI, 'responses'>,
  { model, params, pricing, structuredOutput = true }: ProviderOptions<Partial<Body>> & { model: string },
  request: LlmRequest,
  stream: boolean,
): Promise<LlmResponse> {
  const { system, messages, schema: wanted, tools, signal } = request;
  const schema = wanted && structuredOutput && enforceable(wanted);
  const functions = tools?.map(({ inputSchema: parameters, ...rest }) => ({
    type: 'function',
    ...rest,
    parameters,
    strict: false,
  }));
  const body = {
    // Each call stands alone, so nothing need be kept on the server.
    store: false,
    ...params,
    model,
    ...(system && { instructions: system }),
    input: messages.flatMap(toItems),
    ...(schema && { text: { ...params?.text, format: { type: 'json_schema', name: 'reply', strict: true, schema } } }),
    ...(functions && {
      tools: [...(params?.tools ?? []), ...functions],
      include: [...new Set([...(params?.include ?? []), 'reasoning.encrypted_content'])],
    }),
    ...(stream && { stream }),
  } as Body;
  const sent = await bodyOf<Reply, Event>(client.responses.create(body, { signal, maxRetries: 0 }), stream);
  return readReply('whole' in sent ? sent.whole : await lastOf(sent.events, request), pricing, request);
}

function toItems({ role, content, toolCalls = [], toolResults = [], providerData }: LlmMessage): Item[] {
  const text = content || toolCalls.length + toolResults.length === 0 ? [{ role, content }] : [];
  const calls = toolCalls.map(
    ({ id, name, input }): Item => ({
      type: 'function_call',
      call_id: id,
      name,
      arguments: JSON.stringify(asArguments(input)),
    }),
  );
  return [
    ...toolResults.map(({ id, content }): Item => ({ type: 'function_call_output', call_id: id, output: content })),
    ...restoreTurn<Item>(providerData, { text: 'message', call: 'function_call' }, text, calls),
  ];
}

/** The last event holds the whole reply. */
async function lastOf(events: AsyncIterable<Event>, { onActivity }: LlmRequest): Promise<Reply> {
  for await (const event of events) {
    if (event.type === 'response.output_text.delta') onActivity?.({ kind: 'text', text: event.delta });
    if (event.type === 'error') throw brokenReply(event.message, event);
    if (event.type === 'response.completed' || event.type === 'response.incomplete' || event.type === 'response.failed')
      return event.response;
  }
  throw brokenReply('The stream ended before the reply did.');
}

const CUT_SHORT: Record<string, FinishReason | undefined> = { max_output_tokens: 'length', content_filter: 'refusal' };

function readReply(reply: Reply | undefined, pricing: Pricing | undefined, { tools }: LlmRequest): LlmResponse {
  const { output, status = 'completed', error, usage, incomplete_details } = reply ?? {};
  if (error || !output || status === 'failed')
    throw brokenReply(`The response holds no reply: ${JSON.stringify(error ?? reply)}`, error ?? reply);
  // A model may remark on its work before it answers.
  const parts = output.findLast((item) => item.type === 'message')?.content ?? [];
  const calls = output.filter((item) => item.type === 'function_call');
  const isRefusal = parts.some(({ type }) => type === 'refusal');
  const isWhole = status === 'completed' && (calls.length === 0 || tools);
  return {
    text: parts.map((part) => (part.type === 'refusal' ? part.refusal : part.text)).join(''),
    finishReason: isRefusal ? 'refusal' : isWhole ? 'stop' : (CUT_SHORT[incomplete_details?.reason ?? ''] ?? 'other'),
    usage: usageOf({ input: usage?.input_tokens, output: usage?.output_tokens, ...cacheCountsOf(usage) }, pricing),
    ...(tools &&
      calls.length > 0 && {
        toolCalls: calls.map(({ call_id: id, name, arguments: text }) => ({ id, name, input: parseArguments(text) })),
        providerData: toKeep(output),
      }),
  };
}

/**
 * The output items to send back. The server stores nothing, so id-only reasoning is dropped, along with the ids of the
 * items that depend on it.
 */
function toKeep(output: Output[]): object[] {
  const kept = output.filter((item) => item.type !== 'reasoning' || item.encrypted_content || item.content?.length);
  if (kept.length === output.length) return kept;
  return kept.flatMap<object>((item) => {
    const { id: _, ...unlinked } = item;
    return item.type === 'reasoning' ? item : ['message', 'function_call'].includes(item.type) ? unlinked : [];
  });
}
