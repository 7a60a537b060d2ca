import { delay } from './delay.js';
import { CountersignError, LlmError } from './errors.js';
import { expectCount, expectDuration, expectKeys, expectOption } from './options.js';
import type { Usage } from './usage.js';

/** What a step's function is given. */
export interface StepContext {
  /** Aborts on a timeout, and when the run is cancelled, fails or is interrupted. */
  signal: AbortSignal;
  /** The same on every retry and after every crash. Pass it to services that must act only once. */
  idempotencyKey: string;
  /** Counted from 1. */
  attempt: number;
  /** Counts tokens and cost against the run's budget. They are stored with the step's outcome. */
  spend(usage: Usage): void;
  /** @internal Absent outside a run. */
  run?: StepRun;
}

/** What a model or a coding agent is doing right now. */
export interface Activity {
  /** `text` is the next piece of the reply, and `tool` says in a line what tool is being used. */
  kind: 'text' | 'tool';
  text: string;
}

/** What a step that calls a model is told of its run. */
export interface StepRun {
  id: string;
  path: string;
  /** What is left of the cost budget, if there is one. */
  costLeft: number | undefined;
  report(activity: Activity): void;
}

/** The work of a step. Its result must be JSON. */
export type StepFunction<T> = (step: StepContext) => T | Promise<T>;

/** How a step runs. */
export interface StepOptions {
  /** What the result depends on, as JSON. When it changes, the step runs again. */
  input?: unknown;
  /** How many more times to try after a failure. Default: 0. */
  retries?: number;
  /** The pause before the first retry, which doubles each time up to a minute. Default: 200. */
  retryDelayMs?: number;
  /** The limit for each attempt. Default: none. */
  timeoutMs?: number;
  /** How many LLM calls to reserve from the run's budget before starting. Default: 0. */
  calls?: number;
  /** @internal The agent whose call this is. */
  agent?: string;
  /** @internal The tool that the agent calls in this step, instead of its model. */
  tool?: string;
}

export function checkStep(work: unknown, options: StepOptions): void {
  expectOption(typeof work === 'function', 'work', 'a function', work);
  expectKeys('A step', options, 'input retries retryDelayMs timeoutMs calls agent tool');
  expectCount('retries', options.retries, 0);
  expectCount('calls', options.calls, 0);
  expectDuration('retryDelayMs', options.retryDelayMs, 0);
  expectDuration('timeoutMs', options.timeoutMs);
}

/** Runs a step's function under its timeout and retries. */
export async function runAttempts<T>(
  path: string,
  work: StepFunction<T>,
  { retries = 0, retryDelayMs = 200, timeoutMs }: StepOptions,
  context: Omit<StepContext, 'attempt'>,
): Promise<T> {
  const { signal } = context;
  for (let attempt = 1; ; attempt++) {
    signal.throwIfAborted();
    try {
      if (timeoutMs === undefined) return await work({ ...context, attempt });
      return await withTimeout(`Step "${path}"`, timeoutMs, signal, (signal) => work({ ...context, attempt, signal }));
    } catch (error) {
      if (attempt > retries || signal.aborted || isQuota(error)) throw error;
      await delay(Math.min(retryDelayMs * 2 ** (attempt - 1), 60_000), signal);
    }
  }
}

/** Rejects when the time is up, whether or not `work` heeds its signal. */
export async function withTimeout<T>(
  what: string,
  timeoutMs: number,
  outer: AbortSignal,
  work: (signal: AbortSignal) => T | Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new CountersignError('timeout', `${what} timed out after ${timeoutMs} ms.`);
      reject(error);
      controller.abort(error);
    }, timeoutMs);
  });
  try {
    return await Promise.race([work(AbortSignal.any([outer, controller.signal])), expired]);
  } finally {
    clearTimeout(timer);
  }
}

/** Rejects `graceMs` after an abort, if `work` has not settled by then. */
export function rejectAfterAbort<T>(signal: AbortSignal, graceMs: number, work: T | Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    let timer: NodeJS.Timeout | undefined;
    const onAbort = () => {
      timer = setTimeout(() => reject(signal.reason), graceMs);
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort, { once: true });
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => {
        clearTimeout(timer);
        signal.removeEventListener('abort', onAbort);
      });
  });
}

export function isQuota(error: unknown): error is LlmError {
  return error instanceof LlmError && error.kind === 'quota';
}
