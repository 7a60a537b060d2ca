import { delay } from '../core/delay.js';
import { LlmError } from '../core/errors.js';

/** How an agent waits out rate limits and outages. */
export interface BackoffOptions {
  /** Default: 5. */
  retries?: number;
  /** The first pause, which doubles each time. A provider's Retry-After takes its place. Default: 1000. */
  delayMs?: number;
  /** The longest pause. A longer Retry-After counts as a spent quota, which suspends a workflow. Default: 120000. */
  maxDelayMs?: number;
}

export async function withBackoff<T>(
  call: () => Promise<T>,
  { retries = 5, delayMs = 1000, maxDelayMs = 120_000 }: BackoffOptions,
  signal: AbortSignal,
): Promise<T> {
  for (let retry = 0; ; retry++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof LlmError) || error.kind === 'quota' || error.kind === 'request') throw error;
      const { retryAfterMs } = error;
      if (retryAfterMs !== undefined && retryAfterMs > maxDelayMs) {
        throw new LlmError(error.message, { kind: 'quota', retryAfterMs, cause: error });
      }
      if (retry >= retries || error.isCrash) throw error;
      // Jitter keeps the reviewers of a panel from all coming back at once.
      const jittered = delayMs * 2 ** retry * (1 + Math.random() / 2);
      await delay(retryAfterMs ?? Math.min(jittered, maxDelayMs), signal);
    }
  }
}
