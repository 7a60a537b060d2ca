import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isSandboxOff } from '../../sandbox/options.js';
import { Sandbox } from '../../sandbox/sandbox.js';
import { type OpenWorktree, worktreeAt } from '../open-worktrees.js';
import { OUTER_ENVIRONMENT } from './installed.js';
import { copy, setMark, synchronise } from './mirror.js';
import type { WorktreePaths } from './pool.js';

/** The caches as trusted code last left them. Commands cannot reach them, and each sandbox home starts as a copy. */
const trustedIn = (folder: string) => join(folder, 'caches');

/**
 * Gives a worktree its sandbox, which hides the user's checkout and every other worktree. `from` is the directory that
 * the worktree was made from, and `read` lists the user's other paths that it needs to read.
 */
export function confine(
  worktree: OpenWorktree,
  { folder, tree }: WorktreePaths,
  from: string,
  read: () => string[],
): void {
  const { setting, checkout, gitDir } = worktree;
  if (isSandboxOff(setting)) return;
  const parent = worktreeAt(from);
  const trusted = trustedIn(parent ? dirname(parent.root) : folder);
  const mark = join(folder, 'mark-home');

  async function restoreHome(home: string): Promise<void> {
    const first = trustedIn(join(dirname(folder), 'work-1'));
    // Seed from the first worktree's caches. The copy may fail if they are in use; commands then download afresh.
    if (!existsSync(trusted) && existsSync(first) && /work-\d+$/.test(folder))
      await copy(first, trusted).catch(() => rm(trusted, { recursive: true, force: true }));
    if (existsSync(trusted)) await synchronise({ from: trusted, to: home, mark }, async () => {});
    else await rm(home, { recursive: true, force: true });
  }
  const hidden = [checkout, gitDir, gitDir.replace(/\/worktrees\/[^/]+$/, '').replace(/\/\.git$/, '')];
  const place = { root: tree, folder, hidden, read, write: [join(tree, OUTER_ENVIRONMENT)], restoreHome };
  const sandbox = new Sandbox(place, setting || {});
  worktree.sandbox = sandbox;
  worktree.keepCaches = async () => {
    if (parent) return;
    await sandbox.addToHome(async (home) => {
      await synchronise({ from: home, to: trusted, mark: join(folder, 'mark-caches') }, async () => {});
      for (const side of ['theirs', 'ours']) await setMark(`${mark}.${side}`);
    });
  };
}
