import { expect, test } from 'vitest';
import { node } from './support/system.js';

test('importing the package loads no parser and no zod', async () => {
  const hook = `import { writeSync } from 'node:fs';
    export function resolve(name, context, next) { writeSync(1, name + ' '); return next(name, context); }`;
  const program = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('countersign'); await import('countersign/sqlite');`;
  const { stdout } = await node(['--input-type=module', '-e', program]);
  expect(stdout).toContain('eventemitter3');
  expect(stdout).not.toMatch(/zod|yaml|remark|unified|saxes|picomatch/);
});
