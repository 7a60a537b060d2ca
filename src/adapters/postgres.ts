/**
 * A durable store in one PostgreSQL table, which many machines can share.
 *
 * @module countersign/postgres
 */
import { CountersignError, messageOf } from '../core/errors.js';
import { expectKeys, expectOption } from '../core/options.js';
import { openFormat, readFormat } from '../store/format.js';
import { retryTransient } from '../store/records.js';
import type { Store, StoreRecord } from '../store/store.js';
import { setUpSql } from './postgres-sql.js';

/** What is needed of a `pg` Pool. */
export interface PostgresPool {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** Where the records go. */
export interface PostgresOptions {
  /** In lower case, with or without a schema. A function `TABLE_commit` is created beside it. Default: `countersign`. */
  table?: string;
}

/** SQLSTATEs of transient errors: lost connections, conflicts, lack of resources and shutdowns. Others would recur. */
const TRANSIENT = /^(?:08|40|53|57|25006|55P03)/;

/** Makes this transaction wait for the disk even if `synchronous_commit` is off. Any stricter setting is kept. */
const SYNCED = `set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'local'), true)`;

/**
 * Creates the table if need be. The pool stays yours: give it an `error` listener, and end it when you are done.
 * Without that listener, a restart of the server ends your process. Once the table and its function exist, the role
 * needs only to read and write the table.
 */
export async function openPostgresStore(pool: PostgresPool, options: PostgresOptions = {}): Promise<Store> {
  expectOption(typeof pool?.query === 'function', 'pool', 'a Pool of the package pg', pool);
  expectKeys('openPostgresStore', options, 'table');
  const { table: name = 'countersign' } = options;
  expectOption(
    /^(?:[a-z_]\w{0,62}\.)?[a-z_]\w{0,55}$/.test(name) && name === name.toLowerCase(),
    'table',
    'a name of lower-case letters, digits and underscores',
    name,
  );
  const quote = (identifier: string) => `"${identifier.replace('.', '"."')}"`;
  const [table, commit] = [quote(name), quote(`${name}_commit`)];

  async function query<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    try {
      return (await pool.query(text, values)).rows as Row[];
    } catch (cause) {
      const { severity, code = '' } = cause as { severity?: string; code?: string };
      if (!severity || TRANSIENT.test(code)) throw cause;
      throw new CountersignError('store', `The store ${name} failed: ${messageOf(cause)}`, { cause });
    }
  }
  async function select(where: string, values: unknown[]): Promise<StoreRecord[]> {
    const rows = await retryTransient(() =>
      query<StoreRecord>(`SELECT key, value, version FROM ${table} WHERE ${where}`, values),
    );
    // pg gives a bigint as a string.
    return rows.map((row) => ({ ...row, version: Number(row.version) }));
  }

  const store: Store = {
    get: async (key) => (await select('key = $1', [key]))[0],
    list: ({ prefix, after = '', limit }) =>
      select('key >= $1 AND key < $2 AND key > $3 ORDER BY key LIMIT $4', [
        prefix,
        `${prefix}\u{10FFFF}`,
        after,
        limit,
      ]),
    async commit(writes) {
      const columns = [
        writes.map(({ key }) => key),
        writes.map(({ type }) => type),
        writes.map((write) => (write.type === 'put' ? write.value : null)),
        writes.map(({ expect }) => expect ?? null),
      ];
      const more = writes.some((write) => write.type === 'put' && write.sync) ? `, ${SYNCED}` : '';
      const [row] = await query<{ applied: boolean }>(`SELECT ${commit}($1, $2, $3, $4) AS applied${more}`, columns);
      return row?.applied === true;
    },
  };

  try {
    const [found] = await query<{ table: boolean; commit: boolean }>(
      'SELECT to_regclass($1) IS NOT NULL AS table, to_regproc($2) IS NOT NULL AS commit',
      [table, commit],
    );
    // A store in an unsupported format must be left untouched, so check the format before creating anything.
    if (found?.table && !found.commit) await readFormat(store);
    if (!found?.table || !found.commit) await query(setUpSql(table, commit));
    await openFormat(store);
  } catch (cause) {
    throw new CountersignError(
      'store',
      `The store ${name} cannot be opened: ${messageOf(cause) || (cause as { code?: string }).code}`,
      { cause },
    );
  }
  return store;
}
