import { join } from 'node:path';
import { InMemoryStore, Runs } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';
import { checkStore } from 'countersign/testing';
import { expect, test } from 'vitest';
import { read, tempDir } from '../support/system.js';
import { contents, setUp } from '../support/workflows.js';

test('InMemoryStore conforms, and the suite cleans up', async () => {
  const store = new InMemoryStore();
  expect(await checkStore(store)).toHaveLength(19);
  expect(await contents(store)).toEqual([]);
});

test('the SQLite store conforms', async () => {
  const store = await openSqliteStore(join(tempDir(), 'new folder/state.db'));
  expect(await checkStore(store)).toHaveLength(19);
  await store.close();
  await expect(store.get('a')).rejects.toThrow('is closed');
});

test.each([
  [
    'ignores versions',
    (inner) => ({ commit: (writes) => inner.commit(writes.map((write) => ({ ...write, expect: undefined }))) }),
    'wrong version',
  ],
  [
    'is not atomic',
    (inner) => ({
      commit: async (writes) => (await Promise.all(writes.map((write) => inner.commit([write])))).every(Boolean),
    }),
    'none of its writes',
  ],
  [
    'sorts by locale',
    (inner) => ({ list: async (query) => (await inner.list(query)).sort((a, b) => a.key.localeCompare(b.key)) }),
    'bytewise',
  ],
])('the suite catches a store that %s', async (_, fault, message) => {
  const inner = new InMemoryStore();
  const store = {
    get: inner.get.bind(inner),
    list: inner.list.bind(inner),
    commit: inner.commit.bind(inner),
    ...fault(inner),
  };
  await expect(checkStore(store)).rejects.toThrow(message);
});

test('a store in a newer format is refused, untouched', async () => {
  const store = new InMemoryStore();
  await store.commit([{ type: 'put', key: 'format', value: '4' }]);
  await expect(setUp(async () => 1, { store }).workflow.start()).rejects.toThrow(
    'has format 4, and this release reads format 3',
  );
  expect(await contents(store)).toHaveLength(1);
});

test('a file that is not a database is refused, untouched', async () => {
  const dir = tempDir({ 'state.db': 'My notes. '.repeat(50) });
  await expect(openSqliteStore(join(dir, 'state.db'))).rejects.toThrow(
    /state\.db cannot be opened: file is not a database/,
  );
  expect(read(dir, 'state.db')).toBe('My notes. '.repeat(50));
});

test('a forgotten await is named', () => {
  expect(() => new Runs(Promise.resolve(new InMemoryStore()))).toThrow('is an `await` missing?');
});

test('a durability that is misspelt is refused, and never taken for the weaker one', async () => {
  await expect(openSqliteStore(join(tempDir(), 'a.db'), { durability: 'full' })).rejects.toThrow(
    '"process" or "power"',
  );
});
