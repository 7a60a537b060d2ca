/**
 * A durable store in one SQLite file, which the processes of one machine can share.
 *
 * @module countersign/sqlite
 */
import { statSync } from 'node:fs';
import { chmod, mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CountersignError, hasCode, messageOf } from '../core/errors.js';
import { expectKeys, expectName } from '../core/options.js';
import { privateFiles } from '../core/private-files.js';
import { openFormat } from '../store/format.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';
import { type Database, loadDriver } from './sqlite-driver.js';

/** A {@link Store} over a SQLite file. */
export interface SqliteStore extends Store {
  close(): Promise<void>;
}

/** How the file is written. */
export interface SqliteOptions {
  /**
   * What a commit survives. `process` covers any crash of the program; after a power cut the file is intact but may
   * lack the last commits, though never a decision or a signal. `power` waits for the disk on each commit. Default: `process`.
   */
  durability?: 'process' | 'power';
}

const BUSY_TIMEOUT_MS = 10_000;

/** Opens the file at `path`, creating it and its folder if need be. */
export async function openSqliteStore(path: string, options: SqliteOptions = {}): Promise<SqliteStore> {
  expectName('path', path);
  expectKeys('openSqliteStore', options, 'durability');
  const Driver = loadDriver();
  let db: Database | undefined;
  try {
    if (path !== ':memory:') await makePrivate(path);
    db = new Driver(path);
    await setUp(db, options);
    const store = createStore(db, path, options);
    await openFormat(store);
    return store;
  } catch (cause) {
    db?.close();
    throw new CountersignError('store', `The store ${path} cannot be opened: ${messageOf(cause)}`, { cause });
  }
}

/** SQLite gives its other two files the mode of the first. Another account's store keeps the mode that they gave it. */
async function makePrivate(path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  // Closing a file that this process has open as a store would drop its locks, so only a new one is opened here.
  await writeFile(path, '', { flag: 'wx', mode: 0o600 }).catch(
    (error) => hasCode(error, 'EEXIST') || Promise.reject(error),
  );
  for (const file of [path, `${path}-wal`, `${path}-shm`]) {
    privateFiles.add(resolve(file));
    const stats = statSync(file, { throwIfNoEntry: false });
    if (stats?.isFile() && stats.uid === process.getuid?.() && stats.mode & 0o077) await chmod(file, 0o600);
  }
}

async function setUp(db: Database, { durability }: SqliteOptions): Promise<void> {
  db.exec(
    `PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}; PRAGMA synchronous = ${durability === 'power' ? 'FULL' : 'NORMAL'}`,
  );
  for (const deadline = Date.now() + BUSY_TIMEOUT_MS; ; await sleep(Math.random() * 20)) {
    try {
      return db.exec(`
        PRAGMA journal_mode = WAL;
        CREATE TABLE IF NOT EXISTS countersign (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL)
          WITHOUT ROWID`);
    } catch (error) {
      // The switch to WAL ignores the busy timeout when several processes create the file at once.
      if (!isBusy(error) || Date.now() > deadline) throw error;
    }
  }
}

function createStore(db: Database, path: string, { durability }: SqliteOptions): SqliteStore {
  const sql = {
    get: db.prepare('SELECT key, version, value FROM countersign WHERE key = ?'),
    // No UTF-8 text holds the byte FF, so it ends the range of any prefix.
    list: db.prepare(
      "SELECT key, version, value FROM countersign WHERE key >= max(?, ?) AND key < ? || x'FF' AND key > ? ORDER BY key LIMIT ?",
    ),
    version: db.prepare('SELECT version FROM countersign WHERE key = ?'),
    create: db.prepare('INSERT INTO countersign VALUES (?, 1, ?) ON CONFLICT DO NOTHING'),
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
  let isOpen = true;

  function apply(write: StoreWrite): boolean {
    const { key, expect } = write;
    if (write.type === 'put' && expect === 0) return sql.create.run(key, write.value).changes > 0;
    const version = () => (sql.version.get(key) as { version: number } | undefined)?.version ?? 0;
    if (expect !== undefined && expect !== version()) return false;
    if (write.type === 'put') sql.put.run(key, write.value);
    if (write.type === 'delete') sql.delete.run(key);
    return true;
  }

  function commit(writes: readonly StoreWrite[]): boolean {
    // Most commits append to a journal under its lease, which one statement can do without a transaction around it.
    const [first, fence] = writes;
    if (
      writes.length === 2 &&
      first?.type === 'put' &&
      first.expect === 0 &&
      fence?.type === 'check' &&
      fence.expect > 0
    )
      return sql.createIf.run(first.key, first.value, fence.key, fence.expect).changes > 0;
    sql.begin.run();
    try {
      const applied = writes.every(apply);
      (applied ? sql.commit : sql.rollback).run();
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
        const row = sql.get.get(key) as StoreRecord | undefined;
        return row && { ...row };
      }),
    list: async ({ prefix, after = '', limit }) =>
      guarded(() => sql.list.all(prefix, after, prefix, after, limit).map((row) => ({ ...(row as StoreRecord) }))),
    commit: async (writes) =>
      guarded(() => {
        if (durability === 'power' || !writes.some((write) => write.type === 'put' && write.sync))
          return commit(writes);
        db.exec('PRAGMA synchronous = FULL');
        try {
          return commit(writes);
        } finally {
          db.exec('PRAGMA synchronous = NORMAL');
        }
      }),
    async close() {
      if (isOpen) db.close();
      isOpen = false;
    },
  };
}

function isBusy(error: unknown): boolean {
  return /database is locked/.test(messageOf(error));
}
