import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fromAgentCli } from 'countersign/agent-cli';
import { expect, test } from 'vitest';
import { fixture, tempDir } from '../support/system.js';

/** The stand-in's prompt is its script. */
const ask = (script, { dir = tempDir(), access = 'write', ...options } = {}) =>
  fromAgentCli({ acp: `node ${fixture('acp-agent.js')}` }, { allowCommands: ['npm test'], ...options }).complete({
    system: '',
    messages: [{ role: 'user', content: JSON.stringify(script) }],
    agent: 'dev',
    purpose: 'implement',
    workspace: { dir, access },
  });
const at = (kind, path) => ({ kind, locations: [{ path }] });
const run = (command) => ({ kind: 'execute', title: 'npm test', rawInput: { command } });

test('each request for permission gets our own answer, and never a lasting one', async () => {
  const dir = tempDir();
  symlinkSync(tempDir(), join(dir, 'out'));
  const cases = [
    [at('read', 'a.js'), 'allow', 'allow'],
    [at('edit', join(dir, 'new/a.js')), 'allow', 'reject'],
    [run('npm test -- a.js 2>&1'), 'allow', 'reject'],
    ...[at('read', '../a'), at('edit', '../a'), at('edit', 'out/a'), at('delete', '.git/HEAD'), { kind: 'edit' }].map(
      (tool) => [tool],
    ),
    ...['npm test && rm a', 'npm test $(rm a)', 'npm test > a', 'npm tests', 'npm test\nrm a'].map((line) => [
      run(line),
    ]),
    ...['fetch', 'switch_mode', 'other', undefined].map((kind) => [{ kind }]),
  ];
  const script = { tools: cases.map(([tool]) => tool) };
  const expected = (column) => cases.map((each) => `${each[column] ?? 'reject'}_once`).join(' ');
  expect((await ask(script, { dir })).text).toBe(expected(1));
  expect((await ask(script, { dir, access: 'read', bypassPermissions: true })).text).toBe(expected(2));
  expect((await ask(script, { dir, bypassPermissions: true })).text).not.toContain('reject');
});

test('a reply that is begun again replaces the one that broke off', async () => {
  expect((await ask({ retried: 'Whole' })).text).toBe('Whole');
});

test.each([
  ['max_tokens', 'length'],
  ['refusal', 'refusal'],
  ['cancelled', 'other'],
])('a turn that ends with %s is no answer', async (stopReason, finishReason) => {
  expect(await ask({ stopReason })).toMatchObject({ finishReason });
});

test.each([
  [{ error: [-32000, 'Authentication required'] }, {}, { kind: 'request', message: expect.stringContaining('Log in') }],
  [{ error: [-32603, 'Too many requests'] }, {}, { kind: 'rate-limit' }],
  [{ error: [-32603, 'Internal error: socket hang up'] }, {}, { kind: 'unavailable' }],
  [{}, {}, { kind: 'unavailable', message: expect.stringContaining('empty') }],
  [{ exit: 0 }, {}, { kind: 'unavailable', isCrash: true }],
  [{ hangs: true }, { idleTimeoutMs: 4000 }, { message: expect.stringContaining('printed nothing') }],
  [{ hangs: true }, { timeoutMs: 2000 }, { code: 'timeout' }],
  [{}, { model: 'large' }, { kind: 'request', message: expect.stringContaining('no choice of model') }],
])('%j with %j fails clearly', async (script, options, expected) => {
  await expect(ask(script, options)).rejects.toMatchObject(expected);
});
