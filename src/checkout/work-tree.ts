import { join } from 'node:path';
import { askGit, git, gitBytes, gitList, nulTerminated } from './git.js';
import { MAX_FILE_BYTES, statOf } from './paths.js';
import { headOf, headTree, isSet, type Repository } from './repository.js';
import { type IndexEnv, readStatus, type StatusEntry, withIndexCopy } from './status.js';
import { applyToIndex, compareTrees } from './trees.js';
import type { UserFiles } from './user-files.js';

/** The work in a checkout, as git can hold it. */
export interface WorkTree {
  tree: string;
  /** Repositories inside this one that are not its submodules. The tree has none of their files. */
  nested: string[];
  /** New files that are too large for the tree. */
  oversized: string[];
}

export function readWorkTree(repository: Repository, userFiles: UserFiles): Promise<WorkTree> {
  return withWorkTreeIndex(repository, userFiles, async (found) => found);
}

/** Lends a private index that matches the work. The user's own index is only read. */
export function withWorkTreeIndex<T>(
  repository: Repository,
  userFiles: UserFiles,
  work: (found: WorkTree, env: IndexEnv) => Promise<T>,
): Promise<T> {
  const { root } = repository;
  return withIndexCopy(repository, async (env) => {
    const update = async (flags: string[], paths: readonly (Buffer | string)[]) =>
      paths.length > 0 && git(root, ['update-index', ...flags, '-z', '--stdin'], { env, input: nulTerminated(paths) });

    let [status, { marked, swept }] = await Promise.all([readStatus(root, { env }), readIndex(root, userFiles, env)]);
    if (marked.length > 0) {
      for (const flag of ['--no-assume-unchanged', '--no-skip-worktree']) await update([flag], marked);
      status = await readStatus(root, { env });
    }
    const changed = status.filter(({ unstaged, path }) => unstaged !== ' ' && !userFiles.has(path));
    const added = changed.filter(({ unstaged }) => unstaged === '?');
    const [nested, oversized] = await Promise.all([findNested(root, added), findOversized(root, added)]);
    const leftOut = new Set([...nested, ...oversized]);
    const deleted = changed.filter(({ unstaged, staged }) => unstaged === 'D' && staged !== 'U');
    for (const { path } of deleted) leftOut.add(path);

    await update(['--force-remove'], [...swept, ...deleted.map(({ bytes }) => bytes)]);
    await update(
      ['--add', '--remove', '--replace'],
      changed.flatMap(({ path, bytes }) =>
        leftOut.has(path) ? [] : path.endsWith('/') ? bytes.subarray(0, -1) : bytes,
      ),
    );
    let tree = await git(root, ['write-tree'], { env });
    // What the user has staged of their own edits is in this index too.
    if (status.some(({ staged, path }) => staged !== ' ' && userFiles.edited.has(path))) {
      const toHead = await compareTrees(root, tree, await headTree(root));
      await applyToIndex(
        root,
        toHead.filter(({ path }) => userFiles.edited.has(path)),
        env,
      );
      tree = await git(root, ['write-tree'], { env });
    }
    return work({ tree, nested, oversized }, env);
  });
}

/**
 * `marked` files are assume-unchanged or skip-worktree, and would keep their old content whatever is on disk. `swept`
 * ones are the user's untracked files, which someone has added.
 */
async function readIndex(root: string, userFiles: UserFiles, env: IndexEnv) {
  const listing = await gitBytes(root, ['ls-files', '-v', '-z'], { env });
  const entries = listing.toString('latin1').split('\0').slice(0, -1);
  const bytesOf = (entry: string) => Buffer.from(entry.slice(2), 'latin1');
  const pathOf = (entry: string) => (/[\x80-\xff]/.test(entry) ? bytesOf(entry).toString() : entry.slice(2));

  let marked = entries.filter((entry) => !'HM'.includes(entry.charAt(0)));
  // In a sparse checkout, a file that is not there has not been deleted.
  if (marked.length > 0 && (await isSet(root, 'core.sparseCheckout')))
    marked = marked.filter((entry) => statOf(join(root, pathOf(entry))));
  const tops = new Set([...userFiles.untracked].map((path) => path.split('/', 1)[0]));
  const isSwept = (path: string) =>
    tops.has(path.split('/', 1)[0]) && userFiles.has(path) && !userFiles.edited.has(path);
  const swept = tops.size === 0 ? [] : entries.filter((entry) => isSwept(pathOf(entry)));
  return { marked: marked.map(bytesOf), swept: swept.map(bytesOf) };
}

async function findNested(root: string, added: readonly StatusEntry[]): Promise<string[]> {
  const nested: string[] = [];
  for (const { path } of added.filter((entry) => entry.path.endsWith('/'))) {
    const query = ['config', '--file', '.gitmodules', '--fixed-value', '--get-regexp', '\\.path$', path.slice(0, -1)];
    if (!(await askGit(root, query)) || !(await headOf(join(root, path)))) nested.push(path);
  }
  return nested;
}

async function findOversized(root: string, added: readonly StatusEntry[]): Promise<string[]> {
  const large = added.flatMap(({ path }) => ((statOf(join(root, path))?.size ?? 0) > MAX_FILE_BYTES ? path : []));
  if (large.length === 0) return [];
  // Each answer is a path, the attribute's name and its value.
  const answers = await gitList(root, ['check-attr', '-z', '--stdin', 'filter'], { input: nulTerminated(large) });
  return large.filter((_, index) => answers[index * 3 + 2] !== 'lfs');
}
