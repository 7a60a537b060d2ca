import type { LlmRequest, LlmResponse } from '../../agent/llm.js';
import { LlmError } from '../../core/errors.js';

/** Matches words, numbers and runs of punctuation: a lower bound on tokens, since a tokeniser rarely joins two. */
const PIECES = /[^\r\n\p{L}\p{N}]?\p{L}[\p{L}'’]*|\p{N}+|[^\s\p{L}\p{N}]+/gu;
const MARGIN = 0.8;
/** Ollama's smallest default context has 2,048 tokens, and it may keep only half. */
const FEWEST_KEPT = 1000;

/**
 * Throws if Ollama silently dropped the start of a prompt that exceeds its context. The only sign is the input token
 * count: too low for the text, or a round number that a longer prompt does not raise. `probe` asks for one token.
 */
export async function expectWholePrompt(
  model: string,
  request: LlmRequest,
  { usage }: LlmResponse,
  probe: (request: LlmRequest) => Promise<LlmResponse>,
): Promise<void> {
  const { system, messages } = request;
  const read = usage?.inputTokens;
  if (!read) return;
  const texts = [
    system,
    ...messages.flatMap(({ content, toolResults = [] }) => [content, ...toolResults.map((each) => each.content)]),
  ];
  const fewest = texts.reduce((sum, text) => sum + (text.match(PIECES)?.length ?? 0), 0);
  if (fewest < FEWEST_KEPT || read >= fewest * MARGIN) {
    if (read % 256 !== 0 && read % 500 !== 0) return;
    const longer = await probe({ ...request, system: `${system} And one more sentence.`, onActivity: undefined });
    if (longer.usage?.inputTokens !== read) return;
  }
  throw new LlmError(
    `The prompt exceeds the context length of ${model}, and the server cut it: it read only ${read} tokens${fewest > read ? ` of about ${fewest} or more` : ''}. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or set num_ctx in the model's Modelfile.`,
    { kind: 'request', usage },
  );
}
