import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openSqliteStore } from 'countersign/sqlite';
import { expect, test } from 'vitest';
import { createShift } from '../fixtures/shift.js';
import { tempDir } from '../support/system.js';

async function storedFile(writes = []) {
  const file = join(tempDir(), 'state.db');
  const store = await openSqliteStore(file);
  const { addWork, catchUp } = createShift(store, () => {});
  await addWork();
  await catchUp();
  await store.commit(writes);
  await store.close();
  return file;
}

test.each([
  ['a newer format', [{ type: 'put', key: 'format', value: '4' }], (bytes) => bytes, 'has format 4'],
  ['a format that is not JSON', [{ type: 'put', key: 'format', value: '{' }], (bytes) => bytes, 'damaged'],
  ['no format', [{ type: 'delete', key: 'format' }], (bytes) => bytes, 'damaged'],
  ['its second half missing', [], (bytes) => bytes.subarray(0, bytes.length / 2), 'malformed'],
  ['its pages overwritten', [], (bytes) => bytes.fill(7, 4096), 'malformed'],
  ['other content', [], () => Buffer.from('Not a database. '.repeat(500)), 'not a database'],
])('a file with %s is refused untouched', async (_what, writes, damage, message) => {
  const file = await storedFile(writes);
  const damaged = damage(readFileSync(file));
  writeFileSync(file, damaged);
  await expect(openSqliteStore(file)).rejects.toMatchObject({
    code: 'store',
    message: expect.stringContaining(message),
  });
  expect(readFileSync(file).equals(damaged)).toBe(true);
});

test('a run whose journal has a gap is refused, and none of it runs', async () => {
  const store = await openSqliteStore(await storedFile());
  const [, { key }] = await store
    .list({ prefix: 'journal/', after: 'journal/', limit: 99 })
    .then((all) => all.filter((each) => each.key.includes('/log/')));
  await store.commit([{ type: 'delete', key }]);
  const lines = [];
  const { workflow } = createShift(store, (line) => lines.push(line));
  await expect(workflow.resume(key.split('/')[1])).rejects.toThrow('The store is damaged');
  expect(lines).toEqual([]);
  await store.close();
});
