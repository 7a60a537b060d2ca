import { createRequire } from 'node:module';
import { CountersignError, hasCode, messageOf } from '../core/errors.js';

type Parameter = string | number | Uint8Array;

/** What `node:sqlite` and better-sqlite3 have in common. */
export interface Database {
  exec(sql: string): void;
  prepare(sql: string): {
    get(...parameters: Parameter[]): unknown;
    all(...parameters: Parameter[]): unknown[];
    run(...parameters: Parameter[]): { changes: number | bigint };
  };
  close(): void;
}

/** Node's own SQLite where it has one (22.13 on), so that most users install nothing native. */
export function loadDriver(): new (path: string) => Database {
  const builtIn = process.getBuiltinModule('node:sqlite') as
    | { DatabaseSync: new (path: string) => Database }
    | undefined;
  if (builtIn) return builtIn.DatabaseSync;
  try {
    return createRequire(import.meta.url)('better-sqlite3');
  } catch (cause) {
    if (!hasCode(cause, 'MODULE_NOT_FOUND')) throw cause;
    const message = `Node ${process.versions.node} has no SQLite of its own. Run \`npm install better-sqlite3@12\`, or use Node 22.13 or later.`;
    throw new CountersignError('missing-dependency', message, { cause });
  }
}

export function isBusy(error: unknown): boolean {
  return /database is locked/.test(messageOf(error));
}
