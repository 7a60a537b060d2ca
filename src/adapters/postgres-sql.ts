/**
 * A commit is one SQL function call, and so one round trip: a stalled client holds no lock, and a pooler such as
 * PgBouncer needs no session. Locks are advisory, since a missing key has no row to lock. They are taken in order to
 * avoid deadlocks, and per bucket of keys, so that a large commit cannot exhaust the lock table.
 */
export function setUpSql(table: string, commit: string): string {
  return `
    SELECT pg_advisory_xact_lock(hashtext('countersign set-up'));
    CREATE TABLE IF NOT EXISTS ${table} (key text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, value text NOT NULL);
    CREATE OR REPLACE FUNCTION ${commit}(keys text[], types text[], texts text[], expects bigint[]) RETURNS boolean
    LANGUAGE plpgsql AS $$
    DECLARE
      bucket integer;
      write record;
    BEGIN
      IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'Commits need the isolation level read committed. Set default_transaction_isolation for this pool.';
      END IF;
      FOR bucket IN SELECT DISTINCT hashtext(k) & 511 FROM unnest(keys) AS k ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock('${table}'::regclass::integer, bucket);
      END LOOP;
      FOR write IN SELECT * FROM unnest(keys, expects) AS w(k, e) WHERE e IS NOT NULL LOOP
        IF write.e <> coalesce((SELECT version FROM ${table} WHERE key = write.k), 0) THEN
          RETURN false;
        END IF;
      END LOOP;
      FOR write IN SELECT * FROM unnest(keys, types, texts) AS w(k, t, v) LOOP
        IF write.t = 'put' THEN
          INSERT INTO ${table} AS old VALUES (write.k, 1, write.v)
          ON CONFLICT (key) DO UPDATE SET version = old.version + 1, value = excluded.value;
        ELSIF write.t = 'delete' THEN
          DELETE FROM ${table} WHERE key = write.k;
        END IF;
      END LOOP;
      RETURN true;
    END $$`;
}
