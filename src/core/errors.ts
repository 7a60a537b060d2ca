import { recogniseAcrossCopies } from './copies.js';
import type { Decision } from './decision.js';
import type { Check } from './gate.js';
import type { Usage } from './usage.js';

/** What went wrong, for programs to branch on. */
export type ErrorCode =
  | 'invalid-input'
  | 'limit-exceeded'
  | 'not-found'
  | 'missing-dependency'
  | 'llm'
  | 'invalid-reply'
  | 'not-accepted'
  | 'rejected'
  | 'not-allowed'
  | 'already-decided'
  | 'cancelled'
  | 'busy'
  | 'lease-lost'
  | 'workflow-changed'
  | 'invalid-step'
  | 'timeout'
  | 'inconclusive'
  | 'git'
  | 'store';

/** The base of every error that the library throws on purpose. */
export class CountersignError extends Error {
  static {
    recogniseAcrossCopies(CountersignError, 'CountersignError');
  }
  override name = 'CountersignError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/**
 * Why a provider gave no reply. `rate-limit` and `unavailable` are retried after a pause, `quota` suspends a workflow,
 * and `request` (a bad key, an unknown model) is final.
 */
export type LlmErrorKind = 'rate-limit' | 'unavailable' | 'quota' | 'request';

/** Thrown by an {@link LlmClient} when the provider gave no reply. */
export class LlmError extends CountersignError {
  static {
    recogniseAcrossCopies(LlmError, 'LlmError');
  }
  override name = 'LlmError';
  readonly kind: LlmErrorKind;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs?: number;
  /** What the call used before it failed. It counts against the budget. */
  readonly usage?: Usage;
  /**
   * @internal A coding agent crashed or stopped responding. The call is retried only once, since it may have run for an
   * hour.
   */
  readonly isCrash?: boolean;

  constructor(
    message: string,
    options: ErrorOptions & {
      kind: LlmErrorKind;
      retryAfterMs?: number;
      usage?: Usage;
      /** @internal */
      isCrash?: boolean;
    },
  ) {
    super('llm', message, options);
    this.kind = options.kind;
    this.retryAfterMs = options.retryAfterMs;
    this.usage = options.usage;
    this.isCrash = options.isCrash;
  }
}

/** An agent was asked as often as allowed, and gave no usable reply. */
export class InvalidReplyError extends CountersignError {
  static {
    recogniseAcrossCopies(InvalidReplyError, 'InvalidReplyError');
  }
  override name = 'InvalidReplyError';

  constructor(
    message: string,
    /** The last reply, exactly as it came. */
    readonly raw: string,
  ) {
    super('invalid-reply', message);
  }
}

/** Work did not pass its gates, and nobody accepted it. */
export class NotAcceptedError extends CountersignError {
  static {
    recogniseAcrossCopies(NotAcceptedError, 'NotAcceptedError');
  }
  override name = 'NotAcceptedError';

  constructor(
    message: string,
    readonly status: 'exhausted' | 'inconclusive' | 'blocked',
    /** The last draft, so that the work is not lost. */
    readonly subject: unknown,
    /** Every verdict, oldest first. */
    readonly checks: Check[],
  ) {
    super('not-accepted', message);
  }
}

/** A person rejected what `ctx.approval` showed them. */
export class RejectedError extends CountersignError {
  static {
    recogniseAcrossCopies(RejectedError, 'RejectedError');
  }
  override name = 'RejectedError';

  constructor(
    message: string,
    readonly decision: Decision,
  ) {
    super('rejected', message);
  }
}

export function invalid(message: string, options?: ErrorOptions): CountersignError {
  return new CountersignError('invalid-input', message, options);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && 'code' in error && error.code === code;
}
