import type { LimitFunction } from 'p-limit';
import { CountersignError } from '../core/errors.js';
import { hash } from '../core/hash.js';
import { cloneJson } from '../core/json.js';
import { expectOption } from '../core/options.js';
import { raisedAt } from '../core/scope.js';
import { isQuota, runAttempts, type StepFunction, type StepOptions } from '../core/step.js';
import { addUsage, type Usage } from '../core/usage.js';
import { shortfall } from './budget.js';
import type { Execution } from './execution.js';
import type { RunWait } from './run.js';
import { takeSlots } from './slots.js';
import { reviveError, type StoredError, storeError } from './stored-error.js';

/** Where in the run something happens. */
export interface Place {
  path: string;
  /** A hash of what was declared as input here and in the scopes above. */
  input: string | undefined;
  /** Innermost first. */
  limits: readonly LimitFunction[];
}

type Ending = { result?: unknown } | { error: StoredError } | { parked: RunWait | undefined };

/** Replays a step from the journal, or runs it and journals the outcome. */
export async function runStep<T>(run: Execution, place: Place, work: StepFunction<T>, options: StepOptions) {
  let ending: Ending | undefined = recall(run, place);
  if (!ending) {
    await run.guard.hold(place.path);
    ending = await run.activity.busy(async () => {
      const free = await takeSlots(place.limits);
      try {
        return await perform(run, place, work, options);
      } finally {
        free();
      }
    });
  }
  if ('parked' in ending) return run.park(ending.parked);
  if ('error' in ending) throw raisedAt(place.path, reviveError(ending.error));
  return cloneJson(ending.result, place.path) as T;
}

/** Replays a checkpoint's result, or enters it. A failure is not journalled: the steps inside replay their own. */
export async function runCheckpoint<T>(run: Execution, place: Place, work: () => T | Promise<T>): Promise<T> {
  const { path, input } = place;
  const recalled = recall(run, place);
  if (recalled?.type === 'checkpoint-completed') return cloneJson(recalled.result, path) as T;

  await run.guard.hold(path);
  const free = await run.activity.busy(() => takeSlots(place.limits));
  if (run.isEnding) {
    free();
    return run.park();
  }
  let result: T;
  try {
    result = cloneJson(await run.activity.inCheckpoint(path, free, work), `The result of "${path}"`);
  } catch (error) {
    if (run.signal.aborted || isQuota(error)) return run.park(quotaWait(path, error));
    throw error;
  }
  await run.activity.busy(() => run.journal.append({ type: 'checkpoint-completed', path, input, result }));
  return cloneJson(result, path);
}

function recall(run: Execution, { path, input }: Place) {
  const outcome = run.history.outcomes.get(path);
  if (!outcome || outcome.input === input) return outcome;
  run.guard.inputChanged(path);
  return undefined;
}

async function perform<T>(run: Execution, place: Place, work: StepFunction<T>, options: StepOptions): Promise<Ending> {
  const { journal, signal } = run;
  const { path, input } = place;
  const { calls, agent } = options;
  if (run.isEnding) return { parked: undefined };

  if (calls) {
    const message = shortfall(run.budget, journal.state, calls);
    if (message) return { parked: { reason: 'budget', path, message } };
    journal.update({ usage: addUsage(journal.state.usage, { calls }) });
    await journal.append({ type: 'step-started', path, calls, agent });
  } else {
    journal.note({ type: 'step-started', path });
  }

  let usage: Usage | undefined;
  const spend = (spent: Usage) => {
    usage = meter(run, usage, spent, Boolean(calls));
  };
  const { id, createdAt } = journal.state;
  const idempotencyKey = hash(`${id}\n${createdAt}\n${path}\n${input}`);

  let ending: { result: unknown } | { error: StoredError };
  try {
    const attempts = () => runAttempts(path, work, options, { signal, idempotencyKey, spend });
    ending = { result: cloneJson(await run.activity.inStep(path, attempts), `The result of the step "${path}"`) };
  } catch (error) {
    // Neither is the step's own failure, so it runs again when the run is resumed.
    if (signal.aborted || isQuota(error)) return { parked: quotaWait(path, error) };
    ending = { error: storeError(error) };
  }
  const common = { path, input, usage };
  await journal.append(
    'error' in ending
      ? { type: 'step-failed', ...common, ...ending }
      : { type: 'step-completed', ...common, ...ending },
  );
  return ending;
}

/** Adds to the run's totals, and returns the step's. */
function meter({ journal }: Execution, before: Usage | undefined, spent: Usage, isCall: boolean): Usage {
  const after = { ...before };
  for (const key of ['inputTokens', 'outputTokens', 'cost'] as const) {
    const amount = spent[key];
    if (amount === undefined) continue;
    expectOption(Number.isFinite(amount) && amount >= 0, `usage.${key}`, 'a number, 0 or more', amount);
    after[key] = (after[key] ?? 0) + amount;
  }
  const unmetered = new Set(journal.state.unmetered);
  if (isCall && after.cost === undefined) unmetered.add('cost');
  if (isCall && (after.inputTokens ?? after.outputTokens) === undefined) unmetered.add('tokens');
  journal.update({ usage: addUsage(journal.state.usage, { ...spent, calls: 0 }), unmetered: [...unmetered] });
  return after;
}

function quotaWait(path: string, error: unknown): RunWait | undefined {
  if (!isQuota(error)) return undefined;
  const wait: RunWait = { reason: 'quota', path, message: error.message };
  if (error.retryAfterMs !== undefined) wait.resumeAt = new Date(Date.now() + error.retryAfterMs).toISOString();
  return wait;
}

export function duplicateName(path: string): CountersignError {
  const remedy = 'Give each its own name, or its own scope with `ctx.child(name)`.';
  return new CountersignError('invalid-step', `"${path}" is used twice in this run. ${remedy}`);
}
