import type { LlmClient, LlmRequest, LlmResponse } from '../agent/llm.js';
import { invalid } from '../core/errors.js';
import { excerpt } from '../core/text.js';

/** Text, a whole response, an error to throw, or a function that gives one of those. */
export type ScriptedReply =
  string | LlmResponse | Error | ((request: LlmRequest) => string | LlmResponse | Promise<string | LlmResponse>);

/**
 * Replies by agent, such as `qa`, or by agent and purpose, such as `qa:explain`, which takes precedence. Each reply in
 * a list is given once, in order. A reply that is not in a list answers every call.
 */
export type Script = Readonly<Record<string, ScriptedReply | readonly ScriptedReply[]>>;

/** A reply that calls one of the agent's tools. */
export function callTool(name: string, input: unknown = {}): LlmResponse {
  return { text: '', toolCalls: [{ name, input }] };
}

/** A fake model. It records every request, and fails on one that the script does not expect. */
export class ScriptedLlm implements LlmClient {
  /** Every request received, in order. */
  readonly requests: LlmRequest[] = [];
  readonly #script: Map<string, ScriptedReply | ScriptedReply[]>;
  readonly #unexpected: string[] = [];

  constructor(script: Script) {
    this.#script = new Map(
      Object.entries(script).map(([key, replies]) => [
        key,
        Array.isArray(replies) ? [...replies] : (replies as ScriptedReply),
      ]),
    );
  }

  /** Gives the next reply for the request's agent. */
  async complete(request: LlmRequest): Promise<LlmResponse> {
    const { agent, purpose, messages, signal } = request;
    signal?.throwIfAborted();
    this.requests.push(request);
    const entry = this.#script.get(`${agent}:${purpose}`) ?? this.#script.get(agent);
    const next = Array.isArray(entry) ? entry.shift() : entry;
    if (next === undefined) {
      const message = `The script has no reply left for ${agent}:${purpose}, which asked: ${excerpt(messages.at(-1)?.content ?? '', 200)}`;
      this.#unexpected.push(message);
      // Gates never treat this error code as a reviewer's failure, so the error reaches the test.
      throw invalid(message);
    }
    if (next instanceof Error) throw next;
    const reply = typeof next === 'function' ? await next(request) : next;
    return typeof reply === 'string' ? { text: reply } : reply;
  }

  /** Throws if a call was unexpected, or a listed reply was never used. */
  assertDone(): void {
    const unused = [...this.#script].flatMap(([key, replies]) =>
      Array.isArray(replies) && replies.length > 0 ? `${key} has ${replies.length} of its replies left.` : [],
    );
    const problems = [...this.#unexpected, ...unused];
    if (problems.length > 0) throw invalid(problems.join('\n'));
  }
}
