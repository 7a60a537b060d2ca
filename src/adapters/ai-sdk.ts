import type {
  AssistantContent,
  CallSettings,
  generateText,
  LanguageModel,
  ModelMessage,
  ProviderMetadata,
  StepResult,
  ToolSet,
} from 'ai';
import type { FinishReason, LlmClient, LlmMessage, LlmRequest, LlmResponse } from '../agent/llm.js';
import { expectOption } from '../core/options.js';
import { explainMissing } from '../core/peer.js';
import { brokenReply, callProvider } from './provider-errors.js';
import {
  cacheCountsOf,
  checkProviderOptions,
  enforceable,
  type Pricing,
  type ProviderOptions,
  usageOf,
} from './provider-options.js';
import { asArguments, preferringStreams } from './streaming.js';
import { restoreTurn } from './tool-turn.js';

export type { Pricing, ProviderOptions };

const RESERVED = ['model', 'system', 'prompt', 'messages', 'output', 'maxRetries', 'abortSignal'];

/** How {@link fromAiSdk} calls a model. */
export type AiSdkOptions = ProviderOptions<
  Omit<CallSettings, 'maxRetries' | 'abortSignal'> &
    Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'experimental_telemetry'>
> & {
  /** Whether to stream replies. Default: true, unless the model refuses. */
  stream?: boolean;
};

type Call = Parameters<typeof generateText>[0];
type Step = Pick<StepResult<ToolSet>, 'text' | 'finishReason' | 'toolCalls' | 'usage' | 'content'>;

type Part = Exclude<AssistantContent, string>[number];

/** A turn's `providerData`: its parts, any of which a provider may have signed. */
interface Kept {
  parts?: object[];
  /** Older journals hold `reasoning` and `signatures` instead of `parts`. */
  reasoning?: object[];
  signatures?: ProviderMetadata[];
}

const FINISH_REASONS = new Map<string, FinishReason>([
  ['stop', 'stop'],
  ['length', 'length'],
  ['content-filter', 'refusal'],
]);

/** Connects to any language model of the Vercel AI SDK. */
export function fromAiSdk(model: LanguageModel, options: AiSdkOptions = {}): LlmClient {
  const isModel = typeof model === 'string' ? model.trim() !== '' : typeof model?.doGenerate === 'function';
  expectOption(isModel, 'model', 'a language model of the AI SDK, or its id', model);
  checkProviderOptions(options, RESERVED, 'stream');
  const { pricing, structuredOutput = true, params } = options;
  const send = preferringStreams(options.stream);

  return {
    async complete(request) {
      const sdk = await import('ai').catch(explainMissing('ai', 'This model'));
      const { system, messages, schema: wanted, tools, signal } = request;
      // Any provider may be behind the model, so only what the strictest of them accepts is sent.
      const schema = wanted && structuredOutput && enforceable(wanted);
      const offered = tools?.map(({ name, description, inputSchema }) => [
        name,
        { description, inputSchema: sdk.jsonSchema(inputSchema) },
      ]);
      const call: Call = {
        ...params,
        model,
        system: system || undefined,
        messages: messages.flatMap(toMessages),
        // `Output.object` throws on a reply that is not JSON. The agent needs that reply, to ask again.
        ...(schema && {
          output: { ...sdk.Output.text(), responseFormat: Promise.resolve({ type: 'json', name: 'reply', schema }) },
        }),
        ...(offered && { tools: Object.fromEntries(offered) }),
        maxRetries: 0,
        abortSignal: signal,
      };
      const generate = async (stream: boolean) =>
        (stream && (await streamed(sdk, call, request))) || sdk.generateText(call);
      const name = typeof model === 'string' ? model : model.modelId;
      return readStep(await callProvider(name, signal, () => send<Step>(generate)), pricing, request);
    },
  };
}

function toMessages({ role, content, toolCalls, toolResults, providerData }: LlmMessage): ModelMessage[] {
  if (toolCalls) {
    const { reasoning, parts = reasoning, signatures } = (providerData ?? {}) as Kept;
    const text: Part[] = content ? [{ type: 'text', text: content }] : [];
    const calls = toolCalls.map(({ id: toolCallId, name: toolName, input }, index): Part => {
      const signed = signatures && { providerOptions: signatures[index] };
      return { type: 'tool-call', toolCallId, toolName, input: asArguments(input), ...signed };
    });
    return [{ role: 'assistant', content: restoreTurn(parts, { text: 'text', call: 'tool-call' }, text, calls) }];
  }
  if (!toolResults) return [{ role, content }];
  const results = toolResults.map(({ id: toolCallId, name: toolName, content: value, isError }) => {
    return {
      type: 'tool-result',
      toolCallId,
      toolName,
      output: { type: isError ? 'error-text' : 'text', value },
    } as const;
  });
  return [{ role: 'tool', content: results }, ...(content ? [{ role, content }] : [])];
}

/** Absent when the stream held nothing at all, as from a server that answers only in whole replies. */
async function streamed(
  sdk: typeof import('ai'),
  call: Call,
  { onActivity, signal }: LlmRequest,
): Promise<Step | undefined> {
  // Errors are parts of the stream, and by default they would be logged too.
  const result = sdk.streamText({ ...call, onError() {} } as Parameters<typeof sdk.streamText>[0]);
  let isEmpty = true;
  for await (const part of result.fullStream) {
    if (part.type === 'error' && !sdk.NoOutputGeneratedError.isInstance(part.error))
      throw part.error instanceof Error ? part.error : brokenReply(JSON.stringify(part.error), part.error);
    if (part.type === 'text-delta') onActivity?.({ kind: 'text', text: part.text });
    isEmpty &&=
      !/^(?:text|reasoning|tool)-/.test(part.type) && !('finishReason' in part && part.finishReason !== 'other');
  }
  signal?.throwIfAborted();
  return isEmpty ? undefined : (await result.steps).at(-1);
}

function readStep(step: Step, pricing: Pricing | undefined, { tools }: LlmRequest): LlmResponse {
  const { text, finishReason, usage } = step;
  const calls = step.toolCalls.filter((call) => !call.providerExecuted);
  const reason =
    FINISH_REASONS.get(tools && calls.length > 0 && finishReason === 'tool-calls' ? 'stop' : finishReason) ?? 'other';
  // Some of the SDK's providers leave the cache's counts in the raw usage.
  const raw = cacheCountsOf(usage.raw);
  const { cacheReadTokens, cacheWriteTokens } = usage.inputTokenDetails;
  const cached = { cacheRead: cacheReadTokens || raw.cacheRead, cacheWrite: cacheWriteTokens || raw.cacheWrite };
  return {
    text,
    finishReason: reason === 'stop' && calls.length > 0 && !tools ? 'other' : reason,
    usage: usageOf({ input: usage.inputTokens, output: usage.outputTokens, ...cached }, pricing),
    ...(tools &&
      calls.length > 0 && {
        toolCalls: calls.map(({ toolCallId: id, toolName: name, input }) => ({ id, name, input })),
        providerData: { parts: step.content.flatMap(toKeep) } satisfies Kept,
      }),
  };
}

function toKeep(part: Step['content'][number]): object[] {
  if (part.type === 'reasoning' || (part.type === 'text' && part.text))
    return [{ type: part.type, text: part.text, providerOptions: part.providerMetadata }];
  const isCall = part.type === 'tool-call' && !part.providerExecuted;
  return isCall ? [{ type: part.type, providerOptions: part.providerMetadata }] : [];
}
