import type { StoreWrite } from '../store/store.js';
import { CANCELLED } from './end-run.js';
import type { RunEventData } from './events.js';
import type { Execution } from './execution.js';
import type { Landmark } from './history.js';
import { merge, type Transaction } from './journal.js';
import { failureOf, type Retry } from './retry.js';
import type { RunWait } from './run.js';
import { storeError } from './stored-error.js';

/** Why an execution is coming to its end, other than that every branch waits. */
export type End =
  { output: unknown } | { error: unknown } | { interrupted: true } | { refusal: Error } | { rehearsed: true };

export const INTERRUPTED: RunWait = { reason: 'interrupted', message: 'The run was interrupted.' };

const PARENT_FAILED = { name: 'CountersignError', code: 'cancelled', message: 'Its parent has failed.' };

/** The first commit of an execution. `unreached` has the landmarks that its replay did not reach. */
export function opening(retry: Retry, unreached: readonly Landmark[], hadFailed: true | undefined): Transaction {
  const cleared = new Set(retry.clearCleanup(unreached));
  const hasGaps = unreached.some(({ path }) => !cleared.has(path)) || undefined;
  return {
    events: [
      { type: 'run-started', hasGaps, hadFailed },
      ...Array.from(cleared, (path): RunEventData => ({ type: 'steps-cleared', path })),
    ],
    state: { status: 'running', waiting: [], escaped: [], wasCollected: undefined, error: undefined },
    first: true,
  };
}

/**
 * Collects decisions, signals, resumable children and ended sleeps, in the order in which they happened. Version checks
 * for the waits that are still pending are pushed to `checks`.
 */
export async function arrivals(
  { questions, signals, children, sleeps }: Execution,
  checks: StoreWrite[] = [],
): Promise<Transaction | undefined> {
  const now = Date.now();
  const surveys = [await questions.survey(now), await signals.survey(now)];
  for (const survey of surveys) for (const check of survey.checks) checks.push(check);
  const all = [...surveys.flatMap((survey) => survey.arrivals), ...(await children.survey(now)), ...sleeps.dueAt(now)];
  all.sort((a, b) => a.at - b.at);
  return all.length > 0 ? merge(...all) : undefined;
}

/** The last commit of an execution, unless it turns out that the run can continue. */
export async function closing(run: Execution, end: End | undefined): Promise<Transaction | undefined> {
  const { questions, children, guard } = run;
  if (end && ('output' in end || 'error' in end)) {
    const last = 'output' in end ? completion(end.output, run.options.failure(end.output)) : failure(end.error);
    // Children fail with their parent, and so can be resumed with it.
    const fate = 'output' in end ? CANCELLED : ({ status: 'failed', error: PARENT_FAILED } as const);
    return merge(await questions.withdrawal(() => true), await children.end(fate, 'all'), last);
  }

  const checks: StoreWrite[] = [];
  const arrived = end ? undefined : await arrivals(run, checks);
  if (arrived) return arrived;
  // Only redone work can leave a stale request, since the change guard has refused every other cause.
  const isStale = (path: string, id: string) => !questions.isAwaited(id) && !(end && guard.awaits(path));
  const stale = merge(
    await questions.withdrawal(isStale),
    end ? undefined : await children.end(CANCELLED, 'abandoned'),
  );
  if (!end && (run.isEnding || !run.activity.isIdle)) return undefined;
  const asking = questions.waits.filter((wait) => !isStale(wait.path, wait.approvalId));
  const others = [run.signals, children, run.sleeps]
    .flatMap(({ waits }) => waits)
    .filter(({ reason }) => !end || reason !== 'interrupted');
  const waiting = [...(end ? [INTERRUPTED] : []), ...asking, ...others, ...(end ? [] : run.shortages)];
  return merge(stale, { events: [], writes: checks }, suspension(waiting));
}

export function suspension(waiting: RunWait[]): Transaction {
  return { events: [{ type: 'run-suspended', waiting }], state: { status: 'suspended', waiting }, last: true };
}

function completion(output: unknown, whyFailed: string | undefined): Transaction {
  if (whyFailed !== undefined) {
    const error = { name: 'CountersignError', code: 'not-accepted', message: whyFailed };
    return { events: [{ type: 'run-failed', error }], state: { status: 'failed', error, output }, last: true };
  }
  return { events: [{ type: 'run-completed' }], state: { status: 'completed', output }, last: true };
}

function failure(cause: unknown): Transaction {
  const error = storeError(cause);
  return {
    events: [{ type: 'run-failed', error }],
    state: { status: 'failed', error, ...failureOf(cause) },
    last: true,
  };
}
