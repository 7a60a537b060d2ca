import type { Answer } from '../approval/answer.js';
import { Approvals } from '../approval/approvals.js';
import type { Notifier } from '../approval/notification.js';
import { Outbox } from '../approval/outbox.js';
import type { Blocked } from '../core/author.js';
import { CountersignError, invalid, messageOf } from '../core/errors.js';
import { expectDuration, expectKeys, expectName, expectOption } from '../core/options.js';
import { checkLogger, type Logger, logging, warn } from '../core/warn.js';
import { expectStore, openFormat } from '../store/format.js';
import { parseRecord, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Change, expectTaskId, noSuchTask } from './change.js';
import type { ClaimOptions } from './claims.js';
import { type Entry, keys } from './keys.js';
import { measure, type TaskMetrics } from './metrics.js';
import { findTasks, readTask, readTree, type TaskFilter } from './queries.js';
import type { Rules } from './rules.js';
import { runTask, TASK_WORKFLOW, type TaskRunOptions, type TaskWork } from './run.js';
import {
  type ClaimedTask,
  type NewTask,
  publicTask,
  type Task,
  type TaskLog,
  type TaskState,
  type TaskTree,
} from './task.js';
import { BUILT_IN_TYPES, checkTypes, type TaskType } from './task-type.js';
import { checkThresholds, type TaskThresholds } from './thresholds.js';
import { type WorkOptions, work } from './work.js';

type Operations = typeof import('./operations.js');
type Edit = (change: Change, task: TaskState, operations: Operations) => unknown;

/** How a {@link TaskBoard} is set up. Every process on one store should use the same options. */
export interface TaskBoardOptions {
  store: Store;
  /** Your own kinds of task, by name. */
  types?: Readonly<Record<string, TaskType>>;
  thresholds?: Partial<TaskThresholds>;
  /** Is notified of each approval request. A failed notification is retried after the board's next change. */
  notify?: Notifier;
  /** Receives the board's warnings. Default: `process.emitWarning`. */
  logger?: Logger;
}

/**
 * Tasks that agents claim and complete, routed through design approval, technical review and QA. What needs a person
 * goes to the same queue as the questions of workflows.
 */
export class TaskBoard {
  readonly store: Store;
  readonly thresholds: TaskThresholds;
  /** The names of its task types. */
  readonly types: readonly string[];
  readonly #ownTypes: Readonly<Record<string, TaskType>>;
  readonly #outbox: Outbox | undefined;
  readonly #logger: Logger | undefined;
  #loading: Promise<{ operations: Operations; rules: Rules }> | undefined;

