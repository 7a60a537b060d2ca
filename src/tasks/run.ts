import { randomUUID } from 'node:crypto';
import { Blocked } from '../core/author.js';
import { LlmError } from '../core/errors.js';
import { overriding, type Scope } from '../core/scope.js';
import type { Store } from '../store/store.js';
import { transact } from '../store/transaction.js';
import type { Budget } from '../workflow/budget.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { RunMemory } from '../workflow/run-memory.js';
import { Runs } from '../workflow/runs.js';
import { reviveError } from '../workflow/stored-error.js';
import { Workflow } from '../workflow/workflow.js';
import { keys } from './keys.js';
import type { TaskState } from './task.js';

/** The name under which the work on tasks is listed among a store's runs. */
export const TASK_WORKFLOW = 'task-board';

/** How the work on a task is run. */
export interface TaskRunOptions {
  /** The signal that the handler was given. */
  signal?: AbortSignal;
  /** The budget for this task. When it is spent, the task is blocked. */
  budget?: Budget;
  memory?: RunMemory;
}

/** The work on a task. Its scope cannot ask people: to reach a person, return a {@link Blocked}. */
export type TaskWork<T> = (scope: Scope & Pick<WorkflowContext, 'advice'>) => Promise<T | Blocked>;

type Output<T> = { result: T } | { blocked: string };

export async function runTask<T>(
  store: Store,
  { id: taskId, type }: Pick<TaskState, 'id' | 'type'>,
  work: TaskWork<T>,
  { signal, budget, memory }: TaskRunOptions,
): Promise<T | Blocked> {
  const workflow = new Workflow<void, Output<T>>({
    name: TASK_WORKFLOW,
    store,
    budget,
    memory,
    async run(ctx) {
      const scope = ctx.child(type);
      const result = await work(overriding(scope, () => ({ ask: async () => undefined })));
      return result instanceof Blocked ? { blocked: result.reason } : { result };
    },
  });
  const id = await transact(store, async (transaction) => {
    const known = await transaction.get<string>(keys.run(taskId));
    const fresh = `task-${taskId}-${randomUUID().slice(0, 8)}`;
    if (!known) transaction.set(keys.run(taskId), fresh);
    return known ?? fresh;
  });
  await workflow.create(undefined, { id, metadata: { task: String(taskId) } });
  // A new Countersign release may have changed the gates, and no person is present to accept the change.
  const run = await workflow.resume(id, { signal, acceptChanges: true });

  if (run.status === 'completed') return 'blocked' in run.output ? new Blocked(run.output.blocked) : run.output.result;
  if (run.status === 'failed') throw reviveError(run.error);
  const [wait] = run.waiting;
  if (wait?.reason === 'quota') throw new LlmError(wait.message, { kind: 'quota' });
  // Cancel a run that no later claim will resume: it is out of budget, or its task has ended meanwhile.
  if (wait?.reason === 'budget' || !(await store.get(keys.run(taskId)))) await workflow.cancel(id);
  signal?.throwIfAborted();
  return new Blocked(
    wait?.reason === 'budget'
      ? wait.message.replace(/Resume.*/, 'Another try starts with a new one.')
      : `Its run ${id} was cancelled.`,
  );
}

export async function cancelRun(store: Store, id: string): Promise<void> {
  const runs = new Runs(store);
  if (await runs.get(id)) await runs.cancel(id);
}
