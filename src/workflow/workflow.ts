import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'eventemitter3';
import pLimit from 'p-limit';
import { Outbox } from '../approval/outbox.js';
import { POLICY_KEYS, policyIn } from '../approval/policy.js';
import { conform } from '../core/conform.js';
import { hasCode, invalid, messageOf } from '../core/errors.js';
import { cloneJson } from '../core/json.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { NO_USAGE } from '../core/usage.js';
import { openFormat } from '../store/format.js';
import { Lease } from '../store/lease.js';
import { commit, remove } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import { type Budget, checkBudget } from './budget.js';
import { createContext } from './context.js';
import { apartIfSuspect, expectSurvivable } from './crash-loop.js';
import type { RunEvent, WorkflowEvents } from './events.js';
import { Execution } from './execution.js';
import { keys } from './keys.js';
import { LatestActivity } from './latest-activity.js';
import { guardListeners } from './listeners.js';
import { notice } from './notices.js';
import type { CreateOptions, ResumeOptions, WorkerOptions, WorkflowOptions } from './options.js';
import { readyRecords, resumeIfReady } from './ready.js';
import type { Failure } from './retry.js';
import { hasEnded, publicRun, type Run, type RunState } from './run.js';
import { noSuchRun, readHistory, readRun, saveIndexes, saveState } from './run-records.js';
import { Runs } from './runs.js';
import { work } from './worker.js';

/**
 * Only a replay shows whether a second failure would have escaped too, and it shows one at a time. After this many, as when
 * an outage has failed a whole map, the rest are taken to be alike.
 */
const EXACT_PASSES = 8;

/** A workflow of any input and output, for lists of them. */
export type AnyWorkflow = Pick<
  Workflow<unknown, unknown, never>,
  'name' | 'store' | 'runs' | 'create' | 'start' | 'resume' | 'resumeReady' | 'get' | 'cancel'
> & {
  on(event: 'event', listener: (event: RunEvent) => void): unknown;
  off(event: 'event', listener: (event: RunEvent) => void): unknown;
  /** @internal */
  sendNotifications?(): Promise<void>;
};

/** An async function whose steps survive a crash, and that can wait days for a person while holding no process. */
export class Workflow<Input = void, Output = unknown, Given = Input> extends EventEmitter<WorkflowEvents> {
  readonly name: string;
  readonly store: Store;
  /** Lists, reads, cancels and prunes the runs in this workflow's store. */
  readonly runs: Runs;
  readonly #options: WorkflowOptions<Input, Output, Given>;
  readonly #budget: Budget;
  readonly #outbox: Outbox | undefined;
  readonly #starting = new Map<string, Promise<Run<Input, Output>>>();
  /** The runs that this code has refused. They are replayed without a lease, so that a poll writes nothing. */
  readonly #refused = new Set<string>();

  constructor(options: WorkflowOptions<Input, Output, Given>) {
    super();
    expectKeys('Workflow', options, 'name store run input output failure budget concurrency memory escalation notify');
    expectKeys('`escalation`', options.escalation ?? {}, POLICY_KEYS);
    policyIn(options.escalation, 'escalation.');
    expectOption(!options.notify || typeof options.notify === 'function', 'notify', 'a function', options.notify);
    expectName('name', options.name);
    expectOption(typeof options.run === 'function', 'run', 'an async function', options.run);
    expectCount('concurrency', options.concurrency);
    this.name = options.name;
    this.store = options.store;
    this.runs = new Runs(options.store);
    this.#budget = checkBudget(options.budget);
    this.#options = options;
    this.#outbox = options.notify && new Outbox(options.store, options.name, options.notify);
    guardListeners(this);
  }