  constructor(options: TaskBoardOptions) {
    expectKeys('TaskBoard', options, 'store types thresholds notify logger');
    checkLogger(options.logger);
    this.#logger = options.logger;
    expectStore(options.store);
    this.store = options.store;
    this.#outbox = options.notify && new Outbox(options.store, TASK_WORKFLOW, options.notify);
    this.thresholds = checkThresholds(options.thresholds);
    this.#ownTypes = options.types ?? {};
    checkTypes(this.#ownTypes);
    this.types = [...BUILT_IN_TYPES, ...Object.keys(this.#ownTypes)];
  }

  /**
   * Adds a task. For a large `refactor`, it adds and returns the `design_proposal` that must come first. An
   * `implementation_plan` or `fix_bug` that you add yourself does not go to the product owner first.
   */
  async create(task: NewTask): Promise<Task> {
    if (task?.type === 'technical_review')
      throw invalid('The board creates each technical_review itself, when a plan is handed in.');
    return publicTask(await this.#change((change, { createTask }) => createTask(change, task)));
  }

  /** Takes the task of the highest priority that can start, and among equals the oldest. */
  async claim(options: ClaimOptions = {}): Promise<ClaimedTask | undefined> {
    expectKeys('claim', options, 'assignee worker leaseMs');
    for (const assignee of [options.assignee ?? []].flat()) expectName('assignee', assignee);
    if (options.worker !== undefined) expectName('worker', options.worker);
    expectDuration('leaseMs', options.leaseMs);
    await this.advance();
    const { operations } = await this.#load();
    for await (const id of operations.claimable(this.store, options)) {
      const task = await this.#change((change, { claimTask }) => claimTask(change, id, options));
      if (task?.token) return { ...publicTask(task), token: task.token };
    }
    return undefined;
  }

  /**
   * Submits the plan or result that the task `needs`, and creates the tasks that follow. Like `fail`, `block`,
   * `release` and `renew`, it throws `lease-lost` if the claim is no longer held.
   */
  complete(claim: Pick<ClaimedTask, 'id' | 'token'>, result: unknown = {}): Promise<Task> {
    return this.#withClaim(claim, (change, task, { submit }) => submit(change, task, result));
  }

  /**
   * Fails the task and its open descendants. To send work back to its developer, QA instead completes its task with
   * `status: 'failed'`.
   */
  async fail(claim: Pick<ClaimedTask, 'id' | 'token'>, reason: string): Promise<Task> {
    expectName('reason', reason);
    return this.#withClaim(claim, (change, task, { failTask }) => failTask(change, task, reason));
  }

  /** Blocks the task until a person has it retried or ends it. */
  async block(claim: Pick<ClaimedTask, 'id' | 'token'>, reason: string): Promise<Task> {
    expectName('reason', reason);
    return this.#withClaim(claim, (change, task, { blockTask }) => blockTask(change, task, reason));
  }

  /** Gives the task back to the board. */
  release(claim: Pick<ClaimedTask, 'id' | 'token'>): Promise<Task> {
    return this.#withClaim(claim, (change, task) => change.move(task, 'release', `Released by ${task.worker}.`));
  }

  /** Keeps the task for `leaseMs` from now. */
  async renew(claim: Pick<ClaimedTask, 'id' | 'token'>, options: Pick<ClaimOptions, 'leaseMs'> = {}): Promise<Task> {
    expectKeys('renew', options, 'leaseMs');
    const { leaseMs } = options;
    expectDuration('leaseMs', leaseMs);
    return this.#withClaim(claim, (_change, task, { renewClaim }) => renewClaim(task, leaseMs));
  }

  /**
   * Answers for a task that waits for the product owner, waits for the architect or is blocked, and resumes it. A
   * blocked task is tried again on `recheck`, or on `revise` with notes.
   */
  async decide(id: number, answer: Answer): Promise<Task> {
    const { approvalId, type } = (await this.get(id)) ?? {};
    // A board that cannot resume the task must not record the decision either.
    if (type) (await this.#load()).rules.type(type);
    if (approvalId) await new Approvals(this.store).decide(approvalId, answer);
    return this.#edit(id, async (change, task, { takeDecision, reviewPlan }) => {
      if (approvalId) return takeDecision(change, task);
      if (task.status === 'awaiting_architect_approval') return reviewPlan(change, task, answer);
      throw new CountersignError('already-decided', `Task ${id} is ${task.status}, and waits for no decision.`);
    });
  }

  /** Fails a task and its descendants, apart from those that have already ended. */
  async cancel(id: number, reason: string): Promise<Task> {
    expectName('reason', reason);
    return this.#edit(id, (change, task, { cancelTree }) => cancelTree(change, task, reason));
  }

  /** Applies decisions made through {@link Approvals}, and releases tasks whose claims expired. `claim` does so too. */
  async advance(): Promise<void> {
    await openFormat(this.store);
    for await (const { key } of scan(this.store, keys.wake())) {
      const id = Number(key.slice(keys.wake().length));
      // A task of a type that this process does not know must not hold up the others.
      await this.#edit(id, (change, task, { takeDecision }) => takeDecision(change, task)).catch((error) => {
        if (error instanceof CountersignError && error.code === 'store') throw error;
        this.#logging(() =>
          warn('decision-not-taken', `The decision on task ${id} is not yet taken in: ${messageOf(error)}`),
        );
      });
    }
    for await (const record of scan(this.store, keys.claims, undefined, 4)) {
      const { id, claimedUntil = '' } = parseRecord<Entry>(record).value;
      if (Date.parse(claimedUntil) > Date.now()) break;
      await this.#edit(id, (change, task, { expireClaim }) => expireClaim(change, task));
    }
  }

