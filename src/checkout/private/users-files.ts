import { isBuildOutput, isToolState } from '../paths.js';
import { repositoryOf } from '../repository.js';
import { MAX_COPY_BYTES } from '../turn/backup.js';
import type { Untracked } from '../untracked.js';
import type { TreeOptions, TreeWork } from './with-tree.js';

/**
 * A private folder for a check whose result is compared with one in the user's checkout. Their small ignored and
 * untracked files come along, apart from those that `lacks` picks, so that only the tree makes a difference.
 */
export async function withUsersFiles<T>(
  dir: string,
  revision: string,
  { lacks, ...options }: Omit<TreeOptions, 'alsoCarry'> & { lacks?(file: Untracked): boolean },
  work: TreeWork<T>,
): Promise<T> {
  const alsoCarry = (file: Untracked) =>
    !lacks?.(file) &&
    !isBuildOutput(file.path) &&
    !isToolState(file.path) &&
    !/\/\.git(?:\/|$)/.test(file.path) &&
    (file.stats?.size ?? 0) <= MAX_COPY_BYTES;
  const { withTree } = await import('./with-tree.js');
  return withTree(await repositoryOf(dir), revision, { ...options, alsoCarry }, work);
}
