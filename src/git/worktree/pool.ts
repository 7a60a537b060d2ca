import { existsSync, realpathSync } from 'node:fs';
import { lstat, mkdir, readdir, realpath, rename, rm, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { invalid } from '../../core/errors.js';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { hash } from '../../core/hash.js';
import { lockState, takeLock, takeOverLock } from '../../core/owner.js';
import { statOf } from '../paths.js';

/** A worktree's directory, with the state kept between uses. `tree` is stable, since tools store absolute paths. */
export interface WorktreePaths {
  folder: string;
  /** Where the files are while the worktree is in use. */
  tree: string;
}

/** A worktree has this file while it holds edits that no ref has. */
export const UNSAVED = 'unsaved.json';
const MAX_IDLE_MS = 7 * 86_400_000;
/** The most idle worktrees to keep, since each holds a copy of the project's packages. */
const MAX_IDLE_WORKTREES = 4;

/**
 * The parent of all pools. It is outside the project, so that the project's tools do not scan worktrees, and tools in a
 * worktree do not find the user's files by searching upward.
 */
function allPools(): string {
  return join(tmpdir(), `countersign-trees-${process.getuid?.() ?? 0}`);
}

async function expectOurs(folder: string): Promise<void> {
  const stats = await lstat(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o022)
    throw invalid(
      `${folder} must be a folder that only you own and can write. Delete it, or set TMPDIR to another folder.`,
    );
}

/** The folder for a checkout's worktrees. */
export function poolOf(root: string): string {
  return join(realpathSync(tmpdir()), basename(allPools()), hash(root).slice(0, 10));
}

/** Unusable names for `tree`: those of its sibling files, and those that could confuse a shell or a tool. */
const UNFIT =
  /^(?:home|tmp|caches|venv|idle|lock(?:\.claim)*|index.*|ignored|mark-.*|node_modules|.*\.json)$|^\W|[^\w.-]/;

/** The worktree is named after the checkout's directory, since some builds and tests depend on that name. */
export function pathsAt(folder: string, root: string): WorktreePaths {
  const name = basename(root);
  return { folder, tree: join(folder, name && !UNFIT.test(name) ? name : 'tree') };
}

const lockOf = (folder: string) => join(folder, 'lock');

/** The first free worktree of a kind, which is made if there is none. */
export async function takeFromPool(root: string, kind: string): Promise<WorktreePaths> {
  const pool = poolOf(root);
  await mkdir(dirname(pool), { recursive: true, mode: 0o700 });
  await clearAbandoned();
  await writeText(join(pool, 'checkout'), root);
  for (let number = 1; ; number++) {
    const paths = pathsAt(join(pool, `${kind}-${number}`), root);
    await mkdir(paths.folder, { recursive: true });
    if (!(await takeLock(lockOf(paths.folder)))) continue;
    const idle = join(paths.folder, 'idle');
    await (existsSync(idle) ? rename(idle, paths.tree) : mkdir(paths.tree, { recursive: true }));
    return paths;
  }
}

/** Keeps a worktree for reuse, or deletes it. With unsaved edits it stays locked, to be recovered after we exit. */
export async function returnToPool({ folder, tree }: WorktreePaths, isSound: boolean): Promise<void> {
  if (existsSync(join(folder, UNSAVED))) return;
  const isKept = isSound && existsSync(tree) && Number(/\d+$/.exec(folder)) <= MAX_IDLE_WORKTREES;
  await (isKept ? rename(tree, join(folder, 'idle')).then(() => rm(lockOf(folder))) : discard(folder));
}

/** Takes over a checkout's worktrees in which a process died with unsaved edits. */
export async function takeUnsavedFromPool(root: string): Promise<WorktreePaths[]> {
  const taken: WorktreePaths[] = [];
  for (const folder of await worktreesIn(poolOf(root))) {
    if (!existsSync(join(folder, UNSAVED))) continue;
    if ((await takeLock(lockOf(folder))) || (await takeOverLock(lockOf(folder)))) taken.push(pathsAt(folder, root));
  }
  return taken;
}

/** Deletes the worktrees of dead processes, of checkouts that are gone, and those that have lain idle for a week. */
export async function clearAbandoned(): Promise<void> {
  if (!existsSync(allPools())) return;
  await expectOurs(allPools());
  const all = await realpath(allPools());
  for (const name of await readdir(all)) {
    const pool = join(all, name);
    const checkout = await readTextIfPresent(join(pool, 'checkout'));
    const isGone = Boolean(checkout) && !existsSync(checkout as string);
    for (const folder of await worktreesIn(pool)) {
      // The lock is read first, since only a dead owner can no longer add unsaved edits.
      const state = await lockState(lockOf(folder));
      if (state === 'held' || (!isGone && existsSync(join(folder, UNSAVED)))) continue;
      const isOld = Date.now() - (statOf(folder)?.mtimeMs ?? Infinity) > MAX_IDLE_MS;
      const isOurs = state ? takeOverLock(lockOf(folder)) : (isGone || isOld) && takeLock(lockOf(folder));
      if (await isOurs) await discard(folder);
    }
    if (isGone && (await worktreesIn(pool)).length === 0) await rm(pool, { recursive: true, force: true });
  }
}

async function worktreesIn(pool: string): Promise<string[]> {
  return (await readdir(pool).catch(() => [])).flatMap((name) => (name === 'checkout' ? [] : join(pool, name)));
}

/** Deletes the lock last, so that a half-deleted directory is never mistaken for an idle worktree. */
async function discard(folder: string): Promise<void> {
  const gone = { recursive: true, force: true, maxRetries: 3 };
  for (const name of await readdir(folder).catch(() => [])) if (name !== 'lock') await rm(join(folder, name), gone);
  await rm(lockOf(folder), gone);
  // Without the lock, another process may already have taken the directory.
  await rmdir(folder).catch(() => {});
}
