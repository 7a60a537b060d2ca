import { clearTimeout, setTimeout } from 'node:timers';
import { CountersignError } from '../core/errors.js';
import { ascending } from '../store/records.js';
import type { StoreWrite } from '../store/store.js';
import type { Blobs } from './blobs.js';
import type { RunEvent, RunEventData } from './events.js';
import { keys } from './keys.js';
import type { RunState } from './run.js';
import { EVENTS_PER_RECORD, type LogEntry, saveIndexes, saveState } from './run-records.js';

/** How long an event that nothing awaits may stay buffered, so that it can share a commit. */
const LINGER_MS = 25;

/** Changes that are stored together or not at all. */
export interface Transaction {
  events: RunEventData[];
  writes?: StoreWrite[];
  state?: Partial<RunState>;
  /** Marks an execution's first transaction. Its events go before those that were buffered during the replay. */
  first?: boolean;
  /** Gives up the lease in the same commit. */
  last?: boolean;
  /** Called with the number of its first event, before anything else can be stored. */
  onStored?(seq: number): void;
}

export interface JournalOptions {
  /** Commits under the run's lease. False means that one of the writes conflicted. */
  commit(writes: StoreWrite[], isLast: boolean): Promise<boolean>;
  blobs: Blobs;
  state: RunState;
  lastSeq: number;
  onEvent(event: RunEvent): void;
  /** An extra write to commit with a transaction's event. `seq` is that event's number. */
  alongWith?(event: RunEventData, seq: number, state: RunState): StoreWrite | undefined;
  /** The store failed or the lease is lost. Nothing more can be written. */
  onBroken(error: unknown): void;
}

type Prepare = () => Transaction | undefined | Promise<Transaction | undefined>;
const NOTHING_MORE: Transaction = { events: [] };

/** The one writer of a run. Events that arrive while a commit is under way share the next. */
export class Journal {
  readonly #options: JournalOptions;
  readonly #jobs: { prepare: Prepare; resolve(stored: Transaction | undefined): void }[] = [];
  readonly #prefix: string;
  #state: RunState;
  #stateIsSaved = true;
  #lastSeq: number;
  #buffer: { entry: LogEntry; onStored?: (seq: number) => void }[] = [];
  #linger: NodeJS.Timeout | undefined;
  #status: 'replaying' | 'open' | 'closed' = 'replaying';
  #isDue = false;
  #isWriting = false;

  constructor(options: JournalOptions) {
    this.#options = options;
    this.#prefix = keys.log(options.state.id);
    this.#state = options.state;
    this.#lastSeq = options.lastSeq;
  }

  get state(): RunState {
    return this.#state;
  }

  /** Takes effect at once, and is stored with the next commit. */
  update(change: Partial<RunState>): void {
    this.#state = { ...this.#state, ...change };
    this.#stateIsSaved = false;
  }

