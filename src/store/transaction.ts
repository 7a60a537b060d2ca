import { setTimeout as sleep } from 'node:timers/promises';
import { openFormat } from './format.js';
import { commit, read } from './records.js';
import type { Store, StoreWrite } from './store.js';

/** Reads and writes that take effect together, and only if nothing that was read has changed. */
export interface Transaction {
  get<T>(key: string): Promise<T | undefined>;
  /**
   * `undefined` deletes. Set first a value unique to this transaction: it is read back to see whether a commit that
   * threw was applied.
   */
  set(key: string, value: unknown): void;
  /** Adds writes that carry their own expectations, to keys that `get` and `set` do not touch. */
  add(writes: readonly StoreWrite[]): void;
}

/** Runs `work` in a transaction, and reruns it after each write conflict, so it must have no other side effects. */
export async function transact<T>(store: Store, work: (transaction: Transaction) => Promise<T>): Promise<T> {
  await openFormat(store);
  for (let conflicts = 0; ; conflicts++) {
    const reads = new Map<string, { value: unknown; version: number } | undefined>();
    const changes = new Map<string, unknown>();
    const added: StoreWrite[] = [];
    const result = await work({
      add: (writes) => void added.push(...writes),
      async get<Value>(key: string) {
        if (!changes.has(key) && !reads.has(key)) reads.set(key, await read(store, key));
        return (changes.has(key) ? changes.get(key) : reads.get(key)?.value) as Value | undefined;
      },
      set: (key, value) => void changes.set(key, value),
    });
    if (changes.size + added.length === 0) return result;

    const versionOf = (key: string) => reads.get(key)?.version ?? 0;
    const writes = Array.from(changes, ([key, value]): StoreWrite => {
      const expect = reads.has(key) ? versionOf(key) : undefined;
      return value === undefined
        ? { type: 'delete', key, expect }
        : { type: 'put', key, value: JSON.stringify(value), expect };
    });
    for (const key of reads.keys()) if (!changes.has(key)) writes.push({ type: 'check', key, expect: versionOf(key) });
    if (await commit(store, [...writes, ...added])) return result;
    await sleep(Math.random() * Math.min(2 ** conflicts, 50));
  }
}
