import { hash } from '../core/hash.js';
import { cloneJson } from '../core/json.js';
import { type CheckpointOptions, raisedAt } from '../core/scope.js';
import {
  type Activity,
  isQuota,
  runAttempts,
  type StepFunction,
  type StepOptions,
  type StepRun,
} from '../core/step.js';
import type { Usage } from '../core/usage.js';
import type { Execution } from './execution.js';
import { isWithin } from './history.js';
import { merge } from './journal.js';
import { StepMeter } from './meters.js';
import { hasOutlived, type Place } from './place.js';
import { notJson } from './rules.js';
import type { RunWait } from './run.js';
import { takeSlots } from './slots.js';
import { reviveError, type StoredError, storeError } from './stored-error.js';

type Ending = { result?: unknown } | { error: StoredError } | { parked: RunWait | undefined };
const STOPPED: Ending = { parked: undefined };

/** Replays a step from the journal, or runs it and journals the outcome. */
export async function runStep<T>(run: Execution, place: Place, work: StepFunction<T>, options: StepOptions) {
  const recalled = run.changes.recall(place);
  let ending: Ending;
  if (
    recalled?.type === 'step-completed' ||
    recalled?.type === 'step-failed' ||
    recalled?.type === 'checkpoint-completed'
  ) {
    await run.turn(recalled.seq);
    ending = recalled;
  } else {
    const held = run.mayStart(place.path);
    if (held) await held;
    ending = await run.activity.busy(() => perform(run, place, work, options));
  }
  if ('parked' in ending) return run.park(ending.parked);
  if ('error' in ending) throw raisedAt(place.path, reviveError(ending.error));
  return cloneJson(ending.result, place.path) as T;
}

/** Replays a checkpoint's result, or enters it. A failure is not journalled: the steps inside replay their own. */
export async function runCheckpoint<T>(
  run: Execution,
  place: Place,
  work: (inside: Place) => T | Promise<T>,
  options: CheckpointOptions<T>,
): Promise<T> {
  const { path } = place;
  const recalled = run.changes.recall(place, options as CheckpointOptions);
  if (recalled?.type === 'checkpoint-completed') {
    run.guard.reached(path);
    await run.turn(recalled.seq);
    return cloneJson(recalled.result, path) as T;
  }

  // A checkpoint that an earlier execution entered is part of the replay, so it must not wait to start.
  let free = () => {};
  if (!run.wasEntered(path)) {
    await run.mayStart(path);
    free = await run.activity.busy(() => takeSlots(place.limits));
    if (run.isEnding) {
      free();
      return run.park();
    }
  }
  const own = { hasReturned: false };
  let returned: T;
  try {
    const inside = { ...place, checkpoints: [...place.checkpoints, own] };
    returned = await run.activity.inCheckpoint(path, free, () => work(inside));
  } catch (error) {
    if (run.signal.aborted || isQuota(error)) return run.park(quotaWait(path, error));
    if (!run.wasEntered(path)) run.journal.note({ type: 'checkpoint-failed', path });
    throw error;
  }
  const copy = copyResult(run, returned, `The result of "${path}"`);
  if (!copy) return run.park();
  own.hasReturned = true;
  await seal(run, place, copy.result, options.version?.(copy.result));
  return cloneJson(copy.result, path);
}

/** Journals a checkpoint's result. No replay will enter it again, so the waits of its other branches are cancelled. */
async function seal(run: Execution, place: Place, result: unknown, version: string | undefined): Promise<void> {
  const { path, input } = place;
  const isInside = (other: string) => isWithin(other, path);
  run.replay.excuse(path);
  run.guard.excuse(path);
  for (const waits of [run.sleeps, run.signals, run.children]) waits.callOff(isInside);
  await run.mayStart();
  if (!run.isOpen) return run.park();
  await run.activity.busy(async () => {
    const seq = await new Promise<number>((onStored) => {
      const event = {
        type: 'checkpoint-completed',
        path,
        input,
        result,
        version,
        outlived: hasOutlived(place) || undefined,
      } as const;
      void run.journal.transact(async () =>
        merge(await run.questions.withdrawal(isInside), { events: [event], onStored }),
      );
    });
    await run.replay.turn(seq);
  });
}

async function perform<T>(run: Execution, place: Place, work: StepFunction<T>, options: StepOptions): Promise<Ending> {
  const { journal, signal } = run;
  const { path, input, limits } = place;
  const { calls, agent, tool } = options;
  const free = limits.length > 0 ? await takeSlots(limits) : undefined;
  let ending: { result: unknown } | { error: StoredError } | undefined;
  let seq: number;
  try {
    if (run.isEnding) return STOPPED;
    if (calls) {
      const message = run.spending.reserve(calls);
      if (message) return { parked: { reason: 'budget', path, message } };
      await Promise.all([journal.append({ type: 'step-started', path, calls, agent, tool }), run.spending.saveAbove()]);
    } else {
      journal.note({ type: 'step-started', path });
    }

    const spending = new StepMeter(run, calls ?? 0);
    const { id, createdAt } = journal.state;
    const idempotencyKey = hash(`${id}\n${createdAt}\n${path}\n${input}`);
    try {
      const context = {
        signal,
        idempotencyKey,
        spend: (usage: Usage) => spending.spend(usage),
        run: agent === undefined ? undefined : viewOf(run, path, agent),
      };
      const attempts = () => runAttempts(path, work, options, context);
      ending = copyResult(
        run,
        await run.activity.inStep(path, spending.meter, attempts),
        `The result of the step "${path}"`,
      );
    } catch (error) {
      // An abort or a spent quota is not the step's own failure, so the step runs again when the run is resumed.
      if (signal.aborted || isQuota(error)) return { parked: quotaWait(path, error) };
      ending = { error: storeError(error) };
    }
    if (!ending || run.brokeRuleIn(path)) return STOPPED;
    const { usage, shortfall } = spending;
    if (shortfall) return { parked: { reason: 'budget', path, message: shortfall } };

    const outlived = hasOutlived(place) || undefined;
    run.options.onProgress();
    seq = await journal.append(
      'error' in ending
        ? { type: 'step-failed', path, input, usage, outlived, error: ending.error }
        : { type: 'step-completed', path, input, usage, outlived, result: ending.result },
    );
  } finally {
    free?.();
  }
  await run.replay.turn(seq);
  return ending;
}

function viewOf({ journal, spending, options }: Execution, path: string, agent: string): StepRun {
  const { id } = journal.state;
  const report = (activity: Activity) => options.onActivity({ ...activity, runId: id, path, agent });
  return { id, path, costLeft: spending.costLeft, report };
}

/** Copies a result as JSON. If it is not JSON, fails the run and returns `undefined`. */
function copyResult<T>(run: Execution, result: T, what: string): { result: T } | undefined {
  try {
    return { result: cloneJson(result, what) };
  } catch (error) {
    return void run.fail(notJson(error));
  }
}

function quotaWait(path: string, error: unknown): RunWait | undefined {
  if (!isQuota(error)) return undefined;
  const wait: RunWait = { reason: 'quota', path, message: error.message };
  if (error.retryAfterMs !== undefined) wait.resumeAt = new Date(Date.now() + error.retryAfterMs).toISOString();
  return wait;
}
