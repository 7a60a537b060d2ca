import { join, resolve } from 'node:path';
import { invalid } from '../core/errors.js';
import { expectKeys } from '../core/options.js';
import { git } from './git.js';
import { pinTree } from './refs.js';
import { headTree, repositoryOf, resolveRevision, type Tolerance, toleratedIn } from './repository.js';
import { copyIndex, withEmptyIndex } from './status.js';
import { UserFiles } from './user-files.js';
import { readWorkTree, type WorkTree } from './work-tree.js';

/** Code as a subject: the exact content of a checkout at one moment, by git's ids. */
export interface Snapshot {
  /** The project's directory, which may lie inside a larger repository. */
  dir: string;
  /** The commit or tree that the change is measured from. */
  base: string;
  /** The tree of the whole work tree, with uncommitted and untracked files, and without ignored ones. */
  tree: string;
  /** @internal The name of the list of the user's own files, which the tree leaves out. */
  userFiles?: string;
}

/** A checkout, and which of its files are not the work's. */
export type Site = { dir: string; userFiles?: string };

export function isSnapshot(subject: unknown): subject is Snapshot {
  return typeof subject === 'object' && subject !== null && 'tree' in subject && 'dir' in subject;
}

/**
 * Records a checkout as it is now. It touches neither the index nor any branch, and a ref keeps git from collecting the
 * tree. `base` is any revision, and defaults to HEAD.
 */
export function takeSnapshot(dir: string, options: { base?: string } = {}): Promise<Snapshot> {
  expectKeys('takeSnapshot', options, 'base');
  const { base } = options;
  return snapshotOf({ dir, base });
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

export async function snapshotOf(site: Site & { base?: string }): Promise<Snapshot> {
  return (await recordWork(site)).snapshot;
}

/** A snapshot, and what it could not hold. */
export async function recordWork({ dir, base, userFiles }: Site & { base?: string }) {
  // Outside a repository, this says so.
  await repositoryOf(dir);
  const [{ tree, ...unheld }, from] = await Promise.all([readWork({ dir, userFiles }), resolveBase(dir, base)]);
  await pinTree(dir, tree);
  const snapshot: Snapshot = { dir: resolve(dir), base: from, tree, ...(userFiles && { userFiles }) };
  return { snapshot, unheld };
}

export async function readWork({ dir, userFiles }: Site): Promise<WorkTree> {
  const repository = await repositoryOf(dir);
  return readWorkTree(repository, await UserFiles.load(repository, userFiles));
}

/** Notes which files are the user's as some work begins. Snapshots that are given the list's name leave them out. */
export async function noteUserFiles({ dir, userFiles: name }: Required<Site>, tolerate?: Tolerance): Promise<void> {
  const repository = await repositoryOf(dir);
  const files = await UserFiles.read(repository.root, { isEdited: toleratedIn(repository, tolerate) });
  await files.save(repository, name);
}

/** A snapshot that is safe to go back to: with no list yet, it starts one of what is ignored now. */
export async function snapshotKeepingIgnored(site: Site & { base?: string }): Promise<Snapshot> {
  if (site.userFiles) return snapshotOf(site);
  const repository = await repositoryOf(site.dir);
  const ignored = await UserFiles.read(repository.root, { ignoredOnly: true });
  await ignored.save(repository, ignored.contentName);
  return snapshotOf({ ...site, userFiles: ignored.contentName });
}

/** Whether a path, relative to the project, is one that the snapshot leaves out as the user's. */
export async function userFileTest({ dir, userFiles }: Site): Promise<(path: string) => boolean> {
  if (!userFiles) return () => false;
  const repository = await repositoryOf(dir);
  const files = await UserFiles.load(repository, userFiles);
  return (path) => files.has(repository.prefix + path);
}

async function resolveBase(dir: string, base: string | undefined): Promise<string> {
  const id = await resolveRevision(dir, `${base ?? 'HEAD'}^{object}`);
  if (id === undefined && base !== undefined) throw invalid(`"${base}" is not a revision of the repository at ${dir}.`);
  return id ?? headTree(dir);
}