  /** Claims and handles tasks, one at a time, until there are none. Resolves to how many it handled. */
  work(options: WorkOptions): Promise<number> {
    return this.#logging(() => work(this, options));
  }

  /**
   * For a handler: does the work on a claimed task as a workflow run, and resolves to its result, which must be JSON.
   * If the task is released or its worker dies, the next claim resumes after the finished steps. A task that was
   * blocked starts afresh. What a handler does outside this call is repeated.
   */
  async run<T>(task: Pick<Task, 'id'>, work: TaskWork<T>, options: TaskRunOptions = {}): Promise<T | Blocked> {
    expectKeys('run', options, 'signal budget memory');
    expectOption(typeof work === 'function', 'work', 'an async function', work);
    const stored = await this.get(task?.id);
    if (!stored) throw noSuchTask(task.id);
    return runTask(this.store, stored, work, options);
  }

  /** The task with this id, if there is one. */
  async get(id: number): Promise<Task | undefined> {
    expectTaskId(id);
    await openFormat(this.store);
    return readTask(this.store, id);
  }

  /** The newest first. */
  async list(filter: TaskFilter = {}): Promise<Task[]> {
    await openFormat(this.store);
    const tasks: Task[] = [];
    for await (const task of findTasks(this.store, filter)) tasks.push(task);
    return tasks;
  }

  /** The whole tree that a task is in, from its root. */
  async tree(id: number): Promise<TaskTree> {
    await this.get(id);
    return readTree(this.store, id);
  }

  /** Adds a line to a task's log. */
  async log(id: number, message: string, { level = 'info' }: { level?: TaskLog['level'] } = {}): Promise<void> {
    expectName('message', message);
    expectOption(['info', 'warning', 'error'].includes(level), 'level', 'info, warning or error', level);
    await this.#edit(id, (change, task) => change.log(task, message, level));
  }

  /** A task's log, oldest first. Each change of status is in it. */
  async logs(id: number, { level }: { level?: TaskLog['level'] } = {}): Promise<TaskLog[]> {
    if (!(await this.get(id))) throw noSuchTask(id);
    const lines: TaskLog[] = [];
    for await (const record of scan(this.store, keys.log(id))) {
      const { nonce: _nonce, ...line } = parseRecord<TaskLog & { nonce?: string }>(record).value;
      if (!level || line.level === level) lines.push(line);
    }
    return lines;
  }

  /** Computes the board's metrics, which reads every task. */
  async metrics(): Promise<TaskMetrics> {
    await openFormat(this.store);
    return measure(findTasks(this.store, {}));
  }

  #load() {
    this.#loading ??= import('./operations.js').then((operations) => ({
      operations,
      rules: new operations.Rules(this.#ownTypes, this.thresholds),
    }));
    return this.#loading;
  }

  async #change<T>(work: (change: Change, operations: Operations) => Promise<T>): Promise<T> {
    const { operations, rules } = await this.#load();
    const result = await Change.make(this.store, rules, (change) => work(change, operations), Boolean(this.#outbox));
    await this.#logging(() => this.#outbox?.flush());
    return result;
  }

  async #edit(id: number, edit: Edit): Promise<Task> {
    const task = await this.#change(async (change, operations) => {
      const loaded = await change.load(id);
      await edit(change, loaded, operations);
      return loaded;
    });
    return publicTask(task);
  }

  #withClaim(claim: Pick<ClaimedTask, 'id' | 'token'>, edit: Edit): Promise<Task> {
    return this.#edit(claim?.id, (change, task, operations) => {
      operations.expectClaim(task, claim.token);
      return edit(change, task, operations);
    });
  }

  #logging<T>(work: () => T): T {
    return logging(this.#logger, { workflow: TASK_WORKFLOW }, work);
  }
}
