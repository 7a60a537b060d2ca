import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { listMade } from './made.js';
import { isBuildOutput, isToolState, LOCK_FILE, statOf, toolFolder } from './paths.js';
import { inProject, type Repository, repositoryOf } from './repository.js';
import type { Snapshot } from './snapshot.js';
import { readStatus } from './status.js';
import { compareTrees, readFromTree, SUBMODULE_MODE, type TreeChange } from './trees.js';
import { MAX_COPY_BYTES } from './turn/backup.js';
import { isPublished, readSubmodules } from './turn/submodules.js';
import { UserFiles } from './user-files.js';
import type { WorkTree } from './work-tree.js';

/** How the work tree and the commit of a draft would differ. Paths are relative to the project. */
export interface Uncommittable {
  nested: string[];
  oversized: string[];
  /** Submodules that are now on a commit which nobody else could fetch. */
  unpublished: string[];
  /** Changed files outside the project's folder, where no gate looks. */
  outside: string[];
  /** Files of the user's that the ignore rules do not hide, when those have been changed. */
  exposed: string[];
  /** New files that are copies of the user's own. */
  copied: string[];
  /** Files that no commit holds, and that the checks may have passed on. */
  suspects: string[];
}

/** A compiler takes these without any file naming them. */
const COMPILED_UNASKED = /(?<!_test)\.go$|\.(?:java|kt|scala|cs|swift)$|(?:^|\/)conftest\.py$/;
/** Settings for one machine, which every clone is meant to have its own of. */
const LOCAL_SETTINGS = /(?:^|\/)\.env(?:\.[^/]*)?$/;

/** `since` is the tree that the work began with. */
export async function findUncommittable(
  draft: Snapshot,
  { nested, oversized }: Omit<WorkTree, 'tree'>,
  since: string,
): Promise<Uncommittable> {
  const repository = await repositoryOf(draft.dir);
  const { root, prefix } = repository;
  const userFiles = await UserFiles.load(repository, draft.userFiles);
  const [changes, made, submodules] = await Promise.all([
    compareTrees(root, since, draft.tree),
    listMade(repository),
    readSubmodules(root),
  ]);
  const unpublished: string[] = [];
  for (const { path } of changes.filter(({ mode }) => mode === SUBMODULE_MODE))
    if (!existsSync(join(root, path, '.git')) || !(await isPublished(join(root, path)))) unpublished.push(path);
  // Adding a package to one project of a workspace changes the lock file above it.
  const isOwn = (path: string) =>
    path.startsWith(prefix) || (LOCK_FILE.test(path) && `./${prefix}`.startsWith(`./${path.replace(/[^/]*$/, '')}`));
  const dropsRules = changes.some(({ path, status }) => posix.basename(path) === '.gitignore' && status !== 'added');
  const loose = dropsRules ? (await readStatus(root)).filter(({ staged }) => staged === '?') : [];
  const suspects = [
    ...made,
    ...[...userFiles.edited].filter((path) => !/\.(?:md|ya?ml)$/.test(path)),
    ...(await findNamed(repository, userFiles, changes, since, draft.tree)),
    ...submodules.flatMap(({ path, state }) => (state?.hasWork ? path : [])),
  ];
  return {
    nested: inProject(repository, nested),
    oversized: inProject(repository, oversized),
    unpublished: inProject(repository, unpublished),
    outside: inProject(
      repository,
      changes.flatMap(({ path }) => (isOwn(path) ? [] : path)),
    ),
    exposed: inProject(
      repository,
      loose.flatMap(({ path }) => (userFiles.has(path) ? (toolFolder(path) ?? path) : [])),
    ),
    copied: inProject(repository, findCopies(root, userFiles, changes)),
    suspects: inProject(
      repository,
      suspects.filter((path) => !LOCAL_SETTINGS.test(path)),
    ),
  };
}

/** A shorter file can be the same as another by chance. */
const MIN_COPY_BYTES = 16;

function findCopies(root: string, userFiles: UserFiles, changes: readonly TreeChange[]): string[] {
  const sizeOf = (path: string) => {
    const stats = statOf(join(root, path));
    return stats?.isFile() && stats.size >= MIN_COPY_BYTES && stats.size <= MAX_COPY_BYTES ? stats.size : undefined;
  };
  const added = changes.filter(({ status, path }) => status === 'added' && sizeOf(path));
  const bySize = new Map<number | undefined, string[]>();
  for (const path of added.length > 0 ? userFiles.untracked : [])
    if (!isBuildOutput(path) && !isToolState(path) && !bySize.get(sizeOf(path))?.push(path))
      bySize.set(sizeOf(path), [path]);
  const isSame = (a: string, b: string) => readFileSync(join(root, a)).equals(readFileSync(join(root, b)));
  return added.flatMap(({ path }) => (bySize.get(sizeOf(path))?.some((own) => isSame(own, path)) ? path : []));
}

/** The user's files that the new lines seem to use. Only running the checks without them can tell. */
async function findNamed(
  { root }: Repository,
  userFiles: UserFiles,
  changes: readonly TreeChange[],
  from: string,
  to: string,
): Promise<string[]> {
  const candidates = [...userFiles.untracked].filter((path) => !isToolState(path) && !path.includes('/.git/'));
  if (candidates.length === 0) return [];
  const paths = changes.flatMap(({ path }) => (/\.(?:md|gitignore)$/.test(path) || LOCK_FILE.test(path) ? [] : path));
  const [before, now] = await Promise.all([from, to].map((tree) => readFromTree(root, tree, paths)));
  const names = new Set<string>();
  for (const [path, text] of now ?? []) {
    const old = new Set(before?.get(path)?.split('\n'));
    for (const line of text.split('\n')) if (!old.has(line)) for (const name of namesIn(line)) names.add(name);
  }
  return candidates.filter((path) => {
    const { base, name, dir } = posix.parse(path);
    const asImported = /^(?:index|mod|__init__)$/.test(name) ? posix.basename(dir) : name;
    return names.has(base) || names.has(asImported) || COMPILED_UNASKED.test(path);
  });
}

/** What could be a file's name in a line: a word with an extension, a part of a path, or a module that is imported. */
function namesIn(line: string): string[] {
  const words = line.match(/[\p{L}\p{N}_@./-]+/gu) ?? [];
  const isImport = /^\s*(?:from|import|(?:pub )?mod)\s[^'"]*$/.test(line);
  const quoted = Array.from(line.matchAll(/["'`]([^"'`]{1,300}\.\w{1,8})["'`]/g), ([, text = '']) =>
    posix.basename(text),
  );
  return words
    .flatMap((word) => (isImport ? word.split('.') : /[./]/.test(word) ? word.split('/') : []))
    .flatMap((name) => [name, name.replace(/\.[cm]?[jt]sx?$/, '')])
    .concat(quoted);
}
