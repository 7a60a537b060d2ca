import { expect, test } from 'vitest';
import { declarations, exportedProperties } from '../support/declarations.js';
import { node, ROOT, read } from '../support/system.js';

// Whatever is in the snapshot is promised. After adding to it on purpose: npm run build && npm run test:real -- api --update
test('the public declarations are those of the snapshot, and none has `any`', async () => {
  const text = declarations();
  expect(text).not.toMatch(/\bany\b/);
  await expect(text).toMatchFileSnapshot('../api.txt');
});

test('the built types infer what the type tests expect, and refuse the rest', async () => {
  expect(await node(['node_modules/typescript/bin/tsc', '-p', 'test/types'])).toMatchObject({ code: 0, stdout: '' });
});

test("the manual's snippets compile", async () => {
  expect(await node(['node_modules/typescript/bin/tsc', '-p', 'docs/snippets'])).toMatchObject({ code: 0, stdout: '' });
});

test('each table of the reference lists the options of the types that its comment names', () => {
  const propertiesOf = exportedProperties();
  const tables = [...read(ROOT, 'docs/reference.md').matchAll(/^<!-- (.+) -->\n[^|]*\|.*\n((?:\|.*\n)+)/gm)];
  expect(tables.length).toBeGreaterThan(20);
  for (const [, types, rows] of tables) {
    const listed = rows.match(/^\|[^|]*/gm).flatMap((cell) => cell.match(/\w+/g) ?? []);
    const declared = types.split(' ').flatMap((type) => propertiesOf(type).map(({ name }) => name));
    expect(listed.sort(), types).toEqual([...new Set(declared)].sort());
  }
});
