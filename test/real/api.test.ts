import { expect, test } from 'vitest';
import { declarations } from '../support/declarations.js';
import { node } from '../support/system.js';

// Whatever is in the snapshot is promised. After adding to it on purpose: npm run build && npm run test:real -- api --update
test('the public declarations are those of the snapshot, and none has `any`', async () => {
  const text = declarations();
  expect(text).not.toMatch(/\bany\b/);
  await expect(text).toMatchFileSnapshot('../api.txt');
});

test('the built types infer what the type tests expect, and refuse the rest', async () => {
  expect(await node(['node_modules/typescript/bin/tsc', '-p', 'test/types'])).toMatchObject({ code: 0, stdout: '' });
});
