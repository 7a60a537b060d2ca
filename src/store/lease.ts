import { randomUUID } from 'node:crypto';
import { CountersignError } from '../core/errors.js';
import { isRunning, type Owner, thisProcess } from '../core/owner.js';
import { commit, put, read } from './records.js';
import type { Store, StoreWrite } from './store.js';

const DURATION_MS = 15_000;
const RENEW_AFTER_MS = 5000;
/** How soon an owner in another process learns that its lease was revoked. */
const WATCH_MS = 500;

interface Holder extends Owner {
  token: string;
  expiresAt: number;
}

/** The leases that this process holds, by token, so that revoking one here is noticed at once. */
const heldHere = new Map<string, Lease>();

/** The exclusive right to write something, for as long as its holder keeps renewing it. */
export class Lease {
  readonly #store: Store;
  readonly #key: string;
  readonly #what: string;
  readonly #token = randomUUID();
  readonly #lost = new AbortController();
  #version: number;
  #renewedAt = 0;
  #queue: Promise<unknown> = Promise.resolve();
  #watch: NodeJS.Timeout | undefined;

  private constructor(store: Store, key: string, what: string, version: number) {
    this.#store = store;
    this.#key = key;
    this.#what = what;
    this.#version = version;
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
      const lease = new Lease(store, key, what, current?.version ?? 0);
      if (await lease.#renew()) {
        heldHere.set(lease.#token, lease);
        lease.#watch = setInterval(() => lease.#keep(), WATCH_MS);
        return lease;
      }
    }
  }

  /** Commits `writes` and takes the lease from whoever holds it, in one commit. */
  static async revoke(store: Store, key: string, writes: readonly StoreWrite[]): Promise<boolean> {
    const current = await read<Holder | null>(store, key);
    if (!(await commit(store, [...writes, put(key, null, current?.version ?? 0)]))) return false;
    const local = current?.value && heldHere.get(current.value.token);
    if (local) local.#lose();
    return true;
  }

  /** Aborts when the lease turns out to be lost. */
  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  /** Commits only while the lease is ours. False means that one of `writes` conflicted. */
  commit(writes: readonly StoreWrite[]): Promise<boolean> {
    return this.#inTurn(() => this.#commitWith(writes, { type: 'check', key: this.#key, expect: this.#version }));
  }

  /** Commits `writes` and gives the lease up. When one of them conflicts, the lease is kept and the result is false. */
  release(writes: readonly StoreWrite[] = []): Promise<boolean> {
    return this.#inTurn(async () => {
      // The record stays, so that its version never repeats and an old holder can never match it again.
      const released = await this.#commitWith(writes, put(this.#key, null, this.#version));
      if (released) this.#lose();
      return released;
    });
  }

  /** Gives the lease up if the store allows, and otherwise leaves it to expire. */
  async abandon(): Promise<void> {
    await this.release().catch(() => this.#lose());
  }

  async #commitWith(writes: readonly StoreWrite[], fence: StoreWrite): Promise<boolean> {
    this.lost.throwIfAborted();
    if (await commit(this.#store, [...writes, fence])) return true;
    await this.#verify();
    this.lost.throwIfAborted();
    return false;
  }

  /** Renewals change the version that commits expect, so the two take turns. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #keep(): void {
    const keep = async () => {
      if (this.lost.aborted) return;
      if (Date.now() - this.#renewedAt < RENEW_AFTER_MS || !(await this.#renew())) await this.#verify();
    };
    // A store that is down is tried again at the next tick, and reported by the next commit.
    this.#inTurn(keep).catch(() => {});
  }

  async #renew(): Promise<boolean> {
    const now = Date.now();
    const holder: Holder = { token: this.#token, ...thisProcess(), expiresAt: now + DURATION_MS };
    if (!(await commit(this.#store, [put(this.#key, holder, this.#version)]))) return false;
    this.#version++;
    this.#renewedAt = now;
    return true;
  }

  async #verify(): Promise<void> {
    const current = await read<Holder | null>(this.#store, this.#key);
    if (current?.value?.token === this.#token) this.#version = current.version;
    else this.#lose();
  }

  #lose(): void {
    clearInterval(this.#watch);
    heldHere.delete(this.#token);
    const message = `${this.#what} was taken over by another process, so this one has stopped.`;
    this.#lost.abort(new CountersignError('lease-lost', message));
  }
}

function isAlive(holder: Holder): boolean {
  return holder.expiresAt > Date.now() && isRunning(holder);
}
