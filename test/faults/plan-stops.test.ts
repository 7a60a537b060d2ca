import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { LlmError } from 'countersign';
import { expect, test } from 'vitest';
import { git } from '../support/git.js';
import { agentFlags, barrier, deliveryOf, projectWith, subjectsOn, worktreesOf } from '../support/plans.js';
import { CLI, cli, linesOf, startNode, tempDir, until, withoutSandbox } from '../support/system.js';

test('a usage limit loses no work, even if the worktrees are deleted meanwhile', async () => {
  const dir = projectWith(['a', 'b']);
  const together = barrier(2);
  let isSpent = true;
  const { start, delivery, calls } = deliveryOf(dir, async ({ purpose }) => {
    if (purpose !== 'review' || !isSpent) return;
    await together();
    throw new LlmError('The limit is reached.', { kind: 'quota' });
  });
  const run = await start({ parallel: 2 });
  expect(run.waiting[0].reason).toBe('quota');
  await expect(start()).rejects.toThrow(/has not finished on work/);

  for (const worktree of new Set(calls.map((call) => call.dir)))
    rmSync(join(worktree, '..'), { recursive: true, force: true });
  git(dir, 'gc', '--quiet', '--prune=now');
  isSpent = false;
  expect((await delivery.resume(run.id)).output.status).toBe('passed');
  expect(calls.filter(({ purpose }) => purpose === 'implement')).toHaveLength(2);
});

test('after Ctrl-C it says where each item stands, and a cancel saves what an author had begun', async () => {
  const dir = projectWith(['a', 'b', 'c']);
  const began = join(tempDir(), 'began');
  const flags = agentFlags(`async ({ name, signal, write }) => {
    if (name !== 'b') return;
    write({ 'half.js': 'half' });
    (await import('node:fs')).writeFileSync(${JSON.stringify(began)}, '');
    await new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  }`);
  const command = ['deliver', 'PLAN.md', '--branch', 'work', '--no-prove', ...flags];
  const { child, done } = startNode([CLI, ...command], { cwd: dir });
  await until(() => existsSync(began));
  child.kill('SIGINT');
  const { code, stdout } = await done;
  expect([code, stdout]).toEqual([
    3,
    expect.stringMatching(/Landed as[\s\S]*stopped at implement[\s\S]*has not begun[\s\S]*countersign resume /),
  ]);
  expect(await cli(dir, [...command, '--full'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('--restart'),
  });

  const { stderr } = await cli(dir, ['cancel', /resume (\S+)/.exec(stdout)[1]], { env: { NODE_NO_WARNINGS: '' } });
  expect(stderr).toContain('Unfinished work');
  expect(git(dir, 'show', `${/refs\/countersign\S+/.exec(stderr)[0]}:half.js`)).toBe('half');
  expect([worktreesOf(dir), subjectsOn(dir).length]).toEqual([[], 2]);
});

test('an agent that crashed and is started again counts as another call', async () => {
  withoutSandbox();
  const log = join(tempDir(), 'log');
  const agent = `echo started >> ${log}; exit 1`;
  await cli(projectWith(['a']), ['deliver', 'PLAN.md', '--max-calls', '1', '--agent-command', agent]);
  expect(linesOf(log)).toEqual(['started']);
});

test("a killed run's temporary folders are deleted by the next", async () => {
  const [dir, TMPDIR, pid] = [projectWith(['a']), tempDir(), join(tempDir(), 'pid')];
  const deliver = (...agent) =>
    startNode([CLI, 'deliver', 'PLAN.md', '--no-prove', ...agent], { cwd: dir, env: { TMPDIR } });
  const left = () => readdirSync(TMPDIR).filter((name) => !name.startsWith('countersign-trees'));
  const first = deliver('--agent-command', `kill -9 $(cat ${pid})`);
  writeFileSync(pid, `${first.child.pid}`);
  await first.done;
  expect(left()).not.toEqual([]);
  await deliver('--agent-command', 'exit 1').done;
  expect(left()).toEqual([]);
});
