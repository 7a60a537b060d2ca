import { setTimeout as sleep } from 'node:timers/promises';
import { Blocked } from '../core/author.js';
import { hasCode, messageOf } from '../core/errors.js';
import { expectDuration, expectKeys, expectOption } from '../core/options.js';
import { clip } from '../core/text.js';
import type { ClaimedTask, Task } from './task.js';
import type { TaskBoard } from './task-board.js';

/**
 * Does a task, and returns its plan or its result, or a {@link Blocked}. If it throws, the task is blocked too. An
 * `LlmError` or a failure of the store stops the worker instead, and the task goes back to the board.
 */
export type TaskHandler = (
  task: Task,
  context: {
    /** Aborts when the worker stops, or loses its claim on the task. */
    signal: AbortSignal;
    board: TaskBoard;
  },
) => unknown;

/** How a worker works. */
export interface WorkOptions {
  /** Handlers by assignee. The assignee is also used as the worker's name. */
  handlers: Readonly<Record<string, TaskHandler>>;
  /** Stops the worker. The current task goes back to the board. */
  signal?: AbortSignal;
  /** Keeps waiting for tasks when there are none. */
  watch?: boolean;
  /** How soon a task comes back if this process dies. The claim is renewed while its handler runs. Default: 30 seconds. */
  leaseMs?: number;
  /** Called with each task as its handler left it. */
  onTask?(task: Task): void;
}

const POLL_MS = 1000;

export async function work(board: TaskBoard, options: WorkOptions): Promise<number> {
  expectKeys('work', options, 'handlers signal watch leaseMs onTask');
  const { handlers, signal = new AbortController().signal, leaseMs = 30_000 } = options;
  const entries = Object.entries(handlers ?? {});
  expectOption(
    entries.length > 0 && entries.every(([, each]) => typeof each === 'function'),
    'handlers',
    'functions, by assignee',
    handlers,
  );
  expectDuration('leaseMs', leaseMs);
  let handled = 0;
  while (!signal.aborted) {
    const claim = await board.claim({ assignee: Object.keys(handlers), leaseMs });
    const handler = claim && handlers[claim.assignee];
    const task = claim && handler && (await handle(board, claim, handler, signal, leaseMs));
    if (task) {
      handled++;
      options.onTask?.(task);
    } else if (!claim && !options.watch) break;
    else await sleep(POLL_MS, undefined, { signal }).catch(() => {});
  }
  return handled;
}

async function handle(
  board: TaskBoard,
  claim: ClaimedTask,
  handler: TaskHandler,
  stop: AbortSignal,
  leaseMs: number,
): Promise<Task | undefined> {
  const lost = new AbortController();
  const renew = () =>
    board.renew(claim, { leaseMs }).catch((error) => hasCode(error, 'lease-lost') && lost.abort(error));
  const renewing = setInterval(renew, leaseMs / 3);
  const signal = AbortSignal.any([stop, lost.signal]);
  const { token: _token, ...task } = claim;
  try {
    const result = await handler(task, { signal, board });
    return await (result instanceof Blocked ? board.block(claim, result.reason) : board.complete(claim, result));
  } catch (error) {
    // A model or store outage would block every task in turn, so it stops the worker instead.
    const isOutage = hasCode(error, 'llm') || hasCode(error, 'store');
    const isNotTheTask = signal.aborted || isOutage || hasCode(error, 'busy');
    const ended = await (isNotTheTask
      ? board.release(claim)
      : board.block(claim, clip(messageOf(error), 4000) || 'Its handler threw.')
    ).catch((later) => {
      if (!hasCode(later, 'lease-lost')) throw later;
    });
    if (isOutage && !signal.aborted) throw error;
    return isNotTheTask ? undefined : (ended ?? undefined);
  } finally {
    clearInterval(renewing);
  }
}
