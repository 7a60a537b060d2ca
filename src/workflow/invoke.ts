import { CountersignError } from '../core/errors.js';
import { refit } from '../core/fit.js';
import { hash } from '../core/hash.js';
import { expectKeys, expectOption } from '../core/options.js';
import { raisedAt } from '../core/scope.js';
import { put, remove } from '../store/records.js';
import { Blobs } from './blobs.js';
import type { Budget } from './budget.js';
import { workflowChanged } from './change-guard.js';
import { cancelledKey } from './end-run.js';
import type { RunEventData } from './events.js';
import type { Execution } from './execution.js';
import type { Executor } from './executor.js';
import { keys } from './keys.js';
import { hasOutlived, type Place } from './place.js';
import { isSameStore } from './prefix-store.js';
import { isReady } from './ready.js';
import { hasEnded, type RunState, waitsFor } from './run.js';
import { expectRun, readRun, saveIndexes, saveState } from './run-records.js';
import { takeSlots } from './slots.js';
import { reviveError } from './stored-error.js';
import { awaitTurn, never } from './waiting.js';

/** How {@link WorkflowContext.invoke} creates its run. */
export interface InvokeOptions {
  /** The child's own limits. Its parent's limits apply too. */
  budget?: Budget;
}

type Ended = Extract<RunEventData, { type: 'child-ended' }> & { seq: number };

/** Stops a workflow that invokes itself endlessly. */
const MAX_DEPTH = 16;

/** Replays a child's end from the journal, or executes the child in this process, for as far as it can go. */
export async function runChild(run: Execution, place: Place, code: Executor, input: unknown, options: InvokeOptions) {
  expectKeys('ctx.invoke', options, 'budget');
  expectOption(
    isSameStore(code.options.store, run.options.store),
    'workflow',
    "one with this run's store",
    code.options.name,
  );
  run.guard.reached(place.path);
  const recalled = run.changes.recall(place);
  const ended =
    recalled?.type === 'child-ended'
      ? recalled
      : await executeUntilEnded(
          run,
          place,
          code,
          recalled?.type === 'child-started' ? recalled.childId : { input, ...options },
        );
  await awaitTurn(run, place, ended.seq);
  if (ended.error) throw raisedAt(place.path, reviveError(ended.error));
  const output = await refit(code.options.output, structuredClone(ended.result));
  return output
    ? output.value
    : run.refuse(
        workflowChanged(
          `The output of "${place.path}" does not fit its schema.`,
          'Restore the schema, or have `migrate` give another result.',
        ),
      );
}

/** Executes a child until it ends. `child` is the id of a started child, or the input and options for a new one. */
async function executeUntilEnded(
  run: Execution,
  place: Place,
  code: Executor,
  child: string | (InvokeOptions & { input: unknown }),
): Promise<Ended> {
  const { activity, children, journal } = run;
  const { path, input } = place;
  const isNew = typeof child !== 'string';
  await run.mayStart(isNew ? path : undefined);
  if (hasOutlived(place)) return never();
  if (run.isEnding) return run.park();
  const childId = isNew ? await activity.busy(() => start(run, place, code, child)) : child;

  for (let isFirst = true; ; isFirst = false) {
    const state = await activity.busy(() => execute(run, place, code, childId, isFirst));
    if (state instanceof Error) return run.refuse(state);
    if (state && hasEnded(state.status)) {
      const cancelled = {
        name: 'CountersignError',
        code: 'cancelled',
        message: `The child run "${childId}" was cancelled.`,
      };
      const outcome = state.status === 'completed' ? { result: state.output } : { error: state.error ?? cancelled };
      const event = {
        type: 'child-ended',
        path,
        input,
        childId,
        ...outcome,
        outlived: hasOutlived(place) || undefined,
      } as const;
      const writes = [remove(cancelledKey(state))];
      const seq = await activity.busy(
        () => new Promise<number>((onStored) => journal.transact(() => ({ events: [event], writes, onStored }))),
      );
      children.unfinished.delete(childId);
      children.ended.set(childId, seq);
      return { ...event, seq };
    }
    if (hasOutlived(place)) return never();
    if (!state) return run.park();
    if (!(await activity.park<boolean>((wake) => children.add(path, { child: state, wake })))) return never();
  }
}

/** Creates the child in its parent's commit, so that cancelling the parent finds it. A retry derives the same id. */
async function start(
  { journal, children, options }: Execution,
  place: Place,
  code: Executor,
  given: InvokeOptions & { input: unknown },
) {
  const { id: parentId, workflow, createdAt, metadata, lineage, isNotified, outbox } = journal.state;
  const { path, input } = place;
  const ids = [...(lineage?.ids ?? []), parentId];
  if (ids.length > MAX_DEPTH)
    throw new CountersignError('limit-exceeded', `Child runs nest at most ${MAX_DEPTH} deep, and "${path}" is deeper.`);
  const id = hash(`${parentId}\n${createdAt}\n${path}\n${input}`);
  const state: RunState = {
    ...(await code.newRun(given.input, { id, metadata, budget: given.budget })),
    parent: { id: parentId, path },
    lineage: { workflow: lineage?.workflow ?? workflow, ids },
    ...(isNotified && { isNotified, outbox: outbox ?? workflow }),
  };
  await journal.transact(async () => {
    const blobs = new Blobs(options.store, id);
    const isStored = await readRun(options.store, id);
    return {
      events: [{ type: 'child-started', path, input, childId: id, workflow: state.workflow }],
      writes: isStored
        ? []
        : [saveState(state, blobs, 0), ...blobs.writes(), ...saveIndexes(state), put(keys.child(parentId, id), 1)],
      state: {},
    };
  });
  children.unfinished.add(id);
  return id;
}

/**
 * Resumes the child if it is ready. Returns its state, the error that prevented this, or `undefined` if the parent is
 * ending.
 */
async function execute(
  run: Execution,
  place: Place,
  code: Executor,
  id: string,
  isFirst: boolean,
): Promise<RunState | Error | undefined> {
  const { store, acceptChanges, replaysChildren } = run.options;
  const free = await takeSlots(place.limits);
  try {
    if (run.isEnding) return undefined;
    const { state } = await expectRun(store, id);
    // The parent may have been resumed with a higher budget, or to try again.
    const mayGoOn = isFirst && (replaysChildren || state.status === 'failed' || waitsFor(state, 'budget', 'quota'));
    if (!mayGoOn && !(await isReady(store, state))) return state;
    const after = await code.resume(id, { signal: run.signal, acceptChanges, parent: run });
    // A retry that was interrupted before it began still has its old error.
    return after.status === 'failed' && run.signal.aborted ? undefined : after;
  } catch (error) {
    return error instanceof Error ? error : new Error(String(error));
  } finally {
    free();
  }
}