  /** Stores the event soon, and before any later one. */
  note(event: RunEventData): void {
    if (this.#status === 'closed') return;
    this.#buffer.push({ entry: stamp(event) });
    if (this.#status === 'open') this.#linger ??= setTimeout(() => this.#onLingered(), LINGER_MS);
  }

  /** Resolves to the event's number once it is stored. */
  append(event: RunEventData): Promise<number> {
    return new Promise((onStored) => {
      this.#buffer.push({ entry: stamp(event), onStored });
      this.#isDue = true;
      this.#wake();
    });
  }

  /**
   * Commits what `prepare` returns, preparing it again whenever one of its writes conflicts. If the journal breaks,
   * the promise never settles, so that no code runs on past something that was not stored.
   */
  transact(prepare: Prepare): Promise<Transaction | undefined> {
    return new Promise((resolve) => {
      this.#jobs.push({ prepare, resolve });
      this.#wake();
    });
  }

  /** Stores the state now. During a replay, it is left for the first commit. */
  async flush(): Promise<void> {
    if (this.#status === 'open') await this.transact(() => (this.#stateIsSaved ? undefined : NOTHING_MORE));
  }

  close(): void {
    this.#status = 'closed';
    clearTimeout(this.#linger);
  }

  #onLingered(): void {
    this.#linger = undefined;
    this.#isDue = this.#buffer.length > 0;
    this.#wake();
  }

  #wake(): void {
    if (this.#isWriting) return;
    this.#isWriting = true;
    void this.#write();
  }

  async #write(): Promise<void> {
    try {
      // Yield one microtask, so that steps which end together share a commit.
      await undefined;
      while (this.#status !== 'closed' && (this.#jobs[0] || this.#isDue)) {
        const [job] = this.#jobs;
        const transaction = job ? await job.prepare() : NOTHING_MORE;
        if (transaction && !(await this.#commit(transaction))) continue;
        if (job) this.#jobs.shift()?.resolve(transaction);
      }
    } catch (error) {
      this.close();
      this.#options.onBroken(error);
    }
    this.#isWriting = false;
  }

  async #commit({ events, writes = [], state: change, first, last = false, onStored }: Transaction): Promise<boolean> {
    const { commit, blobs, onEvent, alongWith } = this.#options;
    const runId = this.#state.id;
    const buffered = this.#buffer;
    const own: typeof buffered = events.map((event) => ({ entry: stamp(event) }));
    const items = first ? own.concat(buffered) : buffered.concat(own);
    const wasDue = this.#isDue;
    this.#buffer = [];
    this.#isDue = false;

    const records: StoreWrite[] = [];
    for (let index = 0; index < items.length; index += EVENTS_PER_RECORD) {
      const value = blobs.packEvents(items.slice(index, index + EVENTS_PER_RECORD).map(({ entry }) => entry));
      records.push({ type: 'put', key: this.#prefix + ascending(this.#lastSeq + index + 1), value, expect: 0 });
    }
    const stamped = (change || !this.#stateIsSaved) && { ...change, updatedAt: new Date().toISOString() };
    if (stamped) records.push(saveState({ ...this.#state, ...stamped }, blobs));
    if (change?.status) records.push(...saveIndexes({ ...this.#state, ...change }, this.#state));
    this.#stateIsSaved = true;
    for (const [index, event] of alongWith ? events.entries() : []) {
      const write = alongWith?.(event, this.#lastSeq + (first ? 0 : buffered.length) + index + 1, {
        ...this.#state,
        ...change,
      });
      if (write) records.push(write);
    }

    for (const write of blobs.writes()) records.push(write);
    for (const write of writes) records.push(write);
    if (!(await commit(records, last))) {
      if (writes.length === 0) throw new CountersignError('store', `The journal of run "${runId}" was altered.`);
      this.#buffer = buffered.concat(this.#buffer);
      this.#isDue ||= wasDue;
      this.#stateIsSaved = false;
      return false;
    }
    blobs.saved();
    if (stamped) this.#state = { ...this.#state, ...stamped };
    if (first && this.#status === 'replaying') this.#status = 'open';
    if (last) this.close();
    onStored?.(this.#lastSeq + (first ? 0 : buffered.length) + 1);
    for (const item of items) {
      const seq = ++this.#lastSeq;
      const event = item.entry as RunEvent;
      event.runId = runId;
      event.seq = seq;
      onEvent(event);
      item.onStored?.(seq);
    }
    return true;
  }
}

/** One transaction that does what each of these would, in order. */
export function merge(...parts: (Transaction | undefined)[]): Transaction {
  const given = parts.filter((part) => part !== undefined);
  const states = given.flatMap(({ state }) => state ?? []);
  return {
    events: given.flatMap(({ events }) => events),
    writes: given.flatMap(({ writes = [] }) => writes),
    state: states.length > 0 ? Object.assign({}, ...states) : undefined,
    first: given.some(({ first }) => first),
    last: given.some(({ last }) => last),
    onStored(seq) {
      for (const { events, onStored } of given) {
        onStored?.(seq);
        seq += events.length;
      }
    },
  };
}

/** Formatting a time is slow, and many events share a millisecond. */
let clock = { ms: 0, at: '' };

/** The journal owns the events that it is given, and adds to them in place. */
function stamp(event: RunEventData): LogEntry {
  const ms = Date.now();
  if (ms !== clock.ms) clock = { ms, at: new Date(ms).toISOString() };
  const entry = event as LogEntry;
  entry.at = clock.at;
  return entry;
}
