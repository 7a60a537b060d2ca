import { setMaxListeners } from 'node:events';
import { cloneJson } from '../core/json.js';
import { originsOf } from '../core/scope.js';
import type { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import { Activity } from './activity.js';
import type { Blobs } from './blobs.js';
import type { Budget } from './budget.js';
import { ChangeGuard } from './change-guard.js';
import type { RunEvent, RunEventData } from './events.js';
import type { History } from './history.js';
import { Journal, type Transaction } from './journal.js';
import { Questions } from './questions.js';
import type { RunState, RunWait } from './run.js';
import type { RunMemory } from './run-memory.js';
import { duplicateName } from './steps.js';
import { storeError } from './stored-error.js';

/** How soon a decision is taken in while other steps keep the run going. */
const COLLECT_MS = 1000;

export interface ExecutionOptions {
  store: Store;
  lease: Lease;
  blobs: Blobs;
  state: RunState;
  history: History;
  /** The workflow's own limits. */
  budget: Budget;
  acceptChanges: boolean;
  memory: RunMemory | undefined;
  interrupt: AbortSignal | undefined;
  onEvent(event: RunEvent): void;
}

type End = { output: unknown } | { error: unknown } | { interrupted: true } | { refusal: Error };

/** One pass over a workflow's function, under one lease: from the replay to the run's end or next suspension. */
export class Execution {
  readonly history: History;
  readonly journal: Journal;
  readonly activity = new Activity(() => this.#onIdle());
  readonly guard: ChangeGuard;
  readonly questions: Questions;
  readonly budget: Budget;
  readonly acceptChanges: boolean;
  readonly memory: RunMemory | undefined;
  readonly #options: ExecutionOptions;
  readonly #abort = new AbortController();
  readonly #used = new Set<string>();
  readonly #waits: RunWait[] = [];
  #end: End | undefined;
  #settling = false;
  #resolve = (_state: RunState) => {};
  #reject = (_error: unknown) => {};

  constructor(options: ExecutionOptions) {
    const { store, lease, blobs, state, history, onEvent, acceptChanges } = options;
    const onBroken = (error: unknown) => this.#halt(error);
    this.#options = options;
    this.history = history;
    this.memory = options.memory;
    this.acceptChanges = acceptChanges;
    this.budget = { ...options.budget, ...state.budget };
    this.journal = new Journal({ lease, blobs, state, lastSeq: history.lastSeq, onEvent, onBroken });
    this.guard = new ChangeGuard(this.activity, acceptChanges ? [] : state.asking.map(([path]) => path));
    this.questions = new Questions(store, this.journal, history, this.activity);
    setMaxListeners(0, this.signal);
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Once true, no new work starts. */
  get isEnding(): boolean {
    return this.#end !== undefined || this.signal.aborted;
  }

  async run(main: () => Promise<unknown>): Promise<RunState> {
    const { lease, interrupt } = this.#options;
    const onLost = () => this.#settling || this.#halt(lease.lost.reason);
    const onInterrupt = () => this.#endWith({ interrupted: true });
    const collecting = setInterval(() => this.#collect(), COLLECT_MS);
    lease.lost.addEventListener('abort', onLost);
    interrupt?.addEventListener('abort', onInterrupt);
    try {
      return await new Promise<RunState>((resolve, reject) => {
        this.#resolve = resolve;
        this.#reject = reject;
        if (interrupt?.aborted) onInterrupt();
        void this.#start(main);
      });
    } finally {
      clearInterval(collecting);
      lease.lost.removeEventListener('abort', onLost);
      interrupt?.removeEventListener('abort', onInterrupt);
    }
  }

  /** Claims a path for a step, checkpoint or question. */
  begin(path: string): void {
    this.activity.begin(path);
    if (this.#used.has(path)) throw duplicateName(path);
    this.#used.add(path);
  }

  emit(event: RunEventData): void {
    const copy = cloneJson(event, `The event "${event.type}"`);
    if (!this.history.takeEmitted(copy)) this.journal.note(copy);
  }

  /** Parks the calling branch until the run is resumed. */
  park(wait?: RunWait): Promise<never> {
    if (wait) this.#waits.push(wait);
    return this.activity.park();
  }

  /** Stops without failing the run, and makes `resume` throw. User code gets no chance to catch it. */
  refuse(refusal: Error): Promise<never> {
    this.#endWith({ refusal });
    return this.park();
  }

  async #start(main: () => Promise<unknown>): Promise<void> {
    const { escaped } = this.journal.state;
    for (const path of escaped) this.history.clear(path);
    await this.activity.busy(() =>
      this.journal.transact(() => ({
        events: [{ type: 'run-started' }, ...escaped.map((path): RunEventData => ({ type: 'steps-cleared', path }))],
        state: { status: 'running', waiting: [], escaped: [], error: undefined },
      })),
    );
    try {
      this.#endWith({ output: cloneJson(await main(), 'The output of the workflow') });
    } catch (error) {
      this.#endWith({ error });
    }
  }

  /** Steps in flight are waited for, so that what they finish is kept. Unless the run succeeded, they are told to stop. */
  #endWith(end: End): void {
    if (this.#end) return;
    this.#end = end;
    if (!('output' in end)) this.#abort.abort();
    this.activity.watch();
  }

  #halt(error: unknown): void {
    this.journal.close();
    this.#abort.abort(error);
    this.#reject(error);
  }

  #collect(): void {
    if (this.isEnding || this.#settling || this.questions.waits.length === 0) return;
    // A store that cannot be read now is read again before the run suspends.
    this.activity.busy(() => this.questions.collect()).catch(() => {});
  }

  #onIdle(): void {
    if (this.#settling) return;
    this.#settling = true;
    this.#settle().catch((error) => this.#halt(error));
  }

  async #settle(): Promise<void> {
    const end = this.#end;
    const mayHaveChanged = !end || 'output' in end;
    const refusal = end && 'refusal' in end ? end.refusal : mayHaveChanged && this.guard.verdict(!end);
    const stored = await this.journal.transact(() => (refusal ? this.#standStill() : this.#transition(end)));
    if (!stored) {
      this.#settling = false;
      await this.activity.busy(() => this.questions.collect());
      return;
    }
    this.#abort.abort();
    if (refusal) this.#reject(refusal);
    else this.#resolve(this.journal.state);
  }

  /** The run goes on waiting for what it waited for. */
  #standStill(): Transaction {
    return suspension(this.#options.state.waiting);
  }

  /** The last commit of this execution, or `undefined` when it turns out that the run can go on. */
  async #transition(end: End | undefined): Promise<Transaction | undefined> {
    if (end && 'interrupted' in end) {
      return suspension([{ reason: 'interrupted', message: 'The run was interrupted.' }, ...this.questions.waits]);
    }
    if (end) {
      const { events, writes, state } = await this.questions.withdrawal(() => true);
      if ('error' in end) {
        const error = storeError(end.error);
        events.push({ type: 'run-failed', error });
        Object.assign(state, { status: 'failed', error, escaped: originsOf(end.error) });
      } else if ('output' in end) {
        events.push({ type: 'run-completed' });
        Object.assign(state, { status: 'completed', output: end.output });
      }
      return { events, writes, state, last: true };
    }

    const checks = await this.questions.stillPending();
    // A request that the replay did not come to is left standing only while some other wait may be in its way.
    const stale = await this.questions.withdrawal((_, id) => this.#waits.length === 0 && !this.questions.isAwaited(id));
    if (!checks || this.#end || !this.activity.isIdle) return undefined;
    const { events, state } = suspension([...this.questions.waits, ...this.#waits]);
    return {
      events: [...stale.events, ...events],
      writes: [...stale.writes, ...checks],
      state: { ...stale.state, ...state },
      last: true,
    };
  }
}

function suspension(waiting: RunWait[]): Transaction {
  return { events: [{ type: 'run-suspended', waiting }], state: { status: 'suspended', waiting }, last: true };
}
