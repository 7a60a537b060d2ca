import type { OpenAI } from 'openai';
import type { LlmClient, LlmRequest } from '../agent/llm.js';
import { messageOf } from '../core/errors.js';
import { expectName, expectOption } from '../core/options.js';
import { completeChat } from './openai/chat.js';
import { expectWholePrompt } from './openai/cut-prompt.js';
import { completeResponse } from './openai/responses.js';
import { callProvider } from './provider-errors.js';
import { checkProviderOptions, type Pricing, type ProviderOptions } from './provider-options.js';
import { preferringStreams } from './streaming.js';

export type { Pricing, ProviderOptions };

type Body = OpenAI.ChatCompletionCreateParamsNonStreaming;

/** How {@link fromOpenAI} calls a model. */
export interface OpenAIOptions
  extends ProviderOptions<Omit<Body, 'model' | 'messages' | 'stream' | 'stream_options' | 'response_format' | 'n'>> {
  model: string;
  /** Whether to stream replies. Default: true, unless the model refuses. */
  stream?: boolean;
  /** Fails a call whose prompt the server seems to have cut. Default: whether the server says that it is Ollama. */
  checkPromptLength?: boolean;
}

/** How {@link fromOpenAIResponses} calls a model. */
export interface OpenAIResponsesOptions
  extends ProviderOptions<
    Omit<OpenAI.Responses.ResponseCreateParamsNonStreaming, 'model' | 'input' | 'instructions' | 'stream'>
  > {
  model: string;
  /** Whether to stream replies. Default: true, unless the model refuses. */
  stream?: boolean;
}

/**
 * Connects to the Chat Completions API of OpenAI or a compatible server, through your own client. It switches to the
 * Responses API for a model that supports only that, unless `params` is set, since parameter names differ there.
 */
export function fromOpenAI(client: Pick<OpenAI, 'chat'>, options: OpenAIOptions): LlmClient {
  expectOption(typeof client?.chat?.completions?.create === 'function', 'client', 'an OpenAI client', client);
  checkProviderOptions(
    options,
    ['model', 'messages', 'stream', 'stream_options', 'response_format', 'n'],
    'model stream checkPromptLength',
  );
  const { model, params, checkPromptLength, ...shared } = options;
  expectName('model', model);
  const send = preferringStreams(options.stream);
  let responses: LlmClient | undefined;
  async function probe(request: LlmRequest) {
    const brief = { ...options, params: { ...params, max_tokens: 1 } };
    return (await callProvider(model, request.signal, () => completeChat(client, brief, request, false))).response;
  }

  return {
    async complete(request) {
      if (responses) return responses.complete(request);
      try {
        const chat = () => send((stream) => completeChat(client, options, request, stream));
        const { response, fingerprint } = await callProvider(model, request.signal, chat);
        if (checkPromptLength ?? fingerprint === 'fp_ollama') await expectWholePrompt(model, request, response, probe);
        return response;
      } catch (error) {
        const isElsewhere = /v1\/responses|not a chat model/i.test(messageOf(error)) && 'responses' in client;
        if (!isElsewhere || params) throw error;
        responses ??= fromOpenAIResponses(client as OpenAI, { ...shared, model });
        return responses.complete(request);
      }
    },
  };
}

/** Connects to OpenAI's Responses API, through your own client. It asks the server to store nothing. */
export function fromOpenAIResponses(client: Pick<OpenAI, 'responses'>, options: OpenAIResponsesOptions): LlmClient {
  expectOption(typeof client?.responses?.create === 'function', 'client', 'an OpenAI client', client);
  checkProviderOptions(options, ['model', 'input', 'instructions', 'stream'], 'model stream');
  expectName('model', options.model);
  const send = preferringStreams(options.stream);
  return {
    complete: (request) =>
      callProvider(options.model, request.signal, () =>
        send((stream) => completeResponse(client, options, request, stream)),
      ),
  };
}
