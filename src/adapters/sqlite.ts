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
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { privateFiles } from '../core/private-files.js';
import { openFormat } from '../store/format.js';
import type { Store } from '../store/store.js';
import { type Database, isBusy, loadDriver } from './sqlite-driver.js';
import { createStore } from './sqlite-store.js';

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
  const { durability = 'process' } = options;
  expectOption(['process', 'power'].includes(durability), 'durability', '"process" or "power"', durability);
  const Driver = loadDriver();
  let db: Database | undefined;
  try {
    if (path !== ':memory:') await makePrivate(path);
    db = new Driver(path);
    await setUp(db, options);
    const store = createStore(db, path, durability === 'power');
    await openFormat(store);
    return store;
  } catch (cause) {
    db?.close();
    throw new CountersignError('store', `The store ${path} cannot be opened: ${messageOf(cause)}`, { cause });
  }
}

/** Makes the files owner-only, unless another OS user owns them. `-wal` and `-shm` inherit the main file's mode. */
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
