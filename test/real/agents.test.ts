import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { git, repository, sh } from '../support/git.js';
import { PROJECT, testEachCommit } from '../support/plans.js';
import { fixture, node, ROOT, read, tempDir } from '../support/system.js';

const STORY = `# Story 1.1: Say hello\n\nStatus: ready-for-dev\n\n## Acceptance Criteria\n\n1. \`hello()\` gives its name\n`;
const FILES = {
  ...PROJECT,
  'docs/epics/epic-1.md': '# Epic 1: Words\n\n## Story 1.1: Say hello\n',
  'docs/stories/1-1-hello.md': STORY,
};

/** In a network namespace with nothing but loopback, an empty environment and a home of its own. The model is scripted. */
async function play(scene, agent, dir = repository(FILES)) {
  // Codex will not put its helpers under the system's temporary folder.
  const home = mkdtempSync('/var/tmp/countersign-home-');
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  const env = { HOME: home, PATH: `${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin:/sbin` };
  const program = [process.execPath, fixture('real-agents/main.js'), scene, agent, dir];
  const args = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...program];
  return { dir, ...JSON.parse((await promisify(execFile)('unshare', args, { env })).stdout) };
}

test.each(['codex', 'gemini', 'opencode', 'gemini-acp'])(
  '%s delivers a story in the sandbox, and as a reviewer that tries to write it changes nothing',
  async (agent) => {
    const { dir, run, stderr, results } = await play('deliver', agent);
    expect(run.output?.status, stderr + JSON.stringify(run)).toBe('passed');
    expect(run.usage).toMatchObject({ calls: 3, cost: expect.toSatisfy((cost) => cost > 0) });
    expect(results.join()).toMatch(/pass 2[\s\S]*(?:Permission denied|not found|rejected|canceled)/);
    expect(stderr).toMatch(/implement\S*: .*npm test/);
    expect(git(dir, 'log', '-p', 'main..work')).not.toContain('REVIEWER');
    expect(run.output.items[0].unconfined).toBeUndefined();
    testEachCommit(dir);
  },
  400_000,
);

test('an agent whose own settings let a reviewer write changes nothing', async () => {
  const { dir, text } = await play('unguarded', 'opencode');
  expect([text, git(dir, 'status', '--porcelain')]).toEqual(['Approved', '']);
});

test.each(['codex', 'gemini'])(
  'an installed stop hook sends %s back until the tests pass',
  async (agent) => {
    const { dir, text, prompts } = await play('hook', agent);
    expect([text, prompts.at(-1)]).toEqual(['Fixed', expect.stringContaining('old works')]);
    expect(git(dir, 'diff', '--name-only')).toBe('');
  },
  300_000,
);

test('Gemini pastes no file for an @ in the prompt', async () => {
  expect(await play('look', 'gemini')).toMatchObject({
    text: 'Seen',
    prompts: [expect.not.stringContaining('function old')],
  });
});

test.each([
  ['codex', 'hangUp', { kind: 'unavailable' }],
  ['codex', 'badKey', { kind: 'request', message: expect.stringContaining('codex login') }],
  ['gemini', 'empty', { kind: 'unavailable' }],
  ['gemini', 'breakOff', { kind: 'unavailable' }],
  ['gemini', 'ownHook', { text: 'Done' }],
  ['gemini-acp', 'empty', { kind: 'unavailable' }],
  ['opencode', 'breakOff', { text: 'Whole' }],
  ['opencode', 'delegate', { text: 'Done' }],
  ['gemini', 'loop', { finishReason: 'other' }],
])('%s, when the model is scripted as %s, gives %j', async (agent, scene, expected) => {
  expect(await play(scene, agent)).toMatchObject(expected);
});

test.each(['gemini', 'gemini-acp', 'opencode'])('%s does not sleep through a spent limit', async (agent) => {
  expect(await play('spent', agent)).toMatchObject({ kind: 'quota', retryAfterMs: expect.closeTo(7_200_000, -5) });
});

test.each(['gemini', 'gemini-acp', 'opencode'])('%s runs no command for a slash in the prompt', async (agent) => {
  expect((await play('slash', agent)).prompts).toEqual([expect.stringMatching(/\/init is a route of ours\.$/)]);
});

test("the stand-in for Claude, and what we read of it, agree with the types of Claude's SDK", async () => {
  // The SDK is unpacked and not installed, which leaves Claude Code itself out.
  const dir = tempDir({
    'events.ts': read(fixture('claude-events.ts')),
    'check.ts': `import type { SDKMessage } from './package/sdk.js';
      import type { ClaudeEvent } from '${ROOT}/src/adapters/agent-cli/claude-stream.js';
      import { CLAUDE } from './events.js';
      type Some<T> = T extends readonly (infer Item)[] ? readonly Some<Item>[] : T extends object ? { [Key in keyof T]?: Some<T[Key]> } : T;
      type Read = Extract<SDKMessage, { type: 'result' | 'assistant' | 'rate_limit_event' } | { subtype: 'init' | 'api_retry' | 'task_started' | 'task_notification' | 'background_tasks_changed' }>;
      type Keys<T> = T extends unknown ? keyof T : never;
      export const printed: Some<Read>[] = Object.values(CLAUDE);
      export const understood = (message: Read): ClaudeEvent => message;
      export const declared = (key: keyof ClaudeEvent | Keys<(typeof CLAUDE)[keyof typeof CLAUDE]>): Keys<Read> => key;`,
    'package.json': { type: 'module' },
  });
  sh(dir, `ln -s ${ROOT}/node_modules . && tar xzf $(npm pack --silent @anthropic-ai/claude-agent-sdk@0.3.358)`);
  const flags = '--noEmit --strict --skipLibCheck --module nodenext --target esnext --types node'.split(' ');
  expect(await node([join(ROOT, 'node_modules/typescript/bin/tsc'), ...flags, 'check.ts'], { cwd: dir })).toMatchObject(
    { code: 0, stdout: '' },
  );
});
