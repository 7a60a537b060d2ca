import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'eventemitter3';
import pLimit from 'p-limit';
import { POLICY_KEYS, policyIn } from '../approval/policy.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { checkLogger } from '../core/warn.js';
import { openFormat } from '../store/format.js';
import { commit } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import { checkBudget } from './budget.js';
import { cancel } from './end-run.js';
import type { RunEvent, WorkflowEvents } from './events.js';
import { Executor } from './executor.js';
import { guardListeners } from './listeners.js';
import type { CreateOptions, ResumeOptions, WorkerOptions, WorkflowOptions } from './options.js';
import { readyRecords, resumeIfReady } from './ready.js';
import { hasEnded, publicRun, type Run, type RunState } from './run.js';
import { saveIndexes, saveState } from './run-records.js';
import { Runs } from './runs.js';
import { work } from './worker.js';

/** A workflow of any input and output, for lists of them. */
export type AnyWorkflow = Pick<
  Workflow<unknown, unknown, never>,
  'name' | 'version' | 'store' | 'runs' | 'create' | 'start' | 'resume' | 'resumeReady' | 'get' | 'cancel'
> & {
  on(event: 'event', listener: (event: RunEvent) => void): unknown;
  off(event: 'event', listener: (event: RunEvent) => void): unknown;
  /** @internal */
  executor?: Executor;
};

/** An async function whose steps survive a crash, and that can wait days for a person while holding no process. */
export class Workflow<Input = void, Output = unknown, Given = Input> extends EventEmitter<WorkflowEvents> {
  readonly name: string;
  readonly version: string | number | undefined;
  readonly store: Store;
  /** Lists, watches, signals, cancels and prunes the runs in this workflow's store. */
  readonly runs: Runs;
  /** @internal */
  readonly executor: Executor;
  /** @internal False if resuming a run needs more than the executor, as for a delivery. */
  readonly canBeChild: boolean = true;
  readonly #starting = new Map<string, Promise<Run<Input, Output>>>();

  constructor(options: WorkflowOptions<Input, Output, Given>) {
    super();
    expectKeys(
      'Workflow',
      options,
      'name version migrate store run input output failure budget concurrency memory escalation notify logger',
    );
    const { version, migrate } = options;
    const isVersion =
      version === undefined || Number.isFinite(version) || (typeof version === 'string' && version !== '');
    expectOption(isVersion, 'version', 'a string or a number', version);
    expectOption(
      !migrate || (typeof migrate === 'function' && version !== undefined),
      'migrate',
      'a function, given along with `version`',
      migrate,
    );
    checkLogger(options.logger);
    expectKeys('`escalation`', options.escalation ?? {}, POLICY_KEYS);
    policyIn(options.escalation, 'escalation.');
    expectOption(!options.notify || typeof options.notify === 'function', 'notify', 'a function', options.notify);
    expectName('name', options.name);
    expectOption(typeof options.run === 'function', 'run', 'an async function', options.run);
    expectCount('concurrency', options.concurrency);
    this.name = options.name;
    this.store = options.store;
    this.runs = new Runs(options.store);
    this.version = version;
    this.executor = new Executor(options as Executor['options'], {
      onEvent: (event) => {
        this.emit(event.type as 'event', event);
        this.emit('event', event);
      },
      onActivity: (activity) => void this.emit('activity', activity),
    });
    guardListeners(this);
  }

  /** Stores a run as `pending` and returns at once. `resume` or a worker executes it, in any process. */
  async create(input: Given, options: CreateOptions = {}): Promise<Run<Input, Output>> {
    expectKeys('A new run', options, 'id budget metadata signal affinity');
    const { store } = this;
    const state = await this.executor.newRun(input, options);
    await openFormat(store);
    const blobs = new Blobs(store, state.id);
    const isNew = await commit(store, [saveState(state, blobs, 0), ...blobs.writes(), ...saveIndexes(state)]);
    return this.#view(isNew ? state : await this.executor.read(state.id));
  }

  /** Creates a run and executes it until it completes, fails, suspends or is cancelled. */
  start(input: Given, options: CreateOptions & Pick<ResumeOptions, 'signal'> = {}): Promise<Run<Input, Output>> {
    const { id = randomUUID(), signal } = options;
    const start = async () => {
      const run = await this.create(input, { ...options, id });
      return hasEnded(run.status)
        ? this.#view(await this.executor.afterEnd(await this.executor.read(id)))
        : this.resume(id, { signal });
    };
    const starting = this.#starting.get(id) ?? start().finally(() => this.#starting.delete(id));
    this.#starting.set(id, starting);
    return starting;
  }

  /**
   * Resumes a run. A failed run tries again the steps that failed it; a completed or cancelled one is returned as it
   * is. Throws `busy` while another process has the run, and `workflow-changed` when the code has changed too much.
   *
   * A retry runs the step that the error came from, found through `cause`, and each other failed step whose error would
   * escape next. After eight of those, it runs all the later failed steps, even those whose errors were caught. Steps
   * that ran in a `finally`, or in a `catch` that threw again, run again afterwards with the same `idempotencyKey`.
   */
  async resume(id: string, options: ResumeOptions = {}): Promise<Run<Input, Output>> {
    expectName('id', id);
    expectKeys('resume', options, 'signal budget acceptChanges retryCaught redo isAutomatic');
    const checked = { ...options, budget: checkBudget(options.budget) };
    await openFormat(this.store);
    return this.#view(await this.executor.resume(id, checked));
  }

  /**
   * Resumes each run that can make progress: pending, decided, interrupted, past a sleep or a quota's reset, or left by a process
   * that died. Runs that another process has are skipped. Those that could not be resumed are listed in `errors`.
   */
  async resumeReady(options: { concurrency?: number; signal?: AbortSignal } = {}): Promise<{
    runs: Run<Input, Output>[];
    errors: { id: string; error: unknown }[];
  }> {
    expectKeys('resumeReady', options, 'concurrency signal');
    const { concurrency = 4, signal } = options;
    expectCount('concurrency', concurrency);
    const { store } = this;
    await openFormat(store);
    const ids = new Set<string>();
    for await (const { id } of readyRecords(store, this.name)) ids.add(id);
    const runs: Run<Input, Output>[] = [];
    const errors: { id: string; error: unknown }[] = [];
    await pLimit(concurrency).map(ids, async (id) => {
      try {
        const run = await resumeIfReady([this], id, signal);
        if (run) runs.push(run as Run<Input, Output>);
      } catch (error) {
        errors.push({ id, error });
      }
    });
    await this.executor.sendNotifications();
    return { runs, errors };
  }

  /**
   * Starts each run as it becomes ready, in a concurrency slot of its own, until `signal` aborts. It then suspends the
   * runs in progress, and resolves. Any number of workers may share a store. An idle worker reads the store once a
   * second, and a failed run is left alone until `runs.retry`.
   */
  work(options: WorkerOptions = {}): Promise<void> {
    return this.executor.logging(undefined, () => work(this, options));
  }

  /** The same as `runs.get`, with this workflow's types. */
  async get(id: string): Promise<Run<Input, Output> | undefined> {
    const run = await this.runs.get(id);
    return run?.workflow === this.name ? (run as Run<Input, Output>) : undefined;
  }

  /** The same as `runs.cancel`. */
  async cancel(id: string): Promise<Run<Input, Output>> {
    expectName('id', id);
    await openFormat(this.store);
    return this.#view(await this.executor.afterEnd(await cancel(this.store, id)));
  }

  #view(state: RunState): Run<Input, Output> {
    return publicRun(state) as Run<Input, Output>;
  }
}
