import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { CountersignError, messageOf } from '../core/errors.js';
import { excerpt } from '../core/text.js';
import type { Store, StoreWrite } from '../store/store.js';

type Case = (store: Store, at: string) => Promise<void>;

const put = (key: string, value: string, expect?: number): StoreWrite => ({ type: 'put', key, value, expect });
const versionOf = async (store: Store, key: string) => (await store.get(key))?.version;
const keysOf = async (store: Store, prefix: string, after?: string, limit = 100) =>
  (await store.list({ prefix, after, limit })).map(({ key }) => key.slice(prefix.length));

const CASES: Record<string, Case> = {
  async 'a missing key reads as undefined'(store, at) {
    assert.equal(await store.get(`${at}a`), undefined);
    assert.deepEqual(await store.list({ prefix: at, limit: 5 }), []);
  },
  async 'versions start at 1 and rise by 1 with each put'(store, at) {
    assert.equal(await store.commit([put(`${at}a`, 'one', 0)]), true);
    assert.deepEqual({ ...(await store.get(`${at}a`)) }, { key: `${at}a`, value: 'one', version: 1 });
    assert.equal(await store.commit([put(`${at}a`, 'two', 1)]), true);
    assert.equal(await store.commit([put(`${at}a`, 'two')]), true);
    assert.deepEqual(
      { ...(await store.list({ prefix: at, limit: 1 }))[0] },
      { key: `${at}a`, value: 'two', version: 3 },
    );
  },
  async 'a put, a delete or a check with the wrong version is refused'(store, at) {
    await store.commit([put(`${at}a`, 'one')]);
    for (const [key, expect] of [
      [`${at}a`, 0],
      [`${at}a`, 2],
      [`${at}missing`, 1],
    ] as const) {
      assert.equal(await store.commit([put(key, 'x', expect)]), false);
      assert.equal(await store.commit([{ type: 'delete', key, expect }]), false);
      assert.equal(await store.commit([{ type: 'check', key, expect }]), false);
    }
    assert.deepEqual(await keysOf(store, at), ['a']);
    assert.equal(await versionOf(store, `${at}a`), 1);
  },
  async 'a check guards the other writes of its commit'(store, at) {
    await store.commit([put(`${at}lease`, 'mine')]);
    const append = (expect: number) =>
      store.commit([put(`${at}line`, 'x', 0), { type: 'check', key: `${at}lease`, expect }]);
    assert.deepEqual([await append(2), await append(0), await append(1), await append(1)], [false, false, true, false]);
  },
  async 'a check changes nothing'(store, at) {
    await store.commit([put(`${at}a`, 'one')]);
    assert.equal(
      await store.commit([
        { type: 'check', key: `${at}a`, expect: 1 },
        { type: 'check', key: `${at}b`, expect: 0 },
      ]),
      true,
    );
    assert.deepEqual([await versionOf(store, `${at}a`), await versionOf(store, `${at}b`)], [1, undefined]);
  },
  async 'a deleted key is gone, and deleting a missing one is allowed'(store, at) {
    await store.commit([put(`${at}a`, 'one')]);
    assert.equal(
      await store.commit([
        { type: 'delete', key: `${at}a`, expect: 1 },
        { type: 'delete', key: `${at}b` },
      ]),
      true,
    );
    assert.deepEqual(await keysOf(store, at), []);
    assert.equal(await store.commit([put(`${at}a`, 'again', 0)]), true);
    assert.equal(await versionOf(store, `${at}a`), 1);
  },
  async 'a refused commit applies none of its writes'(store, at) {
    await store.commit([put(`${at}a`, 'one')]);
    const writes: StoreWrite[] = [
      put(`${at}b`, 'x'),
      { type: 'delete', key: `${at}a` },
      put(`${at}c`, 'x', 7),
      put(`${at}d`, 'x'),
    ];
    assert.equal(await store.commit(writes), false);
    assert.deepEqual(await keysOf(store, at), ['a']);
  },
  async 'keys are listed in bytewise order, a page at a time'(store, at) {
    const ordered = ['%2F', '-', '/', '10', '9', 'B', '_', 'a', 'a/b', 'a0', 'é', '\uFF5E', '😀'];
    await store.commit(ordered.toReversed().map((key) => put(at + key, key)));
    assert.deepEqual(await keysOf(store, at), ordered);
    assert.deepEqual(await keysOf(store, at, `${at}9`, 3), ['B', '_', 'a']);
    assert.deepEqual(await keysOf(store, at, `${at}A`, 1), ['B']);
    assert.deepEqual(await keysOf(store, `${at}a`, at), ['', '/b', '0']);
  },
  async 'a prefix is literal and case-sensitive'(store, at) {
    await store.commit(['a%/1', 'a_/1', 'ab/1', 'A%/2', 'a%0'].map((key) => put(at + key, '')));
    assert.deepEqual(await keysOf(store, `${at}a%/`), ['1']);
    assert.deepEqual(await keysOf(store, `${at}a_/`), ['1']);
  },
  async 'values come back exactly'(store, at) {
    const values = ['', '007', '{"b":1, "a":"\\u0000"}', 'é😀\r\n\'"\\', 'x'.repeat(3_000_000)];
    await store.commit(values.map((value, index) => put(`${at}${index}`, value)));
    for (const [index, value] of values.entries())
      assert.ok((await store.get(`${at}${index}`))?.value === value, `value ${index}`);
  },
  async 'a page is as long as its limit, since a shorter one is taken for the last'(store, at) {
    // Hosted databases often cap a page by its count or by its size.
    const names = Array.from({ length: 450 }, (_, n) => String(n).padStart(3, '0'));
    for (let n = 0; n < names.length; n += 10)
      await store.commit(names.slice(n, n + 10).map((name) => put(at + name, 'x'.repeat(12_000))));
    assert.deepEqual(await keysOf(store, at, undefined, 200), names.slice(0, 200));
    assert.deepEqual(await keysOf(store, at, `${at}099`, 500), names.slice(100));
  },
  async 'a commit of 2,000 writes is applied or refused whole'(store, at) {
    const writes = Array.from({ length: 2000 }, (_, n) => put(`${at}${n}`, ''));
    assert.equal(await store.commit([...writes, put(`${at}last`, '', 1)]), false);
    assert.deepEqual(await keysOf(store, at), []);
    assert.equal(await store.commit(writes), true);
    assert.equal(await versionOf(store, `${at}1999`), 1);
    assert.equal(await store.commit(writes.map(({ key }) => ({ type: 'delete', key }))), true);
    assert.deepEqual(await keysOf(store, at), []);
  },
  async 'long keys are kept whole, and keys that differ in case are two'(store, at) {
    const names = ['A', 'a', `${'k'.repeat(900)}1`, `${'k'.repeat(900)}2`];
    assert.equal(await store.commit(names.map((name) => put(at + name, name, 0))), true);
    assert.deepEqual(await keysOf(store, at), names);
    for (const name of names) assert.equal((await store.get(at + name))?.value, name);
  },
  async 'a commit may be empty, or ask to be synced'(store, at) {
    assert.equal(await store.commit([]), true);
    assert.equal(await store.commit([{ type: 'put', key: `${at}a`, value: 'one', expect: 0, sync: true }]), true);
    assert.equal(await versionOf(store, `${at}a`), 1);
  },
  async 'each read sees the commit before it'(store, at) {
    for (let version = 1; version <= 20; version++) {
      await store.get(`${at}a`);
      await store.commit([put(`${at}a`, String(version))]);
      const [record, [listed]] = await Promise.all([store.get(`${at}a`), store.list({ prefix: at, limit: 1 })]);
      assert.deepEqual([record?.version, listed?.version], [version, version]);
    }
  },
  async 'a record that was read does not change with the store'(store, at) {
    await store.commit([put(`${at}a`, 'one')]);
    const [record, [listed]] = [await store.get(`${at}a`), await store.list({ prefix: at, limit: 1 })];
    await store.commit([put(`${at}a`, 'two')]);
    assert.deepEqual([record?.version, listed?.version], [1, 1]);
  },
  async 'commits with no expectation all count, however they overlap'(store, at) {
    const both = (n: number) => [put(`${at}a`, `${n}`), put(`${at}b`, `${n}`)];
    const racers = Array.from({ length: 12 }, (_, n) => store.commit(n % 2 ? both(n) : both(n).toReversed()));
    assert.deepEqual(
      await Promise.all(racers),
      racers.map(() => true),
    );
    const [a, b] = [await store.get(`${at}a`), await store.get(`${at}b`)];
    assert.deepEqual([a?.version, b?.version, a?.value], [12, 12, b?.value]);
  },
  async 'of many commits that expect one version, exactly one wins'(store, at) {
    for (const expect of [0, 1]) {
      const racers = Array.from({ length: 12 }, (_, n) =>
        store.commit([put(`${at}${expect}/${n}`, ''), put(`${at}key`, `${n}`, expect)]),
      );
      const results = await Promise.all(racers);
      assert.equal(results.filter(Boolean).length, 1);
      assert.deepEqual(await keysOf(store, `${at}${expect}/`), [String(results.indexOf(true))]);
    }
  },
  async 'a check holds until its commit ends'(store, at) {
    for (let round = 0; round < 20; round++) {
      const claim = (mine: string, theirs: string) =>
        store.commit([{ type: 'check', key: `${at}${round}${theirs}`, expect: 0 }, put(`${at}${round}${mine}`, '')]);
      assert.equal((await Promise.all([claim('a', 'b'), claim('b', 'a')])).filter(Boolean).length, 1);
    }
  },
};

/**
 * The conformance suite for a {@link Store}, under any test runner. It writes only below a random prefix, and cleans up
 * after itself. It resolves to the names of the cases that passed, and rejects with every case that did not.
 */
export async function checkStore(store: Store): Promise<string[]> {
  const failures: string[] = [];
  for (const [name, run] of Object.entries(CASES)) {
    const prefix = `conformance/${randomUUID()}/`;
    try {
      await run(store, prefix);
    } catch (error) {
      failures.push(`- ${name}: ${excerpt(messageOf(error), 300)}`);
    }
    // A store that fails a case may fail the cleanup too.
    await clear(store, prefix).catch(() => {});
  }
  if (failures.length > 0) throw new CountersignError('store', `The store does not conform:\n${failures.join('\n')}`);
  return Object.keys(CASES);
}

async function clear(store: Store, prefix: string): Promise<void> {
  for (let pages = 0; pages < 100; pages++) {
    const page = await store.list({ prefix, limit: 25 });
    if (page.length === 0) return;
    await store.commit(page.map(({ key }) => ({ type: 'delete', key })));
  }
}
