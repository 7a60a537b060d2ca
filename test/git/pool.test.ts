import { existsSync, symlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { takeOverLock } from '../../src/core/owner.js';
import { clearAbandoned, poolOf, returnToPool, takeFromPool } from '../../src/git/worktree/pool.js';
import { startNode, tempDir, until, write } from '../support/system.js';

vi.mock('node:fs/promises', { spy: true });

async function lockForDeadProcess(path) {
  const { child, done } = startNode(['-e', '']);
  await done;
  symlinkSync(JSON.stringify({ host: hostname(), pid: child.pid }), path);
}

test("one of many takes over a dead process's lock, also after an earlier one died trying", async () => {
  const lock = join(tempDir(), 'lock');
  for (const path of [lock, `${lock}.claim`]) await lockForDeadProcess(path);
  const taken = await Promise.all(Array.from({ length: 8 }, () => takeOverLock(lock)));
  expect(taken.filter(Boolean)).toHaveLength(1);
});

test("clearing a dead process's worktree never deletes the one that takes its place", async () => {
  vi.stubEnv('TMPDIR', tempDir());
  onTestFinished(() => void vi.unstubAllEnvs());
  const root = tempDir();
  const folder = join(poolOf(root), 'work-1');
  await returnToPool(await takeFromPool(root, 'work'), false);
  write(folder, { left: '' });
  await lockForDeadProcess(join(folder, 'lock'));

  // One clearing stalls at its first deletion, while another caller takes a worktree.
  let release = null;
  vi.mocked(rm).mockImplementationOnce(() => new Promise((resolve) => (release = resolve)));
  const clearing = clearAbandoned();
  await until(() => release);
  const { tree } = await takeFromPool(root, 'work');
  release();
  await clearing;
  expect(existsSync(tree)).toBe(true);
});
