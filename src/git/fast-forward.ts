import { existsSync, readdirSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, messageOf } from '../core/errors.js';
import { takeLock, takeOverLock } from '../core/owner.js';
import { listed } from '../core/text.js';
import { branchName, moveRef } from './branch.js';
import { isGenerated } from './generated-files.js';
import { git, gitList, LOCK_TIMEOUT_MS, lockedError, nulTerminated } from './git.js';
import { isAncestor } from './history.js';
import { foldersAbove, statOf } from './paths.js';
import { branchOf, headOf, isSet, type Repository, treeOf } from './repository.js';
import { copyIndex, type IndexEnv, withEmptyIndex, withIndexCopy } from './status.js';
import { applyToIndex, compareTrees, type TreeChange } from './trees.js';

/** Git keeps one of these during a rebase, a merge, a cherry-pick, a revert or a bisection. */
const OPERATIONS = 'rebase-merge rebase-apply MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD sequencer BISECT_LOG'.split(' ');

/**
 * Fast-forwards the user's branch and files to the commit `to`, or resolves to the reason why it cannot. Unlike `git
 * merge --ff-only`, it runs no merge hook, overwrites no ignored file, and resumes after a killed process.
 */
export function fastForward(repository: Repository, ref: string, to: string): Promise<string | undefined> {
  const { root, gitDir, index } = repository;
  const name = ref === 'HEAD' ? 'the detached HEAD' : branchName(ref);
  return withIndexLocked(repository, async (env) => {
    const [current, head] = await Promise.all([branchOf(root), headOf(root)]);
    if (current !== ref) return `The checkout is no longer on ${name}.`;
    if (head && (head === to || (await isAncestor(root, to, head)))) return undefined;
    if (head && !(await isAncestor(root, head, to))) return `There are new commits on ${name}.`;
    if (OPERATIONS.some((file) => existsSync(join(gitDir, file))))
      return 'A merge, a rebase or the like is in progress.';
    const obstacle = await updateFiles(repository, await treeOf(root, head), to, env);
    if (obstacle) return obstacle;
    // Update the index before the ref, so that a kill in between leaves the commit's changes staged, not their revert.
    await rename(env.GIT_INDEX_FILE, index);
    await moveRef(root, ref, to, head, 'fast-forward');
    return undefined;
  }).catch(asObstacle);
}

/** Applies the diff between two trees to the user's working files only, or resolves to the reason why it cannot. */
export function applyUncommitted(repository: Repository, from: string, to: string): Promise<string | undefined> {
  return withIndexCopy(repository, (env) => updateFiles(repository, from, to, env)).catch(asObstacle);
}

function asObstacle(error: unknown): string {
  if (!hasCode(error, 'git') && !hasCode(error, 'busy')) throw error;
  return messageOf(error);
}

/**
 * Locks the index and gives `work` a copy that can be renamed over it. Unlike git's own lock, ours records its owner,
 * so a lock left by a dead process can be detected.
 */
async function withIndexLocked<T>({ index }: Repository, work: (env: IndexEnv) => Promise<T>): Promise<T> {
  const [lock, copy] = [`${index}.lock`, `${index}.countersign`];
  const deadline = Date.now() + LOCK_TIMEOUT_MS;
  while (!(await takeLock(lock)) && !(await takeOverLock(lock))) {
    if (Date.now() > deadline) throw lockedError(lock);
    await sleep(50);
  }
  const remove = (...files: string[]) => Promise.all(files.map((file) => rm(file, { force: true })));
  try {
    await remove(copy, `${copy}.lock`);
    await copyIndex(index, copy);
    return await work({ GIT_INDEX_FILE: copy });
  } finally {
    await remove(copy, lock);
  }
}

async function updateFiles(repository: Repository, from: string, to: string, env: IndexEnv) {
  const { root } = repository;
  const changes = await compareTrees(root, from, to);
  const differing = await differingFrom(repository, changes);
  const done = changes.filter(({ path, status }) => status !== 'deleted' && !differing.has(path));
  const replaceable = changes.filter((each) => differing.has(each.path) && isGenerated(repository, each.path));
  await applyToIndex(root, [...done, ...replaceable], env);
  await refresh(root, env);

  const ours = new Set([...done, ...replaceable]);
  const unstaged = new Set(await gitList(root, ['diff-files', '--name-only', '-z'], { env }));
  const deleted = new Set(changes.flatMap(({ path, status }) => (status === 'deleted' ? path : [])));
  const isSparse = await isSet(root, 'core.sparseCheckout');
  const isInTheWay = ({ path, status }: TreeChange) => {
    const stats = statOf(join(root, path));
    if (status !== 'added') return stats ? unstaged.has(path) : status === 'modified' && !isSparse;
    const above = foldersAbove(path).map((folder) => folder.slice(0, -1));
    const isFile = (each: string) => !deleted.has(each) && statOf(join(root, each))?.isDirectory() === false;
    return stats ? !stats.isDirectory() || !isOnlyDeleted(root, path, deleted) : above.some(isFile);
  };
  const theirs = changes.filter((change) => !ours.has(change) && isInTheWay(change)).map(({ path }) => path);
  if (theirs.length > 0) return `The changes would touch your uncommitted work in ${listed(theirs, 5)}.`;

  await git(root, ['read-tree', '-m', '-u', from, to], { env });
  const input = nulTerminated(replaceable.map(({ bytes }) => bytes));
  if (replaceable.length > 0) await git(root, ['checkout-index', '-f', '-u', '-z', '--stdin'], { env, input });
  return undefined;
}

/** Whether a folder that a file is to replace holds nothing but what the commit deletes. */
function isOnlyDeleted(root: string, folder: string, deleted: ReadonlySet<string>): boolean {
  return readdirSync(join(root, folder), { withFileTypes: true }).every((entry) => {
    const path = `${folder}/${entry.name}`;
    return entry.isDirectory() ? isOnlyDeleted(root, path, deleted) : deleted.has(path);
  });
}

/** The changed paths whose files on disk do not yet match the target commit. */
function differingFrom({ root }: Repository, changes: readonly TreeChange[]): Promise<Set<string>> {
  return withEmptyIndex(async (env) => {
    await applyToIndex(root, changes, env);
    await refresh(root, env);
    return new Set(await gitList(root, ['diff-files', '--name-only', '-z'], { env }));
  });
}

function refresh(root: string, env: IndexEnv): Promise<string> {
  return git(root, ['update-index', '-q', '--unmerged', '--ignore-missing', '--refresh'], { env });
}
