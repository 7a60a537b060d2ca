import { join } from 'node:path';
import { git, gitFields, nulTerminated } from '../git.js';
import { changedAfter } from '../paths.js';
import { operationIn } from '../readiness.js';
import { branchOf, headOf, type Repository, resolveRevision, treeOf } from '../repository.js';
import { withIndexCopy } from '../status.js';

/** What of a repository only we and the user may move. */
export interface Position {
  branch: string;
  head: string | undefined;
  headTree: string;
  /** The tree that is staged. */
  index: string;
}

export async function readPosition(repository: Repository): Promise<Position> {
  const { root } = repository;
  const [branch, head, index] = await Promise.all([
    branchOf(root),
    headOf(root),
    withIndexCopy(repository, (env) => git(root, ['write-tree'], { env })),
  ]);
  return { branch, head, headTree: await treeOf(root, head), index };
}

/**
 * Puts the branch and the index back, and leaves the files, so that whatever was committed or staged is an edit again.
 * A file that was written after `until` stays staged. Resolves to the commit that was taken off the branch, which the reflog keeps.
 * With `keepsBranch`, someone else has committed since, and what was staged in the turn gives way to their commit.
 */
export async function returnTo(
  repository: Repository,
  { branch, head, index }: Position,
  until: number,
  { keepsBranch = false } = {},
): Promise<string | undefined> {
  const { root } = repository;
  // Where someone has switched branches, the index is another branch's, and the run is about to stop.
  const isThere = (await branchOf(root)) === branch;
  if (!isThere && branch === 'HEAD') return undefined;
  const tip = await resolveRevision(root, branch);
  const hasMoved = tip !== head && !keepsBranch;
  if (hasMoved) {
    const move = head ? [branch, head, tip ?? ''] : ['-d', branch, tip ?? ''];
    await git(root, ['update-ref', '-m', "countersign: take back an author's commit", ...move]);
  }
  // A merge that was left unfinished can be ended only from its own index.
  const compare = ['diff-index', '--cached', '--name-only', '-z', '--ignore-submodules=none', index];
  const staged = (isThere && !operationIn(repository) ? await gitFields(root, compare) : []).filter(
    (path) => !changedAfter(join(root, String(path)), until),
  );
  const target = keepsBranch ? await treeOf(root, tip) : index;
  if (staged.length > 0)
    await git(root, ['reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul', target], {
      input: nulTerminated(staged),
    });
  return hasMoved ? tip : undefined;
}
