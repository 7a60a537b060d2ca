import type { OpenAI } from 'openai';
import type { FinishReason, LlmMessage, LlmRequest, LlmResponse } from '../../agent/llm.js';
import { brokenReply } from '../provider-errors.js';
import { cacheCountsOf, enforceable, type Pricing, type ProviderOptions, usageOf } from '../provider-options.js';
import { asArguments, parseArguments } from '../streaming.js';
import { bodyOf } from './body.js';
import { addReasoning, type Reasoning, reasoningIn } from './reasoning.js';

type Body = OpenAI.ChatCompletionCreateParams;
type Call = OpenAI.ChatCompletionMessageFunctionToolCall;
/** Compatible servers leave parts out, and some gateways send an error with status 200. */
type Completion = Partial<OpenAI.ChatCompletion> & { error?: unknown };

/** A turn's `providerData`. Older journals hold only the list of `calls`. */
interface Kept {
  message?: Reasoning;
  calls?: Reasoning[];
}

export async function completeChat(
  client: Pick<OpenAI, 'chat'>,
  { model, params, pricing, structuredOutput = true }: ProviderOptions<object> & { model: string },
  request: LlmRequest,
  stream: boolean,
): Promise<{ response: LlmResponse; fingerprint: string | undefined }> {
  const { system, messages, schema, tools, signal } = request;
  const body = {
    ...params,
    model,
    messages: [...(system ? [{ role: 'system', content: system } as const] : []), ...messages.flatMap(toChat)],
    ...(schema && structuredOutput && { response_format: responseFormat(schema) }),
    ...(tools && {
      tools: tools.map(({ inputSchema: parameters, ...rest }) => ({
        type: 'function',
        function: { ...rest, parameters },
      })),
    }),
    ...(stream && { stream, stream_options: { include_usage: true } }),
  } as Body;
  const pending = client.chat.completions.create(body, { signal, maxRetries: 0 });
  const sent = await bodyOf<Completion, OpenAI.ChatCompletionChunk>(pending, stream);
  const completion = 'whole' in sent ? sent.whole : await gather(sent.events, request);
  return { response: readCompletion(completion, pricing, request), fingerprint: completion?.system_fingerprint };
}

function toChat({
  role,
  content,
  toolCalls,
  toolResults = [],
  providerData,
}: LlmMessage): OpenAI.ChatCompletionMessageParam[] {
  if (toolCalls) {
    const kept: Kept = Array.isArray(providerData) ? { calls: providerData } : (providerData ?? {});
    const calls = toolCalls.map(({ id, name, input }, index): Call => {
      return {
        ...kept.calls?.[index],
        id,
        type: 'function',
        function: { name, arguments: JSON.stringify(asArguments(input)) },
      };
    });
    return [{ role: 'assistant', content, ...kept.message, tool_calls: calls }];
  }
  const results = toolResults.map(({ id, content }) => ({ role: 'tool', tool_call_id: id, content }) as const);
  return content || results.length === 0 ? [...results, { role, content }] : results;
}

/** Uses strict mode if the schema has no optional fields or records, or else JSON mode, which takes no schema. */
function responseFormat(wanted: Record<string, unknown>): Body['response_format'] {
  const schema = enforceable(wanted);
  if (!schema) return { type: 'json_object' };
  return { type: 'json_schema', json_schema: { name: 'reply', strict: true, schema } };
}

