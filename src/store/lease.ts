import { randomUUID } from 'node:crypto';
import { CountersignError } from '../core/errors.js';
import { isRunning, type Owner, thisProcess } from '../core/owner.js';
import { commit, put, read, type Versioned } from './records.js';
import type { Store, StoreWrite } from './store.js';

const DURATION_MS = 15_000;
const RENEW_AFTER_MS = 5000;
/** How soon an owner in another process learns that its lease was revoked. */
const WATCH_MS = 500;

/** Shared, since capturing a stack trace for each release would cost more than the commit. */
const RELEASED = new CountersignError('lease-lost', 'The lease was given up.');

interface Holder extends Owner {
  token: string;
  expiresAt: number;
  /** How many consecutive earlier holders died without releasing the lease. */
  deaths?: number;
}

/** The leases that this process holds, by token, so that revoking one here is noticed at once. */
const heldHere = new Map<string, Lease>();

/**
 * The exclusive right to write something, for as long as its holder keeps renewing it. A dead holder on the same host
 * is replaced at once. One that stalls past the expiry can write nothing, but may finish its current step while the
 * next holder repeats it.
 */
export class Lease {
  readonly #store: Store;
  readonly #key: string;
  readonly #what: string;
  readonly #token = randomUUID();
  readonly #lost = new AbortController();
  #version: number;
  #deaths: number;
  #renewedAt = 0;
  #queue: Promise<unknown> = Promise.resolve();
  #inFlight = 0;
  #watch: NodeJS.Timeout | undefined;

  private constructor(store: Store, key: string, what: string, current: Versioned<Holder | null> | undefined) {
    this.#store = store;
    this.#key = key;
    this.#what = what;
    this.#version = current?.version ?? 0;
    this.#deaths = deathsAfter(current?.value);
  }

  /** Takes the lease on `what`, or throws `busy` and names its holder. */
  static async acquire(store: Store, key: string, what: string): Promise<Lease> {
    for (;;) {
      const current = await read<Holder | null>(store, key);
      if (current?.value && isAlive(current.value)) {
        const { pid, host, expiresAt } = current.value;
        const until = new Date(expiresAt).toISOString();
        const message = `${what} is in use by process ${pid} on ${host}. If that process is gone, try again after ${until}.`;
        throw new CountersignError('busy', message);
      }
      const lease = new Lease(store, key, what, current);
      if (await lease.#hold((own) => commit(store, [own]))) {
        heldHere.set(lease.#token, lease);
        lease.#watch = setInterval(() => lease.#keep(), WATCH_MS);
        return lease;
      }
    }
  }

  /** Whether a live process holds the lease. */
  static async isHeld(store: Store, key: string): Promise<boolean> {
    const holder = (await read<Holder | null>(store, key))?.value;
    return Boolean(holder && isAlive(holder));
  }

  /** What `deaths` would be for whoever took the lease now. */
  static async deathsOf(store: Store, key: string): Promise<number> {
    const holder = (await read<Holder | null>(store, key))?.value;
    return holder && isAlive(holder) ? 0 : deathsAfter(holder);
  }

  /** Commits `writes` and takes the leases from whoever holds them, in one commit. */
  static async revoke(store: Store, keys: readonly string[], writes: readonly StoreWrite[]): Promise<boolean> {
    const held = await Promise.all(keys.map((key) => read<Holder | null>(store, key)));
    if (!(await commit(store, [...writes, ...keys.map((key, index) => put(key, null, held[index]?.version ?? 0))])))
      return false;
    for (const current of held) {
      const local = current?.value && heldHere.get(current.value.token);
      if (local) local.#lose();
    }
    return true;
  }

  /** Aborts when the lease turns out to be lost. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** How many holders in a row have died with the lease. */
  get deaths(): number {
    return this.#deaths;
  }

  /** Resets `deaths`. The reset is stored at once, since a child run's progress is committed under another lease. */
  forgetDeaths(): void {
    if (this.#deaths === 0) return;
    this.#deaths = 0;
    this.#renewedAt = 0;
    this.#keep();
  }

  /** Commits only while the lease is ours. False means that one of `writes` conflicted. */
  commit(writes: readonly StoreWrite[]): Promise<boolean> {
    // Synchronous work may never let the timer fire, so a commit renews the lease too.
    return this.#inTurn(() =>
      this.#isDue
        ? this.#renew(writes)
        : this.#commitWith(writes, { type: 'check', key: this.#key, expect: this.#version }),
    );
  }

  /** Commits `writes` and gives the lease up. When one of them conflicts, the lease is kept and the result is false. */
  release(writes: readonly StoreWrite[] = []): Promise<boolean> {
    return this.#inTurn(async () => {
      // The record stays, so that its version never repeats and an old holder can never match it again.
      const released = await this.#commitWith(writes, put(this.#key, null, this.#version));
      if (released) this.#lose(RELEASED);
      return released;
    });
  }

  /** Releases the lease. If the store fails, the lease is left to expire. */
  async abandon(): Promise<void> {
    if (!this.lost.aborted) await this.release().catch(() => this.#lose());
  }

  async #commitWith(writes: readonly StoreWrite[], fence: StoreWrite): Promise<boolean> {
    this.lost.throwIfAborted();
    if (await commit(this.#store, [...writes, fence])) return true;
    await this.#verify();
    this.lost.throwIfAborted();
    return false;
  }

  /** Serialises commits and renewals, since a renewal changes the version that commits expect. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#inFlight++ === 0 ? work() : this.#queue.then(work);
    const done = () => void this.#inFlight--;
    this.#queue = result.then(done, done);
    return result;
  }

  #keep(): void {
    const keep = async () => {
      if (this.lost.aborted) return;
      await (this.#isDue ? this.#renew() : this.#verify());
    };
    // A store that is down is tried again at the next tick, and reported by the next commit.
    this.#inTurn(keep).catch(() => {});
  }

  get #isDue(): boolean {
    return Date.now() - this.#renewedAt >= RENEW_AFTER_MS;
  }

  #renew(writes: readonly StoreWrite[] = []): Promise<boolean> {
    return this.#hold((own) => this.#commitWith(writes, own));
  }

  /** Takes or renews the lease. `write` must commit the holder record that it is given. */
  async #hold(write: (own: StoreWrite) => Promise<boolean>): Promise<boolean> {
    const now = Date.now();
    const deaths = this.#deaths;
    const holder: Holder = { token: this.#token, ...thisProcess(), expiresAt: now + DURATION_MS, deaths };
    if (!(await write(put(this.#key, holder, this.#version)))) return false;
    this.#version++;
    if (deaths === this.#deaths) this.#renewedAt = now;
    return true;
  }

  async #verify(): Promise<void> {
    const current = await read<Holder | null>(this.#store, this.#key);
    if (current?.value?.token === this.#token) this.#version = current.version;
    else this.#lose();
  }

  #lose(reason?: Error): void {
    clearInterval(this.#watch);
    heldHere.delete(this.#token);
    const message = `${this.#what} was taken over by another process, so this one has stopped.`;
    this.#lost.abort(reason ?? new CountersignError('lease-lost', message));
  }
}

function isAlive(holder: Holder): boolean {
  return holder.expiresAt > Date.now() && isRunning(holder);
}

function deathsAfter(holder: Holder | null | undefined): number {
  return holder ? (holder.deaths ?? 0) + 1 : 0;
}
