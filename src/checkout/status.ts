import { copyFile, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { withScratch } from '../system/scratch.js';
import { gitFields, gitList } from './git.js';
import { isOurState, statOf } from './paths.js';
import type { Repository } from './repository.js';

export type IndexEnv = { GIT_INDEX_FILE: string };

export interface StatusEntry {
  /** How the index differs from HEAD, as git's letter, or `?` for an untracked file and `!` for an ignored one. */
  staged: string;
  /** How the work tree differs from the index. */
  unstaged: string;
  /** With a slash at its end for an ignored folder or a nested repository. */
  path: string;
  bytes: Buffer;
}

export async function readStatus(
  root: string,
  { ignored = false, env }: { ignored?: boolean; env?: IndexEnv } = {},
): Promise<StatusEntry[]> {
  const flags = [
    '--untracked-files=all',
    '--no-renames',
    '--ignore-submodules=dirty',
    `--ignored=${ignored ? 'matching' : 'no'}`,
  ];
  return (await gitFields(root, ['status', '--porcelain=v1', '-z', ...flags], { env }))
    .map((field) => ({
      staged: field.toString('latin1', 0, 1),
      unstaged: field.toString('latin1', 1, 2),
      path: field.toString('utf8', 3),
      bytes: field.subarray(3),
    }))
    .filter(({ path }) => !isOurState(path));
}

/** The files of a project that git tracks or would track, relative to its directory. */
export async function listFiles(dir: string): Promise<string[]> {
  const [listed, deleted] = await Promise.all([
    gitList(dir, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']),
    gitList(dir, ['ls-files', '-z', '--deleted']).then((paths) => new Set(paths)),
  ]);
  return listed.filter((path) => !deleted.has(path));
}

/** What git ignores in a project, relative to its directory. A folder is listed once, with a slash at its end. */
export function listIgnored(dir: string): Promise<string[]> {
  return gitList(dir, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
}

export function withEmptyIndex<T>(work: (env: IndexEnv) => Promise<T>): Promise<T> {
  return withScratch((folder) => work({ GIT_INDEX_FILE: join(folder, 'index') }));
}

/** Lends a copy of the user's index, whose file times save hashing. */
export function withIndexCopy<T>({ gitDir }: Repository, work: (env: IndexEnv) => Promise<T>): Promise<T> {
  return withEmptyIndex(async (env) => {
    await copyIndex(join(gitDir, 'index'), env.GIT_INDEX_FILE);
    return work(env);
  });
}

export async function copyIndex(from: string, to: string): Promise<void> {
  const times = statOf(from);
  if (!times) return;
  await copyFile(from, to);
  // Git compares each file's time with the index's own, to catch edits made in the same instant.
  await utimes(to, times.atime, times.mtime);
}
