import { delay } from '../core/delay.js';
import { CountersignError, messageOf } from '../core/errors.js';
import type { Store, StoreRecord, StoreWrite } from './store.js';

/** A parsed record, with the version to expect when writing it back. */
export interface Versioned<T> {
  key: string;
  value: T;
  version: number;
}

/** Joins escaped parts, so that no id can reach into another's keys. A last part of `''` makes a prefix. */
export function keyOf(...parts: string[]): string {
  return parts
    .map((part) => (/^[\w-]*$/.test(part) ? part : encodeURIComponent(Buffer.from(part).toString())))
    .join('/');
}

/** Zero-pads a number so that keys sort numerically. */
export function ascending(number: number): string {
  return String(number).padStart(13, '0');
}

/** Sorts later times first. */
export function newestFirst(time: string): string {
  return ascending(9_999_999_999_999 - Date.parse(time));
}

export function put(key: string, value: unknown, expect?: number): StoreWrite {
  return { type: 'put', key, value: JSON.stringify(value), expect };
}

/** Marks a put as durable: its commit is acknowledged only once it is on the disk. */
export function synced(write: StoreWrite): StoreWrite {
  return write.type === 'put' ? { ...write, sync: true } : write;
}

export function remove(key: string, expect?: number): StoreWrite {
  return { type: 'delete', key, expect };
}

export function parseRecord<T>({ key, value, version }: StoreRecord): Versioned<T> {
  try {
    return { key, value: JSON.parse(value), version };
  } catch (cause) {
    throw new CountersignError('store', `The store is damaged: the record "${key}" is not JSON.`, { cause });
  }
}

export async function read<T>(store: Store, key: string): Promise<Versioned<T> | undefined> {
  const record = await store.get(key);
  return record && parseRecord<T>(record);
}

const PAGE = 200;

/** Every record under `prefix`, fetched a page at a time. A reader that may stop early starts with a small page. */
export async function* scan(store: Store, prefix: string, start?: string, first = PAGE): AsyncGenerator<StoreRecord> {
  for (let after = start, limit = first; ; limit = Math.min(limit * 2, PAGE)) {
    const page = await store.list({ prefix, after, limit });
    yield* page;
    if (page.length < limit) return;
    after = page.at(-1)?.key;
  }
}

const RETRY_DELAYS_MS = [10, 100, 500, 2000, 5000];

/** Retries `work` for about eight seconds when the store throws anything but a `CountersignError`. */
export async function retryTransient<T>(work: (failures: number) => Promise<T>): Promise<T> {
  for (let failures = 0; ; failures++) {
    try {
      return await work(failures);
    } catch (cause) {
      const ms = RETRY_DELAYS_MS[failures];
      if (cause instanceof CountersignError) throw cause;
      if (ms === undefined) throw new CountersignError('store', `The store failed: ${messageOf(cause)}`, { cause });
      await delay(ms);
    }
  }
}

/**
 * Commits with retries. A commit that threw may still have been applied, so the first conditional put is read back to
 * find out. Its value must be one that no other writer would store.
 */
export function commit(store: Store, writes: readonly StoreWrite[]): Promise<boolean> {
  return retryTransient((failures) =>
    failures === 0
      ? store.commit(writes)
      : Promise.resolve(store.commit(writes)).then((isApplied) => isApplied || wasApplied(store, writes)),
  );
}

async function wasApplied(store: Store, writes: readonly StoreWrite[]): Promise<boolean> {
  const witness = writes.find((write) => write.type === 'put' && write.expect !== undefined);
  return witness?.type === 'put' && (await store.get(witness.key))?.value === witness.value;
}