  /** Stores a run as `pending` and returns at once. `resume` or a worker executes it, in any process. */
  async create(input: Given, options: CreateOptions = {}): Promise<Run<Input, Output>> {
    expectKeys('A new run', options, 'id budget metadata signal affinity');
    const { id = randomUUID(), budget, metadata = {}, affinity } = options;
    expectOption(typeof id === 'string' && /^.{1,200}$/su.test(id.trim()), 'id', '1 to 200 characters', id);
    const { store } = this;
    const now = new Date().toISOString();
    const state: RunState = {
      id,
      workflow: this.name,
      affinity,
      status: 'pending',
      createdAt: now,
      updatedAt: now,
      waiting: [],
      escaped: [],
      unmetered: [],
      isNotified: this.#outbox && true,
      usage: NO_USAGE,
      budget: checkBudget(budget),
      metadata: cloneJson(metadata, 'The metadata'),
      input: cloneJson(
        await conform(this.#options.input, input, "The workflow's input does not match its schema"),
        'The input of the workflow',
      ),
    };
    await openFormat(store);
    const blobs = new Blobs(store, id);
    const isNew = await commit(store, [saveState(state, blobs, 0), ...blobs.writes(), ...saveIndexes(state)]);
    return this.#view(isNew ? state : await this.#read(id));
  }

  /** Creates a run and executes it until it completes, fails, suspends or is cancelled. */
  start(input: Given, options: CreateOptions & Pick<ResumeOptions, 'signal'> = {}): Promise<Run<Input, Output>> {
    const { id = randomUUID(), signal } = options;
    const start = async () => {
      const run = await this.create(input, { ...options, id });
      return hasEnded(run.status)
        ? this.#remember(run).finally(() => this.sendNotifications())
        : this.resume(id, { signal });
    };
    const starting = this.#starting.get(id) ?? start().finally(() => this.#starting.delete(id));
    this.#starting.set(id, starting);
    return starting;
  }

  /**
   * Carries a run on. A failed run tries again the steps that failed it; a completed or cancelled one is returned as
   * it is. Throws `busy` while another process has the run, and `workflow-changed` when its gates have changed.
   */
  async resume(id: string, options: ResumeOptions = {}): Promise<Run<Input, Output>> {
    expectName('id', id);
    expectKeys('resume', options, 'signal budget acceptChanges retryCaught redo isAutomatic');
    const checked = { ...options, budget: checkBudget(options.budget) };
    await openFormat(this.store);
    const before = await this.#read(id);
    if (isFinal(before, options)) return this.#remember(this.#view(before)).finally(() => this.sendNotifications());
    if (!options.isAutomatic) return this.#resume(id, checked, () => {});

    if (this.#refused.has(id)) await this.#execute(id, undefined, checked, () => {});
    return apartIfSuspect(this.store, id, (onProgress) => this.#resume(id, checked, onProgress));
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
        const run = await resumeIfReady(this, id, signal);
        if (run) runs.push(run as Run<Input, Output>);
      } catch (error) {
        errors.push({ id, error });
      }
    });
    await this.sendNotifications();
    return { runs, errors };
  }

  /**
   * Starts each run as it becomes ready, in a slot of its own, until `signal` aborts. It then suspends the runs in hand,
   * and resolves. Any number of workers may share a store.
   */
  work(options: WorkerOptions = {}): Promise<void> {
    return work(this, options);
  }

  /** @internal Sends those that are due. It never rejects. */
  async sendNotifications(): Promise<void> {
    await this.#outbox?.flush();
  }

  /** The same as `runs.get`, with this workflow's types. */
  async get(id: string): Promise<Run<Input, Output> | undefined> {
    const run = await this.runs.get(id);
    return run?.workflow === this.name ? (run as Run<Input, Output>) : undefined;
  }

  /** The same as `runs.cancel`. */
  async cancel(id: string): Promise<Run<Input, Output>> {
    const run = await this.#remember((await this.runs.cancel(id)) as Run<Input, Output>);
    await this.sendNotifications();
    return run;
  }

  async #resume(id: string, options: ResumeOptions, onProgress: () => void): Promise<Run<Input, Output>> {
    const lease = await Lease.acquire(this.store, keys.lease(id), `The run "${id}"`);
    this.#refused.delete(id);
    try {
      return await this.#remember(this.#view(await this.#execute(id, lease, options, onProgress)));
    } catch (error) {
      if (hasCode(error, 'workflow-changed')) this.#refused.add(id);
      if (hasCode(error, 'workflow-changed') && options.isAutomatic) await this.#tellOfRefusal(id, messageOf(error));
      const after = hasCode(error, 'lease-lost') ? await this.#read(id) : undefined;
      if (after?.status !== 'cancelled') throw error;
      for (const event of (await this.runs.events(id)).slice(-1)) this.#announce(event);
      return this.#remember(this.#view(after));
    } finally {
      await lease.abandon();
      // A worker sends them beside its runs, so that a slow receiver holds no slot.
      if (this.#outbox) await (options.isAutomatic ? void this.sendNotifications() : this.sendNotifications());
    }
  }

