import { CountersignError } from '../core/errors.js';
import type { Lease } from '../store/lease.js';
import type { StoreWrite } from '../store/store.js';
import type { Blobs } from './blobs.js';
import type { RunEvent, RunEventData } from './events.js';
import { keys } from './keys.js';
import type { RunState } from './run.js';
import { EVENTS_PER_RECORD, type LogEntry, saveIndexes, saveState } from './run-records.js';

/** How long an event that nothing waits for may stay unsaved, hoping to share a commit. */
const LINGER_MS = 25;

/** Changes that are stored together or not at all. */
export interface Transaction {
  events: RunEventData[];
  writes?: StoreWrite[];
  state?: Partial<RunState>;
  /** Gives up the lease in the same commit. */
  last?: boolean;
}

export interface JournalOptions {
  lease: Lease;
  blobs: Blobs;
  state: RunState;
  lastSeq: number;
  onEvent(event: RunEvent): void;
  /** The store failed or the lease is lost. Nothing more can be written. */
  onBroken(error: unknown): void;
}

/** The one writer of a run. Events that arrive while a commit is under way share the next. */
export class Journal {
  readonly #options: JournalOptions;
  #state: RunState;
  #stateIsSaved = true;
  #lastSeq: number;
  #buffer: LogEntry[] = [];
  #queue: Promise<unknown> = Promise.resolve();
  #linger: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(options: JournalOptions) {
    this.#options = options;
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
    if (this.#closed) return;
    this.#buffer.push(stamp(event));
    this.#linger ??= setTimeout(() => {
      this.#linger = undefined;
      void this.#flush();
    }, LINGER_MS);
  }

  /** Resolves once the event is stored. */
  append(event: RunEventData): Promise<unknown> {
    this.#buffer.push(stamp(event));
    return this.#flush();
  }

  /**
   * Commits what `prepare` returns, preparing it again whenever one of its writes conflicts. If the journal breaks,
   * the promise never settles, so that no code runs on past something that was not stored.
   */
  transact(
    prepare: () => Transaction | undefined | Promise<Transaction | undefined>,
  ): Promise<Transaction | undefined> {
    return new Promise((resolve) => {
      this.#queue = this.#queue
        .then(async () => {
          while (!this.#closed) {
            const transaction = await prepare();
            if (!transaction || (await this.#commit(transaction))) return resolve(transaction);
          }
        })
        .catch((error) => {
          this.close();
          this.#options.onBroken(error);
        });
    });
  }

  close(): void {
    this.#closed = true;
    clearTimeout(this.#linger);
  }

  #flush(): Promise<unknown> {
    return this.transact(() => (this.#buffer.length > 0 ? { events: [] } : undefined));
  }

  async #commit({ events, writes = [], state: change, last }: Transaction): Promise<boolean> {
    const { lease, blobs, onEvent } = this.#options;
    const runId = this.#state.id;
    const buffered = this.#buffer.splice(0);
    const entries = [...buffered, ...events.map(stamp)];

    const own: StoreWrite[] = [];
    for (let index = 0; index < entries.length; index += EVENTS_PER_RECORD) {
      const value = blobs.packEvents(entries.slice(index, index + EVENTS_PER_RECORD));
      own.push({ type: 'put', key: keys.log(runId, this.#lastSeq + index + 1), value, expect: 0 });
    }
    const stamped = (change || !this.#stateIsSaved) && { ...change, updatedAt: new Date().toISOString() };
    if (stamped) own.push(saveState({ ...this.#state, ...stamped }, blobs));
    if (change?.status) own.push(...saveIndexes({ ...this.#state, ...change }));
    this.#stateIsSaved = true;

    const all = [...own, ...blobs.writes(), ...writes];
    if (!(await (last ? lease.release(all) : lease.commit(all)))) {
      if (writes.length === 0) throw new CountersignError('store', `The journal of run "${runId}" was altered.`);
      this.#buffer.unshift(...buffered);
      this.#stateIsSaved = false;
      return false;
    }
    blobs.saved();
    if (stamped) this.#state = { ...this.#state, ...stamped };
    if (last) this.close();
    for (const entry of entries) onEvent({ ...entry, runId, seq: ++this.#lastSeq });
    return true;
  }
}

/** Formatting a time is slow, and many events share a millisecond. */
let clock = { ms: 0, at: '' };

function stamp(event: RunEventData): LogEntry {
  const ms = Date.now();
  if (ms !== clock.ms) clock = { ms, at: new Date(ms).toISOString() };
  return { ...event, at: clock.at };
}
