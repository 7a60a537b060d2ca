import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { invalid } from '../core/errors.js';
import { git } from './git.js';
import type { PathSet } from './path-set.js';
import { foldersAbove, statOf, toolFolder } from './paths.js';
import { pinTree } from './refs.js';
import type { Repository } from './repository.js';
import { SetAside } from './set-aside.js';
import { type IndexEnv, readStatus } from './status.js';
import { compareTrees, SUBMODULE_MODE, type TreeChange, takeFrom } from './trees.js';
import { withWorkingIndex } from './working-files.js';

/** Where to find what a restore undid. Both are absent when it undid nothing. */
export interface Undone {
  /** The tree of the working files as they were before the restore. */
  tree?: string;
  /** The folder with the files that a tree cannot hold, such as a nested repository. */
  folder?: string;
}

/** Makes the working files match a tree. The user's own files, ignored files, the index and HEAD stay as they are. */
export function restoreTree(repository: Repository, userFiles: PathSet, tree: string): Promise<Undone> {
  const { root } = repository;
  const aside = new SetAside(repository);
  return withWorkingIndex(repository, userFiles, async (found, env) => {
    const target = found.tree === tree ? tree : await takeFrom(root, tree, found.tree, (path) => userFiles.has(path));
    if (target !== found.tree) {
      await pinTree(root, found.tree);
      const changes = await compareTrees(root, found.tree, target);
      for (const path of findObstacles(root, changes, userFiles)) await aside.take(path);
      // Refresh the index, or git treats a file that was rewritten with the same content as having local edits.
      await git(root, ['update-index', '-q', '--unmerged', '--ignore-missing', '--refresh'], { env });
      await git(root, ['read-tree', '-m', '-u', found.tree, target], { env });
      for (const change of changes) if (change.isSubmodule) await followSubmodule(root, change);
    }
    if (target !== found.tree || found.nested.length + found.oversized.length > 0)
      for (const path of await findLeftovers(root, userFiles, env)) await aside.take(path);
    return { tree: target === found.tree ? undefined : found.tree, folder: aside.folder };
  });
}

/** Untracked paths that are in the way of the target's files or directories. Git would delete the ignored ones. */
function findObstacles(root: string, changes: readonly TreeChange[], userFiles: PathSet): Set<string> {
  const replaced = new Set(changes.flatMap(({ path, status }) => (status === 'added' ? [] : path)));
  const obstacles = new Set<string>();
  for (const { path, status, mode, isSubmodule } of changes) {
    const above = foldersAbove(path).map((folder) => folder.slice(0, -1));
    const file = above.find((each) => statOf(join(root, each))?.isDirectory() === false);
    const isInTheWay = status === 'added' ? !isSubmodule : isSubmodule && mode !== SUBMODULE_MODE;
    const obstacle = file ?? (isInTheWay && statOf(join(root, path)) ? path : undefined);
    if (!obstacle || (file && replaced.has(file))) continue;
    if (userFiles.has(obstacle) || userFiles.hasAnyIn(`${obstacle}/`))
      throw invalid(`${path} cannot be restored, since ${obstacle} is your own. Move that away first.`);
    obstacles.add(obstacle);
  }
  return obstacles;
}

/** Checks out the target's commit in a submodule. Git refuses if that would lose an edit there. */
async function followSubmodule(root: string, { path, mode, id }: TreeChange): Promise<void> {
  if (mode === SUBMODULE_MODE && existsSync(join(root, path, '.git')))
    await git(join(root, path), ['checkout', '--quiet', '--detach', id]);
}

/**
 * Untracked paths left after a restore: those that no tree can hold, and those hidden only by the reverted ignore
 * rules, such as installed packages.
 */
async function findLeftovers(root: string, userFiles: PathSet, env: IndexEnv): Promise<Set<string>> {
  const untracked = (await readStatus(root, { env })).filter(
    ({ staged, path }) => staged === '?' && !userFiles.has(path),
  );
  const folders = new Set(untracked.flatMap(({ path }) => toolFolder(path) ?? []));
  for (const folder of folders) {
    const isMixed = userFiles.hasAnyIn(folder) || (await git(root, ['ls-files', '--', folder], { env })) !== '';
    if (isMixed) folders.delete(folder);
  }
  return new Set([...folders, ...untracked.flatMap(({ path }) => (folders.has(toolFolder(path) ?? '') ? [] : path))]);
}