  /** Nobody is there to see the error. */
  async #tellOfRefusal(id: string, reason: string): Promise<void> {
    if (!this.#outbox) return;
    const message = `The run ${id} of ${this.name} cannot be resumed. ${reason}`;
    await commit(this.store, [notice(await this.#read(id), reason, { type: 'run-stalled', message })]);
  }

  async #execute(
    id: string,
    lease: Lease | undefined,
    options: ResumeOptions,
    onProgress: () => void,
  ): Promise<RunState> {
    const { store, concurrency, output, memory, escalation } = this.#options;
    let untried: Failure | undefined;
    for (let pass = 1; ; pass++) {
      const blobs = new Blobs(store, id);
      const state = await this.#read(id, blobs);
      if (isFinal(state, options)) return state;
      const history = await readHistory(store, id, blobs);

      const latest = new LatestActivity(store);
      const execution = new Execution({
        store,
        lease,
        blobs,
        history,
        budget: this.#budget,
        memory,
        escalation,
        failure: (value) => this.#options.failure?.(value as Output),
        state: {
          ...state,
          ...untried,
          isRemembered: memory && true,
          isNotified: this.#outbox ? true : state.isNotified,
          budget: { ...state.budget, ...options.budget },
        },
        acceptChanges: options.acceptChanges ?? false,
        retries: options.retryCaught ? 'all' : pass > EXACT_PASSES ? 'later' : 'none',
        redo: (pass === 1 && options.redo) || [],
        interrupt: options.signal,
        onEvent: (event) => {
          if (event.type === 'step-completed' || event.type === 'step-failed') latest.end(event.path);
          // The run may have hours of other work before it suspends.
          if (this.#outbox && event.type.startsWith('approval-')) void this.sendNotifications();
          this.#announce(event);
        },
        onActivity: (activity) => {
          latest.add(activity);
          this.emit('activity', activity);
        },
        onProgress() {
          lease?.forgetDeaths();
          onProgress();
        },
      });
      const limits = concurrency ? [pLimit(concurrency)] : [];
      const ctx = createContext(execution, { path: '', input: undefined, limits, checkpoints: [] });
      const result = await execution
        .run(async () => {
          if (options.isAutomatic) expectSurvivable(lease);
          const returned = await this.#options.run(ctx, structuredClone(state.input) as Input);
          return conform(output, returned, "The workflow's output does not match its schema");
        })
        .finally(() => latest.close());
      if ('state' in result) return result.state;
      // An execution that has not opened has cleared nothing in the store.
      const carried = execution.isOpen ? [] : execution.options.state.escaped;
      untried = { ...result.untried, escaped: [...carried, ...result.untried.escaped] };
    }
  }

  /** An ended run stays among the ready ones until this has been done, so a crash in between loses no lesson. */
  async #remember(run: Run<Input, Output>): Promise<Run<Input, Output>> {
    const { store, memory } = this.#options;
    const ready = memory && hasEnded(run.status) ? await store.get(keys.ready(run)) : undefined;
    if (!ready) return run;
    try {
      await memory?.recordRun(run, await this.runs.events(run.id));
      await commit(store, [remove(ready.key, ready.version)]);
    } catch (error) {
      process.emitWarning(`The run "${run.id}" is not yet remembered: ${messageOf(error)}`, 'CountersignWarning');
    }
    return run;
  }

  async #read(id: string, blobs?: Blobs): Promise<RunState> {
    const state = (await readRun(this.#options.store, id, blobs))?.state;
    if (!state) throw noSuchRun(id);
    if (state.workflow === this.name) return state;
    throw invalid(`The run "${id}" belongs to the workflow "${state.workflow}", not to "${this.name}".`);
  }

  #view(state: RunState): Run<Input, Output> {
    return publicRun(state) as Run<Input, Output>;
  }

  #announce(event: RunEvent): void {
    this.emit(event.type as 'event', event);
    this.emit('event', event);
  }
}

function isFinal({ status, output }: RunState, { isAutomatic }: ResumeOptions): boolean {
  return hasEnded(status) && (status !== 'failed' || output !== undefined || isAutomatic === true);
}
