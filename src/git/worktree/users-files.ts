import { copyFile, mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { matcherOf } from '../../core/globs.js';
import { readSecretFile, type SecretFile } from '../../system/secret-files.js';
import { worktreeAt } from '../open-worktrees.js';
import { foldersAbove, isBuildOutput, isToolState, onDisk, statOf } from '../paths.js';
import type { Repository } from '../repository.js';
import { readStatus, type StatusEntry } from '../status.js';
import { listUntracked, type Untracked } from '../untracked.js';
import { copy } from './mirror.js';
import { type Moves, relocate } from './relocate.js';

/** A checkout's untracked and ignored files, grouped by whether a worktree gets them. */
export interface UsersFiles {
  /** Git's status, including ignored files. */
  status: readonly StatusEntry[];
  /** The files that match `carry`, which a worktree always gets. */
  carried: Untracked[];
  /** The files that a worktree gets unless `omitsIgnoredFiles` is set. */
  copied: Untracked[];
  /** The files that hold credentials. `withheld` is the subset that a worktree does not get. */
  secret: SecretFile[];
  withheld: SecretFile[];
}

export const NO_FILES: UsersFiles = { status: [], carried: [], copied: [], secret: [], withheld: [] };

/** A larger file is copied only if `carry` names it. */
const MAX_COPY_BYTES = 16 * 2 ** 20;
/** Generated code is copied, unlike other build output, because we do not know the commands that regenerate it. */
const GENERATED_CODE = /(?:^|\/)(?:generated|__generated__)\//g;

/** Whether a file that no commit holds is a small one that the tools may need. */
export function isWorthCopying({ path, stats }: Pick<Untracked, 'path' | 'stats'>): boolean {
  return (
    !isBuildOutput(path.replace(GENERATED_CODE, '/')) &&
    !isToolState(path) &&
    !/(?:^|\/)\.(?:pnp\.|yarn\/)/.test(path) &&
    !/\/\.git(?:\/|$)/.test(path) &&
    (stats?.size ?? 0) <= MAX_COPY_BYTES
  );
}

export async function readUsersFiles(
  { root, prefix }: Repository,
  carry: readonly string[] = [],
  copies = (file: Untracked) => file.isIgnored && isWorthCopying(file),
): Promise<UsersFiles> {
  const [status, matches] = await Promise.all([readStatus(root, { ignored: true }), matcherOf(carry)]);
  const all = await listUntracked(root, status);
  const isCarried = ({ path }: { path: string }) => matches(posix.relative(`/${prefix}`, `/${path}`));
  const files = all.filter(({ path }) => !path.endsWith('/'));
  // A source that is itself a worktree lacks the withheld files, so reuse its lists.
  const parent = worktreeAt(root);
  const secret =
    parent?.secretFiles ??
    files
      .filter((file) => isWorthCopying(file) || isCarried(file))
      .flatMap(({ path }) => readSecretFile(root, path) ?? []);
  const withheld = parent?.withheldFiles ?? secret.filter((file) => !isCarried(file));
  const denied = new Set(withheld.map(({ path }) => path));
  const copied = files.filter((file) => copies(file) && !isCarried(file) && !denied.has(file.path));
  return { status, carried: all.filter(isCarried), copied, secret: [...secret], withheld: [...withheld] };
}

/** Resolves to the paths that it copied. */
export async function copyUsersFiles(root: string, files: readonly Untracked[], tree: string, moves: Moves) {
  const copied: string[] = [];
  for (const { path, raw, stats } of files) {
    const [from, to] = [join(root, path), join(tree, path)].map((each) => each.replace(/\/$/, '')) as [string, string];
    const isFile = stats?.isFile() || stats?.isDirectory() || stats?.isSymbolicLink();
    // Never overwrite the tree's own file, and never copy through a symlink in the tree.
    const isFree =
      !statOf(to) && !foldersAbove(path).some((each) => statOf(join(tree, each.slice(0, -1)))?.isDirectory() === false);
    if (!isFile || !isFree) continue;
    copied.push(path);
    if (stats?.isFile()) {
      await mkdir(onDisk(tree, posix.dirname(raw)), { recursive: true });
      // The user may delete a file at any time.
      await copyFile(onDisk(root, raw), onDisk(tree, raw)).catch(
        (error) => hasCode(error, 'ENOENT') || Promise.reject(error),
      );
    } else if (statOf(from)) {
      await copy(from, to);
      await relocate(from, to, moves);
    }
  }
  return copied;
}
