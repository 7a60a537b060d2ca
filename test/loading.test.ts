import { expect, test } from 'vitest';
import { node } from './support/system.js';

test('importing the package loads no parser and no zod', async () => {
  // A package that the build bundled shows only in the comment above its code.
  const hook = `import { writeSync } from 'node:fs';
    export function resolve(name, context, next) { writeSync(1, name + ' '); return next(name, context); }
    export async function load(url, context, next) {
      const loaded = await next(url, context);
      writeSync(1, String(String(loaded.source).match(/^.. (?:node_modules|embedded:).*/gm)));
      return loaded;
    }`;
  const program = `(await import('node:module')).register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import('countersign'); await import('countersign/sqlite');`;
  const { stdout } = await node(['--input-type=module', '-e', program]);
  expect(stdout).toContain('node:crypto');
  expect(stdout).toContain('node_modules/p-limit');
  expect(stdout).not.toMatch(/zod|yaml|remark|unified|saxes|picomatch|tree-sitter|manypkg|embedded:wasm/);
});

test.each([
  ['a typed reply', "agent.ask({ task: 'Vote.', schema: z.object({ vote: z.string() }), scope })"],
  ['a panel', "new ReviewPanel({ reviewers: [{ agent }] }).check({ name: 'a.md', content: 'A' }, { scope })"],
])('a run does not suspend while the code for %s is loaded', async (_what, call) => {
  const program = `import { Agent, InMemoryStore, ReviewPanel, Workflow } from 'countersign';
    import { z } from 'zod';
    const agent = new Agent({ name: 'qa', llm: { complete: async () => ({ text: '{"vote":"approve"}' }) } });
    const run = (scope) => Promise.all([scope.approval('go', { summary: 'Go?' }), ${call}]);
    const { status, usage } = await new Workflow({ name: 'a', store: new InMemoryStore(), run }).start();
    console.log(status, usage.calls);`;
  expect((await node(['--input-type=module', '-e', program])).stdout).toBe('suspended 1\n');
});
