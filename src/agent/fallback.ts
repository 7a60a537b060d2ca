import { LlmError } from '../core/errors.js';
import { addUsage, NO_USAGE, type Usage } from '../core/usage.js';
import type { LlmClient, LlmRequest, LlmResponse } from './llm.js';

/** How long a client is skipped when its usage limit gives no reset time. */
export const DEFAULT_COOLDOWN_MS = 15 * 60_000;
/** A longer wait for a rate limit counts as a spent quota, as it does for an agent's backoff. */
const LONG_WAIT_MS = 120_000;
/** After this many failures in a row, an outage also counts as a spent quota. */
const OUTAGE_TRIES = 4;

const CUT_OFF =
  'Another agent began this task and was cut off. Any edits that it made are in the directory: check them, and finish the work.';

/** Which of a list's clients to try, by their indexes, and what to do before one is called. */
export interface Turn {
  order: readonly number[];
  onCall?(index: number): unknown;
}

/** Moves calls down a list of clients as each reaches its usage limit. */
export class Fallback {
  readonly #resting = new Map<number, { until: number; message: string }>();
  readonly #failures = new Map<number, number>();

  /** @throws an {@link LlmError} of kind `quota`, with the earliest reset time, when every client is at its limit. */
  async complete(
    clients: readonly LlmClient[],
    request: LlmRequest,
    { order, onCall }: Turn = { order: [...clients.keys()] },
  ): Promise<LlmResponse> {
    if (clients.length === 1) return (clients[0] as LlmClient).complete(request);
    let [sent, wasted]: [LlmRequest, Usage?] = [request];
    for (const index of order) {
      if ((this.#resting.get(index)?.until ?? 0) > Date.now()) continue;
      await onCall?.(index);
      try {
        const response = await (clients[index] as LlmClient).complete(sent);
        this.#failures.delete(index);
        return wasted ? { ...response, usage: addUsage({ ...NO_USAGE, ...response.usage }, wasted) } : response;
      } catch (error) {
        if (!(error instanceof LlmError) || !this.#rests(index, error, request)) throw error;
        if (error.usage) wasted = addUsage({ ...NO_USAGE, ...wasted }, error.usage);
        request.onActivity?.({ kind: 'tool', text: `Moving to the next agent. ${error.message}` });
        if (request.workspace?.access === 'write') sent = { ...request, system: `${request.system}\n\n${CUT_OFF}` };
      }
    }
    const limits = [...this.#resting.values()];
    throw new LlmError(`No agent is left. ${limits.map(({ message }) => message).join(' ')}`, {
      kind: 'quota',
      retryAfterMs: Math.max(0, Math.min(...limits.map(({ until }) => until)) - Date.now()),
      usage: wasted,
    });
  }

  /** Records a failure, and returns whether the client is now to be skipped for a while. */
  #rests(index: number, { kind, retryAfterMs, usage, isCrash, message }: LlmError, { maxCost }: LlmRequest): boolean {
    // The run's own cost budget applies to every client, so switching clients would not help.
    if (kind === 'request' || isCrash || (usage?.cost ?? 0) >= (maxCost ?? Infinity)) return false;
    const failures = (this.#failures.get(index) ?? 0) + 1;
    this.#failures.set(index, failures);
    if (kind !== 'quota' && (retryAfterMs ?? 0) <= LONG_WAIT_MS && failures < OUTAGE_TRIES) return false;
    this.#failures.delete(index);
    this.#resting.set(index, { until: Date.now() + (retryAfterMs ?? DEFAULT_COOLDOWN_MS), message });
    return true;
  }
}
