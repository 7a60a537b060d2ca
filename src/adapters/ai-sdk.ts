import type { CallSettings, generateText, LanguageModel } from 'ai';
import type { FinishReason, LlmClient } from '../agent/llm.js';
import { expectOption } from '../core/options.js';
import { explainMissing } from '../core/peer.js';
import { callProvider } from './provider-errors.js';
import { checkProviderOptions, enforceable, type Pricing, type ProviderOptions, usageOf } from './provider-options.js';

export type { Pricing, ProviderOptions };

const RESERVED = ['model', 'system', 'prompt', 'messages', 'output', 'maxRetries', 'abortSignal'];

/** How {@link fromAiSdk} calls a model. */
export type AiSdkOptions = ProviderOptions<
  Omit<CallSettings, 'maxRetries' | 'abortSignal'> &
    Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'experimental_telemetry'>
>;

const FINISH_REASONS = new Map<string, FinishReason>([
  ['stop', 'stop'],
  ['length', 'length'],
  ['content-filter', 'refusal'],
]);

/** Connects to any language model of the Vercel AI SDK. */
export function fromAiSdk(model: LanguageModel, options: AiSdkOptions = {}): LlmClient {
  const isModel = typeof model === 'string' ? model.trim() !== '' : typeof model?.doGenerate === 'function';
  expectOption(isModel, 'model', 'a language model of the AI SDK, or its id', model);
  checkProviderOptions(options, RESERVED);
  const { pricing, structuredOutput = true, params } = options;

  return {
    async complete({ system, messages, schema: wanted, signal }) {
      const { generateText, Output } = await import('ai').catch(explainMissing('ai', 'This model'));
      return callProvider(typeof model === 'string' ? model : model.modelId, signal, async () => {
        // Any provider may be behind the model, so only what the strictest of them accepts is sent.
        const schema = wanted && structuredOutput && enforceable(wanted);
        const { text, finishReason, toolCalls, usage } = await generateText({
          ...params,
          model,
          system: system || undefined,
          messages,
          // `Output.object` throws on a reply that is not JSON. The agent needs that reply, to ask again.
          ...(schema && {
            output: { ...Output.text(), responseFormat: Promise.resolve({ type: 'json', name: 'reply', schema }) },
          }),
          maxRetries: 0,
          abortSignal: signal,
        });
        const reason = FINISH_REASONS.get(finishReason) ?? 'other';
        const { cacheReadTokens: cacheRead, cacheWriteTokens: cacheWrite } = usage.inputTokenDetails;
        return {
          text,
          finishReason: reason === 'stop' && toolCalls.some((call) => !call.providerExecuted) ? 'other' : reason,
          usage: usageOf({ input: usage.inputTokens, output: usage.outputTokens, cacheRead, cacheWrite }, pricing),
        };
      });
    },
  };
}
