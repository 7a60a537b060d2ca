import { openPostgresStore } from 'countersign/postgres';
import { checkStore } from 'countersign/testing';
import { expect, onTestFinished, test } from 'vitest';
import { poolFor } from '../fixtures/open-store.js';
import { allOrders } from '../fixtures/orders.js';
import { createShift } from '../fixtures/shift.js';
import { KILLS, killAtRandom, underFaults } from '../support/faults.js';
import { shipOrders } from '../support/orders.js';
import { usePostgres } from '../support/servers.js';
import { until } from '../support/system.js';
import { deferred } from '../support/workflows.js';

const postgres = usePostgres();

function connect(query = '') {
  const pool = poolFor(postgres.url + query);
  onTestFinished(() => pool.end());
  return pool;
}

test('it passes the conformance suite, also in a schema and when many open it at once', async () => {
  const pool = connect();
  await pool.query('CREATE SCHEMA "order"');
  const [store] = await Promise.all(Array.from({ length: 6 }, () => openPostgresStore(pool, { table: 'order.user' })));
  for (const each of [store, await openPostgresStore(pool)])
    expect((await checkStore(each)).length).toBeGreaterThan(10);
  expect(
    await store.commit(
      Array.from({ length: 20_000 }, (_, n) => ({ type: 'put', key: `many/${n}`, value: '', expect: 0 })),
    ),
  ).toBe(true);
});

test('a table of format 1 that was restored without its function is upgraded', async () => {
  const pool = connect();
  await pool.query(
    `CREATE TABLE restored (key text PRIMARY KEY, version bigint, value text); INSERT INTO restored VALUES ('format', 1, '1')`,
  );
  expect((await (await openPostgresStore(pool, { table: 'restored' })).get('format')).value).toBe('3');
});

test('a newer store is refused untouched, as are a bad name and an isolation level that would break commits', async () => {
  const pool = connect();
  await pool.query(
    `CREATE TABLE newer (key text PRIMARY KEY, version bigint, value text); INSERT INTO newer VALUES ('format', 1, '4')`,
  );
  await expect(openPostgresStore(pool, { table: 'newer' })).rejects.toThrow('has format 4');
  expect((await pool.query("SELECT to_regproc('newer_commit') AS made, count(*) FROM newer")).rows).toEqual([
    { made: null, count: '1' },
  ]);
  await expect(openPostgresStore(pool, { table: 'a"; DROP TABLE newer; --' })).rejects.toThrow('`table` must be');
  const strict = connect('?options=-c%20default_transaction_isolation%3Dserializable');
  await expect(openPostgresStore(strict, { table: 'strict' })).rejects.toThrow('read committed');
});

test(
  'kill -9 at random moments repeats no finished step and loses no decision',
  () => killAtRandom(`${postgres.url}#kills`),
  120_000 + KILLS * 3000,
);

test('a worker rides out crashes of the database', async () => {
  const { stepsCutShort, decisions } = await underFaults(
    `${postgres.url}#restarts`,
    [3],
    async (restarts, afterLogging) => {
      for (let count = 0; count < restarts; count++) {
        await afterLogging(1500);
        postgres.crashAndRestart();
      }
      await afterLogging(1500);
    },
  );
  // Only the kills at the end may cut steps short: two in each of four runs, in two workers.
  expect([stepsCutShort <= 16, decisions > 0]).toEqual([true, true]);
});

test('an owner that is cut off for longer than its lease is replaced, and can write nothing when it is back', async () => {
  const store = await openPostgresStore(connect(), { table: 'paused' });
  const [cutOff, back] = [deferred(), deferred()];
  let gate = Promise.resolve();
  const distant = { ...store, commit: (writes) => gate.then(() => store.commit(writes)) };
  const late = createShift(
    distant,
    () => {},
    (name) => {
      if (name === 'draft') [gate] = [back.promise, cutOff.resolve()];
    },
  );
  const carryOn = async () => {
    await late.workflow.create(undefined, { id: 'run' });
    while ((await late.workflow.resume('run')).status === 'suspended');
  };
  const waking = carryOn().catch((error) => error);
  await cutOff.promise;

  const { workflow, catchUp } = createShift(store, () => {});
  await until(async () => !(await catchUp()) && (await workflow.get('run')).status === 'completed');
  const before = await store.list({ prefix: '', limit: 1000 });
  back.resolve();
  expect(await waking).toMatchObject({ code: 'lease-lost' });
  expect(await store.list({ prefix: '', limit: 1000 })).toEqual(before);
});

test('versions, tenants, children, signals and retries work, with two workers', async () => {
  const open = () => openPostgresStore(connect(), { table: 'orders' });
  const stop = new AbortController();
  const workers = [await open(), await open()]
    .map(allOrders)
    .map(([first, ...workflows]) => first.work({ workflows, signal: stop.signal }));
  await shipOrders(allOrders(await open())).finally(() => Promise.all([stop.abort(), ...workers]));
});

test('a synced write waits for the disk on a pool that does not', async () => {
  const pool = connect('?options=-c%20synchronous_commit%3Doff');
  const store = await openPostgresStore(pool, { table: 'synced' });
  await pool.query(`
    CREATE TABLE modes (key text, mode text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
      BEGIN INSERT INTO modes VALUES (NEW.key, current_setting('synchronous_commit')); RETURN NULL; END $$;
    CREATE CONSTRAINT TRIGGER noting AFTER INSERT ON synced INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()`);
  for (const key of ['a', 'b', 'c']) await store.commit([{ type: 'put', key, value: '', sync: key === 'b' }]);
  expect((await pool.query('SELECT mode FROM modes ORDER BY key')).rows.map(({ mode }) => mode)).toEqual([
    'off',
    'local',
    'off',
  ]);
});
