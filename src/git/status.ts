import { copyFile, rm, rmdir, utimes } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { withTempDir } from '../system/temp-dir.js';
import { git, gitFields, gitList, nulTerminated } from './git.js';
import { worktreeAt } from './open-worktrees.js';
import { foldersAbove, isOurState, statOf } from './paths.js';
import { type Repository, repositoryOf } from './repository.js';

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

/** Git's status including ignored files, plus the empty directories that `git status` omits. */
export async function listStrays(root: string): Promise<StatusEntry[]> {
  const [status, others] = await Promise.all([
    readStatus(root, { ignored: true }),
    gitList(root, ['ls-files', '-z', '--others', '--directory']),
  ]);
  const folders = others.filter((path) => path.endsWith('/') && !status.some((each) => each.path.startsWith(path)));
  return [...status, ...folders.map((path) => ({ staged: '?', unstaged: '?', path, bytes: Buffer.from(path) }))];
}

/** Reverts entries in a worktree: deletes new files and the directories this empties, and restores tracked files. */
export async function undoChanges(root: string, entries: readonly StatusEntry[]): Promise<void> {
  const tracked = entries.filter(({ unstaged }) => 'MDT'.includes(unstaged));
  for (const { path } of entries.filter(({ unstaged }) => '?!'.includes(unstaged))) {
    await rm(join(root, path), { recursive: true, force: true });
    for (const folder of foldersAbove(path).reverse()) await rmdir(join(root, folder)).catch(() => {});
  }
  if (tracked.length > 0)
    await git(root, ['checkout-index', '-f', '-z', '--stdin'], {
      input: nulTerminated(tracked.map(({ bytes }) => bytes)),
    });
}

/** Filters `paths`, which are relative to the project, to those that are untracked or differ from HEAD. */
export async function uncommittedAmong(dir: string, paths: readonly string[]): Promise<string[]> {
  const { root, prefix } = await repositoryOf(dir);
  const changed = new Set((await readStatus(root)).map(({ path }) => path));
  return paths.filter((path) => changed.has(prefix + path));
}

/** The files of a project that git tracks or would track, relative to its directory. */
export async function listFiles(dir: string): Promise<string[]> {
  const flags = ['--cached', '--others', '--deleted', '--exclude-standard'];
  const entries = await gitList(dir, ['ls-files', '-z', '-t', ...flags]);
  const deleted = new Set(entries.flatMap((entry) => (entry.startsWith('R') ? entry.slice(2) : [])));
  const { root = '', provided } = worktreeAt(dir) ?? {};
  const isProvided = (entry: string) =>
    entry.startsWith('?') && provided?.has(relative(root, join(dir, entry.slice(2))));
  return entries.flatMap((entry) => (deleted.has(entry.slice(2)) || isProvided(entry) ? [] : entry.slice(2)));
}

/** What git ignores in a project, relative to its directory. A folder is listed once, with a slash at its end. */
export function listIgnored(dir: string): Promise<string[]> {
  return gitList(dir, ['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
}

export function withEmptyIndex<T>(work: (env: IndexEnv) => Promise<T>): Promise<T> {
  return withTempDir((folder) => work({ GIT_INDEX_FILE: join(folder, 'index') }));
}

/** Runs `work` with a temporary copy of the index, whose cached file times spare git from rehashing every file. */
export function withIndexCopy<T>({ index }: Repository, work: (env: IndexEnv) => Promise<T>): Promise<T> {
  return withEmptyIndex(async (env) => {
    await copyIndex(index, env.GIT_INDEX_FILE);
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
