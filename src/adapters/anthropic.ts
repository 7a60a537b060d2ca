import type { Anthropic } from '@anthropic-ai/sdk';
import type { FinishReason, LlmClient, LlmMessage, LlmRequest, LlmResponse } from '../agent/llm.js';
import { expectName, expectOption } from '../core/options.js';
import { brokenReply, callProvider } from './provider-errors.js';
import { checkProviderOptions, enforceable, type Pricing, type ProviderOptions, usageOf } from './provider-options.js';
import { asArguments, parseArguments } from './streaming.js';
import { restoreTurn } from './tool-turn.js';

export type { Pricing, ProviderOptions };

type Body = Anthropic.MessageCreateParamsStreaming;
type Part = Anthropic.ContentBlockParam;

const RESERVED = ['model', 'system', 'messages', 'max_tokens', 'stream'];
/** The most optional fields in a schema: half of the documented limit, since each one also enlarges the grammar. */
const MAX_OPTIONAL = 12;

/** How {@link fromAnthropic} calls a model. */
export interface AnthropicOptions
  extends ProviderOptions<Omit<Body, 'model' | 'system' | 'messages' | 'max_tokens' | 'stream'>> {
  model: string;
  /** The limit for one reply, thinking included. Default: 16000. */
  maxTokens?: number;
}

/**
 * Connects to Anthropic's Messages API, through your own client. Thinking is left out of the text. For prompt caching,
 * pass `params: { cache_control: { type: 'ephemeral' } }`.
 */
export function fromAnthropic(
  client: { messages: Pick<Anthropic['messages'], 'create'> },
  options: AnthropicOptions,
): LlmClient {
  expectOption(typeof client?.messages?.create === 'function', 'client', 'an Anthropic client', client);
  checkProviderOptions(options, RESERVED, 'model maxTokens');
  const { model, maxTokens = 16_000, pricing, structuredOutput = true, params } = options;
  expectName('model', model);
  expectOption(Number.isInteger(maxTokens) && maxTokens > 0, 'maxTokens', 'a whole number, 1 or more', maxTokens);
  const format = params?.output_config?.format;
  expectOption(!format, 'params.output_config.format', 'left to the adapter', format);

  return {
    complete: (request) =>
      callProvider(model, request.signal, async () => {
        const { system, messages, schema: wanted, signal } = request;
        const schema = wanted && structuredOutput && enforceable(wanted, { maxOptional: MAX_OPTIONAL });
        const tools = request.tools?.map(
          ({ inputSchema, ...rest }) => ({ ...rest, input_schema: inputSchema }) as Anthropic.Tool,
        );
        const body: Body = {
          ...params,
          model,
          max_tokens: maxTokens,
          ...(system && { system }),
          messages: messages.map(toMessage),
          ...(schema && { output_config: { ...params?.output_config, format: { type: 'json_schema', schema } } }),
          ...(tools && { tools: [...(params?.tools ?? []), ...tools] }),
          // The SDK refuses a request that could take over ten minutes, unless it streams.
          stream: true,
        };
        return readStream(await client.messages.create(body, { signal, maxRetries: 0 }), pricing, request);
      }),
  };
}

function toMessage({
  role,
  content,
  toolCalls = [],
  toolResults = [],
  providerData,
}: LlmMessage): Anthropic.MessageParam {
  if (toolCalls.length + toolResults.length === 0) return { role, content };
  const results = toolResults.map(
    ({ id, content, isError }): Part => ({ type: 'tool_result', tool_use_id: id, content, is_error: isError }),
  );
  const text: Part[] = content.trim() ? [{ type: 'text', text: content }] : [];
  const calls = toolCalls.map(
    ({ id, name, input }): Part => ({ type: 'tool_use', id, name, input: asArguments(input) }),
  );
  return { role, content: [...results, ...restoreTurn(providerData, { text: 'text', call: 'tool_use' }, text, calls)] };
}