/** Assembles a stream's chunks into the completion that a non-streaming request would have returned. */
async function gather(
  chunks: AsyncIterable<OpenAI.ChatCompletionChunk>,
  { onActivity }: LlmRequest,
): Promise<Completion> {
  const completion: Completion = {};
  const calls: OpenCall[] = [];
  const reasoning: Reasoning = {};
  let [content, refusal] = ['', ''];
  let reason: OpenAI.ChatCompletion.Choice['finish_reason'] | undefined;
  for await (const { choices, usage, system_fingerprint } of chunks) {
    Object.assign(completion, usage && { usage }, system_fingerprint && { system_fingerprint });
    expectNoError(choices?.[0]);
    const { delta, finish_reason } = choices?.[0] ?? {};
    const text = textOf(delta?.content ?? null);
    if (text) onActivity?.({ kind: 'text', text });
    content += text;
    refusal += delta?.refusal ?? '';
    reason = finish_reason || reason;
    addReasoning(reasoning, delta ?? {});
    for (const piece of delta?.tool_calls ?? []) addToCalls(calls, piece);
  }
  // The SDK ends the loop without an error when the stream is aborted or closed early.
  if (!reason) throw brokenReply('The stream ended before the reply did.');
  const message = { role: 'assistant' as const, content, refusal, ...reasoning, tool_calls: calls };
  return { ...completion, choices: [{ index: 0, logprobs: null, finish_reason: reason, message }] };
}

type OpenCall = Call & Reasoning & { index?: number };

/** Some servers give every call the same index, or none, and Gemini may send a signature as a piece of its own. */
function addToCalls(calls: OpenCall[], piece: Partial<OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall>): void {
  const { index, id, function: part } = piece;
  const known = calls.findLast((call) => index == null || call.index === index);
  const isNext = id && known?.id ? id !== known.id : index == null && part?.name && known?.function.name;
  const call: OpenCall =
    known && !isNext ? known : { index, id: '', type: 'function', function: { name: '', arguments: '' } };
  if (call !== known) calls.push(call);
  call.id ||= id ?? '';
  call.function.name ||= part?.name ?? '';
  call.function.arguments += part?.arguments ?? '';
  addReasoning(call, piece);
}

function readCompletion(
  completion: Completion | undefined,
  pricing: Pricing | undefined,
  { tools }: LlmRequest,
): LlmResponse {
  const { choices, usage, error } = completion ?? {};
  const choice = choices?.[0];
  if (error || !choice?.message) throw noReply(error ?? completion);
  expectNoError(choice);
  const calls = (tools && (choice.message.tool_calls as Call[] | undefined)) || [];
  return {
    text: textOf(choice.message.content) || (choice.message.refusal ?? ''),
    finishReason: finishReasonOf(choice, calls.length > 0),
    usage: usageOf({ input: usage?.prompt_tokens, output: usage?.completion_tokens, ...cacheCountsOf(usage) }, pricing),
    ...(calls.length > 0 && {
      toolCalls: calls.map(({ id, function: called }) => ({
        id,
        name: called?.name,
        input: parseArguments(called?.arguments),
      })),
      providerData: { message: reasoningIn(choice.message), calls: calls.map(reasoningIn) } satisfies Kept,
    }),
  };
}

function noReply(body: unknown): Error {
  return brokenReply(`The response holds no reply: ${JSON.stringify(body)}`, body);
}

/** OpenRouter reports a failure of the provider behind it in the choice. */
function expectNoError(choice: object | undefined): void {
  if (choice && 'error' in choice && choice.error) throw noReply(choice.error);
}

/** Some servers send a list of parts, with the model's reasoning among them. */
function textOf(content: string | { type: string; text?: string }[] | null): string {
  if (!Array.isArray(content)) return content ?? '';
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

const FINISH_REASONS = new Map<string | undefined, FinishReason>([
  ['stop', 'stop'],
  ['length', 'length'],
  ['content_filter', 'refusal'],
  // Compatible servers have their own words for a natural end, or no such field. A null means unfinished.
  ['eos', 'stop'],
  ['eos_token', 'stop'],
  ['stop_sequence', 'stop'],
  [undefined, 'stop'],
]);

function finishReasonOf({ message, finish_reason }: OpenAI.ChatCompletion.Choice, usesOurTools: boolean): FinishReason {
  // A refusal and a forced tool call both come with `stop`.
  if (message.refusal) return 'refusal';
  const reason = FINISH_REASONS.get(finish_reason) ?? 'other';
  if (usesOurTools) return finish_reason === 'tool_calls' ? 'stop' : reason;
  return reason === 'stop' && (message.tool_calls?.length || message.function_call) ? 'other' : reason;
}
