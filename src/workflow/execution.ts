import { setMaxListeners } from 'node:events';
import { clearInterval, clearTimeout, setInterval, setTimeout } from 'node:timers';
import type { ApprovalPolicy } from '../core/decision.js';
import { cloneJson } from '../core/json.js';
import { warn } from '../core/warn.js';
import type { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import { Activity } from './activity.js';
import type { Blobs } from './blobs.js';
import type { Budget } from './budget.js';
import { ChangeGuard } from './change-guard.js';
import { Changes } from './changes.js';
import { Children } from './children.js';
import type { RunActivity, RunEvent, RunEventData } from './events.js';
import { type History, scopesAbove } from './history.js';
import { clearSignalWakes } from './inbox.js';
import { type Journal, merge } from './journal.js';
import { leasedJournal } from './leased-journal.js';
import { meterOutsideSteps } from './meters.js';
import { Questions } from './questions.js';
import { Replay } from './replay.js';
import { type Failure, failureOf, isUntried, type Others, Retry } from './retry.js';
import { duplicateName, nestedStep, outlivedRun } from './rules.js';
import type { RunState, RunWait } from './run.js';
import type { RunMemory } from './run-memory.js';
import { Signals } from './signals.js';
import { Sleeps } from './sleeps.js';
import { Spending } from './spending.js';
import { arrivals, closing, type End, INTERRUPTED, opening, suspension } from './transitions.js';

/** How often to poll for decisions while other steps keep the run executing. */
const COLLECT_MS = 1000;
/** How long an interrupted run waits for steps that do not heed their signal. */
const STOP_MS = 10_000;

/** Shared, since capturing a stack trace for each execution would cost more than a step. */
const OVER = new DOMException('The run has suspended or ended.', 'AbortError');

export interface ExecutionOptions {
  store: Store;
  /** Without a lease, the code is only replayed, to see whether the run could resume. */
  lease: Lease | undefined;
  blobs: Blobs;
  state: RunState;
  history: History;
  /** The workflow's own limits. */
  budget: Budget;
  /** The spending of the parent run, if any. */
  spendingAbove: Spending | undefined;
  acceptChanges: boolean;
  /**
   * Paths with a rejection or a `revise` that is not journalled yet. The replay must reach them, however the code has
   * changed.
   */
  turnedDown: readonly string[];
  /** Whether to replay waiting children that nothing has woken, so that they are checked against the current code. */
  replaysChildren: boolean;
  retries: Others;
  redo: readonly string[];
  memory: RunMemory | undefined;
  escalation: ApprovalPolicy | undefined;
  failure(output: unknown): string | undefined;
  interrupt: AbortSignal | undefined;
  onEvent(event: RunEvent): void;
  onActivity(activity: RunActivity): void;
  /** Called when a step completes or fails. */
  onProgress(): void;
}

/** The run's state, or an old failure that the retry only replayed, which needs another execution to retry it. */
export type Result = { state: RunState } | { untried: Failure };

/**
 * One pass over a workflow's function. It first replays the journal and writes nothing. Once it has caught up, it opens
 * the journal for writing and does new work until the run ends or suspends.
 */
export class Execution {
  readonly history: History;
  readonly journal: Journal;
  readonly activity = new Activity(() => this.#onIdle(), meterOutsideSteps(this));
  readonly replay: Replay;
  readonly guard: ChangeGuard;
  readonly questions: Questions;
  readonly changes: Changes;
  readonly sleeps = new Sleeps(() => this.collect());
  readonly signals: Signals;
  readonly children: Children;
  /** The budgets and quotas that branches are parked on. */
  readonly shortages: RunWait[] = [];
  readonly spending: Spending;
  readonly options: ExecutionOptions;
  /** The number of the last replayed result or decision that the code was given. */
  lastTurn = 0;
  readonly #retry: Retry;
  /** Whether the run failed with its parent, so that its journal does not say so. */
  readonly #hadFailed: true | undefined;
  readonly #abort = new AbortController();
  readonly #used = new Set<string>();
  readonly #entered: Set<string>;
  readonly #ruleBreakers = new Set<string>();
  #opening: Promise<unknown> | undefined;
  #isOpen = false;
  #isCollecting = false;
  #end: End | undefined;
  #phase: 'running' | 'settling' | 'waiting' | 'over' = 'running';
  #resolve = (_result: Result) => {};
  #reject = (_error: unknown) => {};

  constructor(options: ExecutionOptions) {
    const { store, lease, blobs, state, history, onEvent, acceptChanges, retries } = options;
    this.options = options;
    this.history = history;
    this.#hadFailed = (state.status === 'failed' && history.failedSeq !== history.lastSeq) || undefined;
    if (this.#hadFailed) history.failedSeq = history.lastSeq + 1;
    this.#retry = new Retry(history, state, retries, options.redo);
    const onBroken = (error: unknown) => this.#halt(error);
    this.journal = leasedJournal(lease as Lease, { blobs, state, lastSeq: history.lastSeq, onEvent, onBroken });
    this.spending = new Spending(this.journal, { ...options.budget, ...state.budget }, options.spendingAbove);
    this.questions = new Questions(store, this.journal, history);
    this.signals = new Signals(store, state);
    this.children = new Children(store, history);
    this.changes = new Changes(this);

    const landmarks = history.landmarks();
    this.#entered = new Set([...history.thrown, ...landmarks.flatMap(({ path }) => scopesAbove(path))]);
    this.replay = new Replay({
      landmarks,
      hasGaps: history.hasGaps || history.isRedoing || acceptChanges,
      hasAnnounced: () => this.activity.hasAnnounced,
      isReached: (path) => this.#used.has(path),
      onCaughtUp: () => this.guard.isSatisfied && !this.isEnding && void this.#open(),
    });
    const awaited = history.isRedoing ? [] : [...history.asking.values(), ...history.runningChildren()];
    const paths = awaited.flatMap((event) => (history.isSealed(event) ? [] : event.path));
    this.guard = new ChangeGuard(
      this.activity,
      acceptChanges ? [] : [...paths, ...options.turnedDown, ...history.rejections()],
    );
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Once true, no new work starts. */
  get isEnding(): boolean {
    return this.#end !== undefined || this.signal.aborted;
  }

  get isOpen(): boolean {
    return this.#isOpen;
  }

  async run(main: () => Promise<unknown>): Promise<Result> {
    const { lease, interrupt } = this.options;
    let stopping: NodeJS.Timeout | undefined;
    const onLost = () => this.#phase === 'running' && this.#halt(lease?.lost.reason);
    const onInterrupt = () => {
      this.#endWith({ interrupted: true });
      stopping = setTimeout(() => this.#onIdle(), STOP_MS);
    };
    const collecting = setInterval(() => this.collect(), COLLECT_MS);
    lease?.lost.addEventListener('abort', onLost);
    interrupt?.addEventListener('abort', onInterrupt);
    try {
      return await new Promise<Result>((resolve, reject) => {
        this.#resolve = resolve;
        this.#reject = reject;
        void this.#start(main);
        if (interrupt?.aborted) onInterrupt();
      });
    } finally {
      clearInterval(collecting);
      clearTimeout(stopping);
      this.sleeps.callOff(() => true);
      lease?.lost.removeEventListener('abort', onLost);
      interrupt?.removeEventListener('abort', onInterrupt);
    }
  }

  /** Claims a path for a step, checkpoint or wait. False means that it broke a rule, which has ended the run. */
  begin(path: string): boolean {
    const outer = this.activity.begin();
    if (outer !== undefined) {
      // Throw rather than park, since the outer step has to finish.
      this.#ruleBreakers.add(outer);
      throw this.fail(nestedStep(path, outer));
    }
    if (this.#phase === 'waiting') {
      const error = outlivedRun(this.options.state.id, path);
      // Warn as well, since `resume` has already returned and its caller would never see the error.
      warn('step-after-suspension', error.message);
      throw error;
    }
    if (this.#used.has(path)) return !this.fail(duplicateName(path));
    this.#used.add(path);
    return true;
  }

  brokeRuleIn(step: string): boolean {
    return this.#ruleBreakers.has(step);
  }

  wasEntered(checkpoint: string): boolean {
    return this.#entered.has(checkpoint) && !this.history.outcomes.has(checkpoint);
  }

  async turn(seq: number): Promise<void> {
    await this.activity.busy(() => this.replay.turn(seq));
    // A replay that was cut short no longer keeps the journal's order, so the code must get no more results.
    if (this.replay.isCutShort) await this.park();
    this.lastTurn = seq;
  }

  /**
   * A promise to await if new work may not start yet. Omit `path` for work that the journal already knows, which the
   * change guard does not hold back.
   */
  mayStart(path?: string): Promise<void> | undefined {
    const isFree = this.#isOpen && this.guard.isSatisfied && !this.changes.pending;
    return isFree ? undefined : this.#prepareToStart(path);
  }

  emit(event: RunEventData): void {
    const copy = cloneJson(event, `The event "${event.type}"`);
    if (!this.history.takeEmitted(copy)) this.journal.note(copy);
  }

  /** Parks the calling branch until the run is resumed. */
  park(wait?: RunWait): Promise<never> {
    if (wait) this.shortages.push(wait);
    return this.activity.park();
  }

  /** Fails the run, whatever its code would catch. */
  fail(error: Error): Error {
    this.#endWith({ error });
    return error;
  }

  /** Stops without failing the run, and makes `resume` throw. User code gets no chance to catch it. */
  refuse(refusal: Error): Promise<never> {
    this.#endWith({ refusal });
    return this.park();
  }

  /** Ends a replay without a lease, at the point where the code would start new work. */
  endRehearsal(): Promise<never> {
    this.#endWith({ rehearsed: true });
    return this.park();
  }

  async #start(main: () => Promise<unknown>): Promise<void> {
    if (this.history.lastSeq === 0) await this.#open();
    try {
      this.#endWith({ output: cloneJson(await this.activity.inRun(main), 'The output of the workflow') });
    } catch (error) {
      this.#endWith({ error });
    }
  }

  async #prepareToStart(path: string | undefined): Promise<void> {
    await this.activity.busy(() => this.replay.caughtUp());
    if (this.changes.pending) await this.activity.busy(async () => this.changes.pending);
    if (path !== undefined) await this.guard.hold(path);
    if (!this.isEnding) await this.#open();
  }

  #open(): Promise<unknown> {
    if (!this.options.lease) return this.endRehearsal();
    this.#opening ??= this.activity.busy(() => {
      const onStored = () => {
        this.#isOpen = true;
      };
      const first = {
        ...opening(this.#retry, this.replay.unreached, this.#hadFailed),
        writes: clearSignalWakes(this.options.state),
        onStored,
      };
      return this.journal.transact(async () => merge(first, this.isEnding ? undefined : await arrivals(this)));
    });
    return this.#opening;
  }

  /**
   * Begins to end the execution. Steps in flight are awaited so that their results are kept, and are aborted unless the
   * run succeeded.
   */
  #endWith(end: End): void {
    if (this.#end) return;
    this.#end = end;
    if ('output' in end) void this.activity.busy(() => this.replay.caughtUp());
    else {
      this.replay.cutShort();
      this.#abort.abort();
    }
    this.activity.end();
  }

  #halt(error: unknown): void {
    this.#phase = 'over';
    this.journal.close();
    this.replay.cutShort();
    this.#abort.abort(error);
    this.#reject(error);
  }

  /** Journals the decisions, signals and other arrivals while other work keeps the run executing. */
  collect(): void {
    if (!this.#isOpen || this.isEnding || this.#phase !== 'running' || this.#isCollecting) return;
    this.#isCollecting = true;
    void this.activity.busy(() =>
      this.journal.transact(() => {
        this.#isCollecting = false;
        // A store that cannot be read now is read again before the run suspends.
        return arrivals(this).catch(() => undefined);
      }),
    );
  }

  #onIdle(): void {
    if (this.#phase !== 'running') return;
    this.#phase = 'settling';
    this.#settle().catch((error) => this.#halt(error));
  }

  async #settle(): Promise<void> {
    const { state, lease } = this.options;
    const end = this.#end;
    const mayHaveChanged = !end || 'output' in end;
    const refusal = end && 'refusal' in end ? end.refusal : mayHaveChanged && this.guard.verdict(!end);
    const cause = end && 'error' in end ? failureOf(end.error) : undefined;
    const untried = cause && isUntried(cause, this.history) && cause;

    if (refusal || untried || !lease) {
      if (this.#opening) await this.journal.transact(() => ({ events: [] }));
    } else if (end && 'interrupted' in end && !this.#opening) {
      const waiting = [INTERRUPTED, ...state.waiting.filter(({ reason }) => reason !== 'interrupted')];
      if (state.status !== 'failed') await this.journal.transact(() => ({ ...suspension(waiting), events: [] }));
    } else {
      await this.#open();
      if (!(await this.journal.transact(() => closing(this, end)))?.last) {
        if (this.#phase === 'settling') this.#phase = 'running';
        return this.activity.recheck();
      }
    }
    this.#phase = end ? 'over' : 'waiting';
    this.journal.close();
    this.#abort.abort(OVER);
    if (refusal) this.#reject(refusal);
    else this.#resolve(untried ? { untried } : { state: this.journal.state });
  }
}