const FINISH_REASONS = new Map<string | null, FinishReason>([
  ['end_turn', 'stop'],
  ['stop_sequence', 'stop'],
  ['max_tokens', 'length'],
  ['model_context_window_exceeded', 'length'],
  ['refusal', 'refusal'],
]);

async function readStream(
  events: AsyncIterable<Anthropic.RawMessageStreamEvent>,
  pricing: Pricing | undefined,
  { tools, onActivity }: LlmRequest,
): Promise<LlmResponse> {
  const blocks = new Map<number, Block>();
  let stopReason: string | null = null;
  let ended = false;
  const counts: Partial<Anthropic.MessageDeltaUsage> = {};
  // Counts are running totals, and a null keeps the previous value.
  const count = (usage: object | undefined) =>
    Object.assign(counts, Object.fromEntries(Object.entries(usage ?? {}).filter(([, value]) => value !== null)));

  for await (const event of events) {
    if (event.type === 'message_start') count(event.message.usage);
    if (event.type === 'content_block_start') blocks.set(event.index, { ...event.content_block });
    if (event.type === 'content_block_delta') {
      blocks.set(event.index, extend(blocks.get(event.index) ?? { type: 'text' }, event.delta));
      if (event.delta.type === 'text_delta') onActivity?.({ kind: 'text', text: event.delta.text });
    }
    if (event.type === 'message_delta') {
      stopReason = event.delta.stop_reason ?? stopReason;
      count(event.usage);
    }
    if (event.type === 'message_stop') ended = true;
  }
  // The SDK ends the loop without an error when the stream is aborted or closed early.
  if (!ended) throw brokenReply('The stream ended before the reply did.');

  const { input_tokens: fresh, cache_read_input_tokens: cacheRead, cache_creation_input_tokens: cacheWrite } = counts;
  // Anthropic's `input_tokens` leaves out what was read from the cache or written to it.
  const input = typeof fresh === 'number' ? fresh + (cacheRead ?? 0) + (cacheWrite ?? 0) : undefined;
  const ofType = (pattern: RegExp) => [...blocks.values()].filter(({ type }) => pattern.test(type));
  const calls = tools && stopReason === 'tool_use' ? ofType(/^tool_use$/) : [];
  return {
    text: ofType(/^text$/)
      .map(({ text }) => text)
      .join(''),
    finishReason: calls.length > 0 ? 'stop' : (FINISH_REASONS.get(stopReason) ?? 'other'),
    usage: usageOf({ input, output: counts.output_tokens, cacheRead, cacheWrite }, pricing),
    ...(calls.length > 0 && {
      toolCalls: calls.map(({ id, name = '', json, input }) => ({ id, name, input: parseArguments(json || input) })),
      // The API refuses a turn with tools that has lost its signed thinking, and also a blank text.
      providerData: [...blocks.values()]
        .filter(({ type, text }) => type !== 'text' || text?.trim())
        .map(({ json, ...block }) => (json ? { ...block, input: parseArguments(json) } : block)),
    }),
  };
}

/** A block of any kind, with the pieces of a tool's input in `json`. */
type Block = { type: string; input?: unknown; citations?: unknown[] | null } & Partial<
  Record<'text' | 'thinking' | 'signature' | 'json' | 'id' | 'name', string>
>;

function extend(block: Block, delta: Anthropic.RawContentBlockDelta): Block {
  if (delta.type === 'text_delta') block.text = (block.text ?? '') + delta.text;
  if (delta.type === 'thinking_delta') block.thinking = (block.thinking ?? '') + delta.thinking;
  if (delta.type === 'input_json_delta') block.json = (block.json ?? '') + delta.partial_json;
  if (delta.type === 'signature_delta') block.signature = delta.signature;
  if (delta.type === 'citations_delta') block.citations = [...(block.citations ?? []), delta.citation];
  return block;
}
