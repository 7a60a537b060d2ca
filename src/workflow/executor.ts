import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import { Outbox } from '../approval/outbox.js';
import { conform } from '../core/conform.js';
import { hasCode, invalid, messageOf } from '../core/errors.js';
import { cloneJson } from '../core/json.js';
import { expectOption } from '../core/options.js';
import { NO_USAGE } from '../core/usage.js';
import { logging, warn } from '../core/warn.js';
import { Lease } from '../store/lease.js';
import { commit, remove } from '../store/records.js';
import { Blobs } from './blobs.js';
import { type Budget, checkBudget } from './budget.js';
import { createContext } from './context.js';
import { expectSurvivable, isolateIfCrashing } from './crash-loop.js';
import type { RunActivity, RunEvent } from './events.js';
import { Execution, type Result } from './execution.js';
import { keys } from './keys.js';
import { LatestActivity } from './latest-activity.js';
import type { CreateOptions, ResumeOptions, WorkflowOptions } from './options.js';
import { isReady } from './ready.js';
import { markRefused } from './refusal.js';
import type { Failure } from './retry.js';
import { hasEnded, publicRun, type RunState, waitsFor } from './run.js';
import { expectRun, readHistory } from './run-records.js';
import { Runs } from './runs.js';
import { adopt } from './versions.js';

/**
 * Each replay reveals only one more old failure that the code does not catch. After this many passes, as when an outage
 * has failed a whole map, all later failures are retried together.
 */
const EXACT_PASSES = 8;

interface Attempt extends ResumeOptions {
  /** The execution that has invoked the run. */
  parent?: Execution;
  /** Called when a step completes or fails. */
  onProgress?(): void;
}

/** Executes the runs of one workflow, under their leases. */
export class Executor {
  readonly #budget: Budget;
  readonly #outbox: Outbox | undefined;

  constructor(
    readonly options: WorkflowOptions<unknown, unknown, unknown>,
    private readonly listener: { onEvent(event: RunEvent): void; onActivity(activity: RunActivity): void },
  ) {
    this.#budget = checkBudget(options.budget);
    this.#outbox = options.notify && new Outbox(options.store, options.name, options.notify);
  }

