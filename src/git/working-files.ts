import { join } from 'node:path';
import { git, gitBytes, gitList, nulTerminated } from './git.js';
import { worktreeAt } from './open-worktrees.js';
import { PathSet } from './path-set.js';
import { MAX_FILE_BYTES, statOf, toolFolder } from './paths.js';
import { isSet, type Repository } from './repository.js';
import { type IndexEnv, readStatus, type StatusEntry, withIndexCopy } from './status.js';

/** The files of a checkout or a worktree, as git can hold them. */
export interface WorkingFiles {
  tree: string;
  /** Repositories inside this one that are not its submodules. The tree has none of their files. */
  nested: string[];
  /** New files that are too large for the tree. */
  oversized: string[];
  /** The user's own untracked files that the tree excludes although no ignore rule matches them. */
  leftOut: string[];
}

/** `own` are the user's untracked files, which are no part of the work whatever the ignore rules say. */
export function readWorkingFiles(repository: Repository, own = new PathSet()): Promise<WorkingFiles> {
  return withWorkingIndex(repository, own, async (found) => found);
}

/** Runs `work` with a temporary index that matches the working files. The real index is only read. */
export function withWorkingIndex<T>(
  repository: Repository,
  own: PathSet,
  work: (found: WorkingFiles, env: IndexEnv) => Promise<T>,
): Promise<T> {
  const { root } = repository;
  const provided = worktreeAt(root)?.provided;
  return withIndexCopy(repository, async (env) => {
    if (!provided) await resetMarks(root, own, env);
    const changed = (await readStatus(root, { env })).filter(({ unstaged }) => unstaged !== ' ');
    const isOwn = ({ unstaged, path }: StatusEntry) => unstaged === '?' && (own.has(path) || provided?.has(path));
    const leftOut = [...new Set(changed.filter(isOwn).map(({ path }) => toolFolder(path) ?? path))];
    const added = changed.filter((entry) => entry.unstaged === '?' && !isOwn(entry));
    const nested = added.flatMap(({ path }) => (path.endsWith('/') ? path : []));
    const oversized = await findOversized(root, added);
    const unheld = new Set([...nested, ...oversized]);
    const isDeleted = ({ unstaged, staged }: StatusEntry) => unstaged === 'D' && staged !== 'U';
    const kept = changed.filter((entry) => !isOwn(entry) && !isDeleted(entry) && !unheld.has(entry.path));

    await updateIndex(root, ['--force-remove'], changed.filter(isDeleted), env);
    await updateIndex(root, ['--add', '--remove', '--replace'], kept, env);
    return work({ tree: await git(root, ['write-tree'], { env }), nested, oversized, leftOut }, env);
  });
}

async function updateIndex(root: string, flags: string[], files: readonly { bytes: Buffer }[], env: IndexEnv) {
  const input = nulTerminated(files.map(({ bytes }) => bytes));
  if (files.length > 0) await git(root, ['update-index', ...flags, '-z', '--stdin'], { env, input });
}

/**
 * Clears assume-unchanged and skip-worktree flags, which would hide a file's content on disk. Also unstages the user's
 * own files, which would otherwise count as part of the work.
 */
async function resetMarks(root: string, own: PathSet, env: IndexEnv): Promise<void> {
  const listing = await gitBytes(root, ['ls-files', '-v', '-z'], { env });
  const entries = listing.toString('latin1').split('\0').slice(0, -1);
  const fileOf = (entry: string) => ({ bytes: Buffer.from(entry.slice(2), 'latin1') });
  const pathOf = (entry: string) => (/[\x80-\xff]/.test(entry) ? fileOf(entry).bytes.toString() : entry.slice(2));

  let marked = entries.filter((entry) => !'HM'.includes(entry.charAt(0)));
  // In a sparse checkout, a file that is not there has not been deleted.
  if (marked.length > 0 && (await isSet(root, 'core.sparseCheckout')))
    marked = marked.filter((entry) => statOf(join(root, pathOf(entry))));
  for (const flag of ['--no-assume-unchanged', '--no-skip-worktree'])
    await updateIndex(root, [flag], marked.map(fileOf), env);
  const added = own.paths.size === 0 ? [] : entries.filter((entry) => own.has(pathOf(entry)));
  await updateIndex(root, ['--force-remove'], added.map(fileOf), env);
}

async function findOversized(root: string, added: readonly StatusEntry[]): Promise<string[]> {
  const large = added.flatMap(({ path }) => ((statOf(join(root, path))?.size ?? 0) > MAX_FILE_BYTES ? path : []));
  if (large.length === 0) return [];
  // Each answer is a path, the attribute's name and its value.
  const answers = await gitList(root, ['check-attr', '-z', '--stdin', 'filter'], { input: nulTerminated(large) });
  return large.filter((_, index) => answers[index * 3 + 2] !== 'lfs');
}
