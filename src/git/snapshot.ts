import { join, resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import { expectKeys } from '../core/options.js';
import { git } from './git.js';
import { PathSet } from './path-set.js';
import { pinTree } from './refs.js';
import { headOf, repositoryOf, resolveRevision, treeOf } from './repository.js';
import { copyIndex, withEmptyIndex } from './status.js';
import { readWorkingFiles } from './working-files.js';

/** Code for a gate to check: the exact content of a checkout at one moment, identified by git object ids. */
export interface Snapshot {
  /** The project's directory, which may lie inside a larger repository. */
  dir: string;
  /** The commit or tree that the change is measured from. */
  base: string;
  /** The tree of the whole work tree, with uncommitted and untracked files, and without ignored ones. */
  tree: string;
  /** @internal The user's untracked files that the tree leaves out, relative to the repository. */
  leftOut?: string[];
}

export function isSnapshot(subject: unknown): subject is Snapshot {
  return typeof subject === 'object' && subject !== null && 'tree' in subject && 'dir' in subject;
}

/**
 * Records a checkout as it is now. It touches neither the index nor any branch, and a ref keeps git from collecting the
 * tree. `base` is any revision, and defaults to HEAD.
 */
export function takeSnapshot(dir: string, options: { base?: string } = {}): Promise<Snapshot> {
  expectKeys('takeSnapshot', options, 'base');
  return snapshotOf(dir, options.base);
}

/** What is about to be committed, as a git hook sees it. */
export async function stagedSnapshot(dir: string, { base }: { base?: string } = {}): Promise<Snapshot> {
  const { root, gitDir } = await repositoryOf(dir);
  const tree = await withEmptyIndex(async (env) => {
    await copyIndex(resolve(root, process.env.GIT_INDEX_FILE ?? join(gitDir, 'index')), env.GIT_INDEX_FILE);
    return git(root, ['write-tree'], { env });
  });
  return { dir: resolve(dir), base: await resolveBase(dir, base), tree };
}

/** `own` are the user's untracked files. */
export async function snapshotOf(dir: string, base: string | undefined, own?: PathSet): Promise<Snapshot> {
  const repository = await repositoryOf(dir);
  const [{ tree, leftOut }, from] = await Promise.all([readWorkingFiles(repository, own), resolveBase(dir, base)]);
  await pinTree(dir, tree);
  return { dir: resolve(dir), base: from, tree, ...(leftOut.length > 0 && { leftOut }) };
}

/** The tree id of the current working files of a directory, or of a snapshot's directory. */
export async function currentTree({ dir, leftOut }: { dir: string; leftOut?: string[] | undefined }): Promise<string> {
  return (await readWorkingFiles(await repositoryOf(dir), new PathSet(leftOut))).tree;
}

async function resolveBase(dir: string, base: string | undefined): Promise<string> {
  if (base === undefined) return (await headOf(dir)) ?? treeOf(dir, undefined);
  const id = await resolveRevision(dir, `${base}^{object}`);
  if (!id) throw invalid(`"${base}" is not a revision of the repository at ${dir}.`);
  return id;
}