  /** Builds the state of a new run, without storing it. */
  async newRun(given: unknown, options: CreateOptions): Promise<RunState> {
    const { id = randomUUID(), budget, metadata = {}, affinity } = options;
    expectOption(typeof id === 'string' && /^.{1,200}$/su.test(id.trim()), 'id', '1 to 200 characters', id);
    const { name: workflow, version, input } = this.options;
    const now = new Date().toISOString();
    return {
      id,
      workflow,
      version,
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
        await conform(input, given, "The workflow's input does not match its schema"),
        'The input of the workflow',
      ),
    };
  }

  async read(id: string, blobs?: Blobs): Promise<RunState> {
    const { state } = await expectRun(this.options.store, id, blobs);
    if (state.workflow === this.options.name) return state;
    throw invalid(`The run "${id}" belongs to the workflow "${state.workflow}", not to "${this.options.name}".`);
  }

  resume(id: string, attempt: Attempt): Promise<RunState> {
    return this.logging(id, async () => {
      const before = await this.read(id);
      if (isFinal(before, attempt)) return this.afterEnd(before);
      if (before.parent && !attempt.parent)
        throw invalid(
          `The run "${id}" is a child, and is resumed with its parent. Resume the run "${before.lineage?.ids[0]}".`,
        );
      if (!attempt.isAutomatic) return this.#underLease(id, attempt);

      // A replay without the lease shows whether it would be refused again, so that a worker's polls write nothing.
      if (waitsFor(before, 'refused')) await this.#execute(id, undefined, attempt);
      return isolateIfCrashing(this.options.store, id, (onProgress) =>
        this.#underLease(id, { ...attempt, onProgress }),
      );
    });
  }

  /** Tells the memory and the notifier of a run that has ended. */
  afterEnd(run: RunState): Promise<RunState> {
    return this.logging(run.id, () => this.#remember(run)).finally(() => this.sendNotifications());
  }

  /** Sends the notifications that are due. Never rejects. */
  async sendNotifications(): Promise<void> {
    await this.logging(undefined, () => this.#outbox?.flush());
  }

  logging<T>(runId: string | undefined, work: () => T): T {
    return logging(this.options.logger, { workflow: this.options.name, runId }, work);
  }

  async #underLease(id: string, attempt: Attempt): Promise<RunState> {
    const { store } = this.options;
    const lease = await Lease.acquire(store, keys.lease(id), `The run "${id}"`);
    try {
      return await this.#remember(await this.#execute(id, lease, attempt));
    } catch (error) {
      const after = hasCode(error, 'lease-lost') ? await this.read(id) : undefined;
      if (after?.status !== 'cancelled') throw error;
      for (const event of (await new Runs(store).events(id)).slice(-1)) this.listener.onEvent(event);
      return this.#remember(after);
    } finally {
      await lease.abandon();
      // A worker does not await the notifications, so that a slow receiver holds no concurrency slot.
      if (this.#outbox) await (attempt.isAutomatic ? void this.sendNotifications() : this.sendNotifications());
    }
  }

  async #execute(id: string, lease: Lease | undefined, attempt: Attempt): Promise<RunState> {
    const { store, memory } = this.options;
    let untried: Failure | undefined;
    for (let pass = 1; ; pass++) {
      const blobs = new Blobs(store, id);
      const stored = await this.read(id, blobs);
      if (isFinal(stored, attempt)) return stored;
      const state: RunState = {
        ...stored,
        ...untried,
        isRemembered: memory && true,
        isNotified: this.#outbox ? true : stored.isNotified,
        budget: { ...stored.budget, ...attempt.budget },
      };
      let execution: Execution | undefined;
      try {
        const latest = new LatestActivity(store);
        execution = await this.#prepare({ state, blobs, lease, latest, pass }, attempt);
        const result = await this.#run(execution, attempt).finally(() => latest.close());
        if ('state' in result) return result.state;
        // An execution that has not opened has cleared nothing in the store.
        const carried = execution.isOpen ? [] : state.escaped;
        untried = { ...result.untried, escaped: [...carried, ...result.untried.escaped] };
      } catch (error) {
        const seen = { ...state, usage: execution?.journal.state.usage ?? state.usage };
        if (lease && hasCode(error, 'workflow-changed'))
          await markRefused(store, lease, seen, messageOf(error), this.listener.onEvent);
        throw error;
      }
    }
  }

  async #prepare(
    parts: { state: RunState; blobs: Blobs; lease: Lease | undefined; latest: LatestActivity; pass: number },
    attempt: Attempt,
  ): Promise<Execution> {
    const { blobs, lease, latest, pass } = parts;
    const { store, memory, escalation, failure } = this.options;
    const { acceptChanges = false, retryCaught, redo = [] } = attempt;
    const history = await readHistory(store, parts.state.id, blobs);
    const adopted = await adopt(store, this.options, parts.state, history, acceptChanges);
    const execution = new Execution({
      store,
      lease,
      blobs,
      history,
      memory,
      escalation,
      acceptChanges,
      state: adopted.state,
      turnedDown: adopted.turnedDown,
      replaysChildren: history.unfinishedChildren.size > 0 && (await this.#replaysChildren(parts.state, attempt)),
      budget: this.#budget,
      spendingAbove: attempt.parent?.spending,
      failure: (output) => failure?.(output),
      retries: retryCaught ? 'all' : pass > EXACT_PASSES ? 'later' : 'none',
      redo: [...adopted.redo, ...(pass === 1 ? redo : [])],
      interrupt: attempt.signal,
      onEvent: (event) => {
        if (event.type === 'step-completed' || event.type === 'step-failed') latest.end(event.path);
        // Send now, since the run may have hours of other work before it suspends.
        if (this.#outbox && event.type.startsWith('approval-')) void this.sendNotifications();
        this.listener.onEvent(event);
      },
      onActivity: (activity) => {
        latest.add(activity);
        this.listener.onActivity(activity);
      },
      onProgress() {
        lease?.forgetDeaths();
        attempt.onProgress?.();
        attempt.parent?.options.onProgress();
      },
    });
    if (adopted.event) execution.journal.note(adopted.event);
    return execution;
  }

  /**
   * Replaying every child on each decision would be quadratic, so it is done only for a retry, accepted changes, or a
   * manual resume of a run that is refused or not ready.
   */
  async #replaysChildren(run: RunState, { parent, acceptChanges, isAutomatic }: Attempt): Promise<boolean> {
    if (parent) return parent.options.replaysChildren;
    if (acceptChanges || run.status === 'pending') return true;
    return !isAutomatic && (waitsFor(run, 'refused') || !(await isReady(this.options.store, run)));
  }

  #run(execution: Execution, { isAutomatic }: Attempt): Promise<Result> {
    const { concurrency, output } = this.options;
    const { lease, state } = execution.options;
    const limits = concurrency ? [pLimit(concurrency)] : [];
    const ctx = createContext(execution, { path: '', input: undefined, limits, checkpoints: [] });
    return execution.run(async () => {
      if (isAutomatic) expectSurvivable(lease);
      const returned = await this.options.run(ctx, structuredClone(state.input));
      return conform(output, returned, "The workflow's output does not match its schema");
    });
  }

  /** Records an ended run in the memory. The run stays in the ready index until then, so a crash loses no lesson. */
  async #remember(run: RunState): Promise<RunState> {
    const { store, memory } = this.options;
    const ready = memory && hasEnded(run.status) ? await store.get(keys.ready(run)) : undefined;
    if (!ready) return run;
    try {
      await memory?.recordRun(publicRun(run), await new Runs(store).events(run.id));
      await commit(store, [remove(ready.key, ready.version)]);
    } catch (error) {
      warn('memory-failed', `The run "${run.id}" is not yet remembered: ${messageOf(error)}`);
    }
    return run;
  }
}

function isFinal({ status, output }: RunState, { isAutomatic }: ResumeOptions): boolean {
  return hasEnded(status) && (status !== 'failed' || output !== undefined || isAutomatic === true);
}
