import { randomUUID } from 'node:crypto';
import { enqueue } from '../approval/outbox.js';
import { readRequest, saveRequest, withdrawRequest } from '../approval/request.js';
import type { Choice, Question } from '../core/decision.js';
import { CountersignError, invalid } from '../core/errors.js';
import { hash } from '../core/hash.js';
import { expectOption } from '../core/options.js';
import { excerpt } from '../core/text.js';
import type { Store } from '../store/store.js';
import { type Transaction, transact } from '../store/transaction.js';
import { type Entry, indexKeys, keys } from './keys.js';
import type { Rules } from './rules.js';
import { cancelRun, TASK_WORKFLOW } from './run.js';
import type { TaskLog, TaskState } from './task.js';
import { type Move, TRANSITIONS } from './transitions.js';

const MAX_TASK_BYTES = 1024 * 1024;

/** Changes to tasks, their indexes, their logs and the approval queue, which are stored together or not at all. */
export class Change {
  readonly now = new Date().toISOString();
  readonly #tasks = new Map<number, { task: TaskState; before: TaskState | undefined }>();
  readonly #lines: { key: string; line: TaskLog }[] = [];
  /** Runs to cancel after the commit: no worker is executing them, and no later claim will resume them. */
  readonly #abandoned: string[] = [];
  #lastId: number | undefined;

  private constructor(
    readonly store: Store,
    readonly rules: Rules,
    private readonly transaction: Transaction,
    private readonly notifies: boolean,
  ) {}

  /** Runs `work` in a transaction, and retries it whenever another writer conflicts. */
  static async make<T>(store: Store, rules: Rules, work: (change: Change) => Promise<T>, notifies = false): Promise<T> {
    const { result, abandoned } = await transact(store, async (transaction) => {
      const change = new Change(store, rules, transaction, notifies);
      const result = await work(change);
      await change.#write();
      return { result, abandoned: change.#abandoned };
    });
    for (const id of abandoned) await cancelRun(store, id);
    return result;
  }

  /** Loads a task. Mutations of the returned object are stored when the change commits. */
  async load(id: number): Promise<TaskState> {
    expectTaskId(id);
    const loaded = this.#tasks.get(id)?.task;
    if (loaded) return loaded;
    const before = await this.transaction.get<TaskState>(keys.task(id));
    if (!before) throw noSuchTask(id);
    const task = structuredClone(before);
    this.#tasks.set(id, { task, before });
    return task;
  }

  async insert(fields: Omit<TaskState, 'id'>): Promise<TaskState> {
    this.#lastId = (this.#lastId ?? (await this.transaction.get<number>(keys.lastId)) ?? 0) + 1;
    const task = { id: this.#lastId, ...fields };
    this.#tasks.set(task.id, { task, before: undefined });
    return task;
  }

  log(task: TaskState, message: string, level: TaskLog['level'] = 'info'): void {
    this.#lines.push({ key: keys.log(task.id, ++task.logLength), line: { at: this.now, level, message } });
  }

  /** The only place where a task's status changes. Also ends the claim or approval request of the old status. */
  async move(task: TaskState, move: Move, message: string): Promise<void> {
    const status = TRANSITIONS[task.status][move];
    if (!status) throw invalid(`Task ${task.id} is ${task.status}, so that cannot be done.`);
    const request = task.approvalId && (await readRequest(this.store, task.approvalId));
    if (request) this.transaction.add(withdrawRequest(request));
    const runId = move !== 'claim' && move !== 'release' && (await this.transaction.get<string>(keys.run(task.id)));
    if (runId) this.transaction.set(keys.run(task.id), undefined);
    if (runId && (task.status !== 'running' || (task.claimedUntil ?? '') <= this.now)) this.#abandoned.push(runId);
    Object.assign(task, {
      status,
      token: undefined,
      claimedUntil: undefined,
      approvalId: undefined,
      reason: undefined,
    });
    if (move === 'fail' || move === 'block' || move === 'askOwner') task.reason = message;
    if (move === 'askOwner' || move === 'askArchitect') task.askedAt = this.now;
    this.log(
      task,
      `Now ${status.replaceAll('_', ' ')}. ${message}`,
      move === 'fail' ? 'error' : move === 'block' ? 'warning' : 'info',
    );
  }

  ask(task: TaskState, question: Question & { kind: 'sign-off' | 'escalation'; choices: readonly Choice[] }): void {
    const id = hash(randomUUID()).slice(0, 12);
    const request = { ...question, id, status: 'pending', requestedAt: this.now, taskId: task.id } as const;
    this.transaction.add(saveRequest({ request, wake: keys.wake(task.id) }));
    task.approvalId = id;
    const news = { id, type: 'approval-requested', at: this.now, message: excerpt(question.summary, 500) } as const;
    if (this.notifies)
      this.transaction.add([enqueue({ ...news, workflow: TASK_WORKFLOW, taskId: task.id, approvalId: id })]);
  }

  async #write(): Promise<void> {
    const { transaction } = this;
    // Log lines never change, so after an uncertain commit the first line's nonce shows whether it was applied.
    for (const [index, { key, line }] of this.#lines.entries()) {
      if (index === 0) await transaction.get(key);
      transaction.set(key, index === 0 ? { ...line, nonce: randomUUID() } : line);
    }
    for (const { task, before } of this.#tasks.values()) {
      const json = JSON.stringify(task);
      if (json === JSON.stringify(before)) continue;
      if (
        json.length > MAX_TASK_BYTES &&
        JSON.stringify([task.context, task.plan, task.result]).length > MAX_TASK_BYTES
      ) {
        throw new CountersignError(
          'limit-exceeded',
          `The context and result of a task may have 1 MB of JSON, and those of this ${task.type} have more.`,
        );
      }
      task.updatedAt = this.now;
      transaction.set(keys.task(task.id), task);
      const [old, now] = [before ? indexKeys(before) : [], indexKeys(task)];
      const entry: Entry = { id: task.id, barred: task.barred, claimedUntil: task.claimedUntil };
      for (const key of old) if (!now.includes(key)) transaction.set(key, undefined);
      for (const key of now) if (!old.includes(key)) transaction.set(key, entry);
    }
    if (this.#lastId) transaction.set(keys.lastId, this.#lastId);
  }
}

export function expectTaskId(id: number): void {
  expectOption(Number.isSafeInteger(id) && id > 0, 'id', "a task's number", id);
}

export function noSuchTask(id: number): CountersignError {
  return new CountersignError('not-found', `There is no task ${id}.`);
}
