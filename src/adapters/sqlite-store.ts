import { setImmediate } from 'node:timers';
import { CountersignError, messageOf } from '../core/errors.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';
import { type Database, isBusy } from './sqlite-driver.js';

interface Queued {
  writes: readonly StoreWrite[];
  resolve(isApplied: boolean): void;
  reject(error: unknown): void;
}

function prepare(db: Database) {
  return {
    get: db.prepare('SELECT version, value FROM countersign WHERE key = ?'),
    // No UTF-8 text holds the byte FF, so it ends the range of any prefix.
    list: db.prepare(
      "SELECT key, version, value FROM countersign WHERE key >= max(?, ?) AND key < ? || x'FF' AND key > ? ORDER BY key LIMIT ?",
    ),
    version: db.prepare('SELECT version FROM countersign WHERE key = ?'),
    createIf: db.prepare(
      'INSERT INTO countersign SELECT ?, 1, ? FROM countersign WHERE key = ? AND version = ? ON CONFLICT DO NOTHING',
    ),
    put: db.prepare(
      'INSERT INTO countersign VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET version = version + 1, value = excluded.value',
    ),
    delete: db.prepare('DELETE FROM countersign WHERE key = ?'),
    // A deferred transaction fails at once when another process writes first. An immediate one waits its turn.
    begin: db.prepare('BEGIN IMMEDIATE'),
    commit: db.prepare('COMMIT'),
    rollback: db.prepare('ROLLBACK'),
  };
}

/** A store on an initialised database. Commits queued in the same tick share one transaction and one disk sync. */
export function createStore(db: Database, path: string, isAlwaysSynced: boolean): Store & { close(): Promise<void> } {
  const sql = prepare(db);
  const queue: Queued[] = [];
  let isOpen = true;

  function apply(writes: readonly StoreWrite[]): boolean {
    const versionOf = (key: string) => (sql.version.get(key) as { version: number } | undefined)?.version ?? 0;
    if (writes.some(({ key, expect }) => expect !== undefined && expect !== versionOf(key))) return false;
    for (const write of writes) {
      if (write.type === 'put') sql.put.run(write.key, write.value);
      if (write.type === 'delete') sql.delete.run(write.key);
    }
    return true;
  }

  function transact(group: readonly Queued[]): boolean[] {
    sql.begin.run();
    try {
      const applied = group.map(({ writes }) => apply(writes));
      sql.commit.run();
      return applied;
    } catch (error) {
      rollBackQuietly();
      throw error;
    }
  }

  function rollBackQuietly(): void {
    try {
      sql.rollback.run();
    } catch {
      // After a full disk or an I/O error SQLite has rolled back by itself, and the first error is the one to report.
    }
  }

  function transactSynced(group: readonly Queued[]): boolean[] {
    db.exec('PRAGMA synchronous = FULL');
    try {
      return transact(group);
    } finally {
      db.exec('PRAGMA synchronous = NORMAL');
    }
  }

  function flush(): void {
    const group = queue.splice(0);
    const mustSync =
      !isAlwaysSynced && group.some(({ writes }) => writes.some((write) => write.type === 'put' && write.sync));
    try {
      const applied = group.length > 0 ? guarded(() => (mustSync ? transactSynced : transact)(group)) : [];
      for (const [index, { resolve }] of group.entries()) resolve(applied[index] === true);
    } catch (error) {
      for (const { reject } of group) reject(error);
    }
  }

  function guarded<T>(work: () => T): T {
    if (!isOpen) throw new CountersignError('store', `The store ${path} is closed.`);
    try {
      return work();
    } catch (cause) {
      // Only contention is worth another try.
      throw isBusy(cause)
        ? cause
        : new CountersignError('store', `The store ${path} failed: ${messageOf(cause)}`, { cause });
    }
  }

  return {
    get: async (key) =>
      guarded(() => {
        const row = sql.get.get(key) as Omit<StoreRecord, 'key'> | undefined;
        return row && { key, version: row.version, value: row.value };
      }),
    list: async ({ prefix, after = '', limit }) =>
      guarded(() => sql.list.all(prefix, after, prefix, after, limit).map((row) => ({ ...(row as StoreRecord) }))),
    async commit(writes) {
      // Fast path: most commits append a step to a journal and check its lease, which one statement can do atomically.
      const [first, fence] = queue.length === 0 && writes.length === 2 ? writes : [];
      if (first?.type === 'put' && first.expect === 0 && !first.sync && fence?.type === 'check' && fence.expect > 0)
        return guarded(() => sql.createIf.run(first.key, first.value, fence.key, fence.expect).changes > 0);
      return new Promise((resolve, reject) => {
        if (queue.push({ writes, resolve, reject }) === 1) setImmediate(flush);
      });
    },
    async close() {
      flush();
      if (isOpen) db.close();
      isOpen = false;
    },
  };
}
