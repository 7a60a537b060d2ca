import { existsSync, readdirSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { writeText } from '../../core/files.js';
import { git, gitList } from '../git.js';
import { changedAfter } from '../paths.js';
import { branchOf, headOf, headTree, type Repository, repositoryOf } from '../repository.js';
import { restoreTree } from '../restore.js';
import type { SetAside } from '../set-aside.js';
import { listChanges, SUBMODULE_MODE } from '../trees.js';
import { listUntracked } from '../untracked.js';
import { UserFiles } from '../user-files.js';
import { readWorkTree } from '../work-tree.js';
import { type Position, readPosition, returnTo } from './position.js';

/** A submodule as a turn found it. Only its path is known when it is not checked out. */
export interface SubmoduleState {
  path: string;
  state?: Position & { gitDir: string; tree: string; untracked: string[]; hasWork: boolean };
}

/** The submodules in the index, each with the commit that is recorded for it. */
export async function listSubmodules(root: string, env?: Record<string, string>): Promise<[string, string][]> {
  const entries = await gitList(root, ['ls-files', '--stage', '-z'], { env });
  return entries.flatMap((entry): [string, string][] =>
    entry.startsWith(SUBMODULE_MODE) ? [[entry.slice(entry.indexOf('\t') + 1), entry.split(' ')[1] ?? '']] : [],
  );
}

export async function readSubmodules(root: string, within = ''): Promise<SubmoduleState[]> {
  if (!existsSync(join(root, within, '.gitmodules'))) return [];
  const found: SubmoduleState[] = [];
  for (const [own] of await listSubmodules(join(root, within))) {
    const path = join(within, own);
    if (!existsSync(join(root, path, '.git'))) {
      found.push({ path });
      continue;
    }
    const repository = await repositoryOf(join(root, path));
    const loose = (await listUntracked(repository.root)).untracked;
    const untracked = loose.flatMap(({ path, isIgnored }) => (isIgnored ? path : []));
    const { tree, nested, oversized } = await readWorkTree(repository, new UserFiles(untracked));
    const position = await readPosition(repository);
    const hasWork = [tree, position.index].some((each) => each !== position.headTree);
    const state = { ...position, gitDir: repository.gitDir, tree, hasWork };
    found.push({ path, state: { ...state, untracked: [...untracked, ...nested, ...oversized] } });
    found.push(...(await readSubmodules(root, path)));
  }
  return found;
}

/** Whether anyone who clones could fetch the commit that a submodule is on. */
export async function isPublished(dir: string): Promise<boolean> {
  return (await git(dir, ['for-each-ref', '--count=1', '--contains', 'HEAD', 'refs/remotes'])) !== '';
}

/** Undoes what no commit of the project could hold, and resolves to where that was. What is undone is saved. */
export async function undoSubmoduleEdits(
  { root }: Repository,
  submodules: readonly SubmoduleState[],
  aside: SetAside,
  until: number,
): Promise<string[]> {
  const undone: string[] = [];
  for (const { path, state } of submodules) {
    const dir = join(root, path);
    const isCheckedOut = existsSync(join(dir, '.git'));
    if (!state) {
      if (isCheckedOut || !existsSync(dir) || readdirSync(dir).length === 0 || changedAfter(dir, until)) continue;
      await aside.take(path);
      await mkdir(dir, { recursive: true });
    } else {
      // Removing a submodule is a change like any other, unless the user's work was in it.
      if (!isCheckedOut && !(state.hasWork && existsSync(state.gitDir))) continue;
      if (!isCheckedOut) await writeText(join(dir, '.git'), `gitdir: ${relative(dir, state.gitDir)}\n`);
      if (!(await undoEdits(await repositoryOf(dir), state, until))) continue;
    }
    undone.push(path);
  }
  return undone;
}

async function undoEdits(
  repository: Repository,
  before: NonNullable<SubmoduleState['state']>,
  until: number,
): Promise<boolean> {
  const { root } = repository;
  const userFiles = new UserFiles(before.untracked);
  const [{ tree }, head] = await Promise.all([readWorkTree(repository, userFiles), headOf(root)]);
  if (tree === before.tree && head === before.head) return false;
  const edited = (await listChanges(root, before.tree, tree)).map(({ path }) => join(root, path));
  // Once the user has been at work in there, nothing in it is ours to undo.
  if ([...edited, join(repository.gitDir, 'logs/HEAD')].some((path) => changedAfter(path, until))) return false;
  const isUpdate = head !== before.head && !before.hasWork && tree === (await headTree(root));
  if (isUpdate && (await isPublished(root))) return false;

  await restoreTree(repository, userFiles, before.tree);
  if ((await branchOf(root)) !== before.branch) {
    const onBranch = ['symbolic-ref', 'HEAD', before.branch];
    await git(root, before.branch === 'HEAD' ? ['update-ref', '--no-deref', 'HEAD', before.head ?? ''] : onBranch);
  }
  await returnTo(repository, before, until);
  return true;
}
