import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fromAgentCli } from '../../src/adapters/agent-cli.js';
import { CLAUDE } from '../fixtures/claude-events.js';
import { commitAll, repository } from '../support/git.js';
import { read, tempDir, withoutSandbox, write } from '../support/system.js';

/** It prints each event of its script, and takes a number for a pause in milliseconds. */
const STAND_IN = `#!${process.execPath}
const fs = require('node:fs');
const seen = { args: process.argv.join(' '), input: JSON.parse(fs.readFileSync(0, 'utf8')), env: process.env };
fs.writeFileSync(__dirname + '/seen.json', JSON.stringify(seen));
(async () => {
  for (const step of require('./script.json').steps)
    if (typeof step === 'number') await new Promise((done) => setTimeout(done, step));
    else console.log(JSON.stringify(step));
})();`;
const FOR_EVER = 1e9;

async function play(steps, { content = 'Work.', workspace = undefined } = {}) {
  const dir = tempDir({ 'claude.cjs': STAND_IN, 'script.json': { steps } });
  chmodSync(join(dir, 'claude.cjs'), 0o755);
  const reply = await fromAgentCli('claude', { executable: join(dir, 'claude.cjs') })
    .complete({ system: '', messages: [{ role: 'user', content }], agent: 'dev', purpose: 'draft', workspace })
    .catch((error) => error);
  return { reply, ...JSON.parse(read(dir, 'seen.json')) };
}

const { answer, waiting, notice, newTurn, subagentStarted, subagentEnded, bothRunning, serverRunning } = CLAUDE;
const woken = { ...answer, origin: notice.origin };
const resetting = {
  kind: 'quota',
  retryAfterMs: expect.toSatisfy((wait) => Math.abs(Date.now() + wait - 4e12) < 60_000),
};

test.each([
  ['a subagent outlasts the first result', [subagentStarted, waiting, 7000, subagentEnded, woken]],
  ['the first result is held back', [subagentStarted, subagentEnded, waiting, 2000, newTurn, 5000, woken]],
  ['a server outlasts the subagent', [bothRunning, waiting, serverRunning, woken, FOR_EVER]],
  ['only a server runs', [serverRunning, answer, FOR_EVER]],
])('the answer is the last one when %s', async (_, steps) => {
  expect((await play(steps)).reply).toMatchObject({ text: 'It is 36.', finishReason: 'stop' });
});

test('"I am waiting" is no answer, even if nothing follows', async () => {
  const { reply, env } = await play([bothRunning, waiting]);
  expect(reply).toMatchObject({ text: '', finishReason: 'other', usage: { cost: 0.6 } });
  expect(env.CLAUDE_CODE_DISABLE_BACKGROUND_TASKS).toBe('1');
});

test.each([
  ['a server error in new words', [CLAUDE.serverError, CLAUDE.failed], { kind: 'unavailable' }],
  ['a failed request with no status', [CLAUDE.dropped], { kind: 'unavailable' }],
  ['a reply that broke off', [CLAUDE.brokenOff, answer], { kind: 'unavailable' }],
  ['a break that it got over', [CLAUDE.brokenOff, CLAUDE.working, answer], { finishReason: 'stop' }],
  ["a subagent's error", [{ ...CLAUDE.serverError, parent_tool_use_id: 't' }, answer], { finishReason: 'stop' }],
  ['a bad request', [{ ...CLAUDE.serverError, error: 'invalid_request' }, CLAUDE.dropped], { kind: 'request' }],
  ['spent credit', [{ ...CLAUDE.serverError, error: 'billing_error' }, CLAUDE.dropped], { kind: 'quota' }],
  ['a lost connection on extra usage', [CLAUDE.onExtraUsage, CLAUDE.dropped], { kind: 'unavailable' }],
  ['a 429 on extra usage', [CLAUDE.onExtraUsage, CLAUDE.limited], { kind: 'rate-limit' }],
  ['the end of extra usage', [CLAUDE.outOfExtraUsage, CLAUDE.limited], resetting],
  ['a sleep until a limit resets', [CLAUDE.sleeping, FOR_EVER], resetting],
])('%s is told by its fields', async (_, steps, expected) => {
  expect((await play(steps)).reply).toMatchObject(expected);
});

test.each(['/init', ' !ls', 'See @.env'])('the prompt "%s" stays text', async (content) => {
  const { args, input } = await play([answer], { content });
  expect(args).toContain('--input-format stream-json');
  expect(input).toMatchObject({ type: 'user', client_composed: true });
  expect(input.message.content).toMatch(/^\w/);
  expect(input.message.content).toContain(content);
});

test('a reviewer gets what links and imports lead to in the last commit, once each, and nothing else', async () => {
  withoutSandbox();
  const outside = tempDir({ 'secret.md': 'Rule outside' });
  const root = repository(
    {
      'docs/AGENTS.md': `Rule 1. See @style.md, @../shared/a\\ b.md#top and \`@code.md\`.\n\`\`\`\n@code.md\n\`\`\`
        @../../secret.md @${outside}/secret.md @up.md @absolute.md @loop.md @gone.md me@code.md`,
      'docs/style.md': 'Rule 2 @AGENTS.md',
      'docs/code.md': 'Rule in code',
      'real/a b.md': 'Rule 3',
      'app/a.js': '',
    },
    join(outside, 'repository'),
  );
  const links = {
    'app/CLAUDE.md': '../docs/AGENTS.md',
    shared: 'real',
    'docs/up.md': '../../secret.md',
    'docs/absolute.md': join(outside, 'secret.md'),
    'docs/loop.md': 'loop.md',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, path));
  commitAll(root);
  write(root, { 'docs/style.md': 'Rule uncommitted' });
  const { input } = await play([answer], { workspace: { dir: join(root, 'app'), access: 'read' } });
  expect(input.message.content.match(/Rule \w+/g)).toEqual(['Rule 1', 'Rule 2', 'Rule 3']);
});
