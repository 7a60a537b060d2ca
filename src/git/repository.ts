import { randomUUID } from 'node:crypto';
import { existsSync, realpathSync } from 'node:fs';
import { link, rm } from 'node:fs/promises';
import { dirname, join, posix, resolve } from 'node:path';
import { hasCode, invalid, messageOf } from '../core/errors.js';
import { readText, writeText } from '../core/files.js';
import { askGit, git } from './git.js';
import { worktreeAt } from './open-worktrees.js';
import { statOf } from './paths.js';
import { remembered } from './remembered.js';

/** A project's location in its git repository. Throughout `src/git`, paths are relative to `root` by default. */
export interface Repository {
  root: string;
  /** The project's path from the root, with a trailing slash. Empty for a project at the root. */
  prefix: string;
  /** This work tree's own git directory. */
  gitDir: string;
  /** Our state directory inside `gitDir`, out of reach of agents' edits and of commits. */
  stateDir: string;
  /** The index file. */
  index: string;
}

/** Caches `findRepository`, which every operation calls. Git is queried again only when the nearest `.git` changes. */
const located = new Map<string, Repository>();

function nearestDotGit(dir: string): string | undefined {
  const stats = statOf(join(dir, '.git'));
  if (stats) return `${dir} ${stats.ino} ${stats.isFile() ? stats.ctimeMs : stats.birthtimeMs}`;
  return dirname(dir) === dir ? undefined : nearestDotGit(dirname(dir));
}

export async function findRepository(dir: string): Promise<Repository | undefined> {
  if (!existsSync(dir)) return undefined;
  const real = realpathSync(dir);
  const worktree = worktreeAt(real);
  if (worktree) return { ...worktree, prefix: `${real}/`.slice(worktree.root.length + 1) };
  const key = `${real}\0${nearestDotGit(real)}`;
  if (located.has(key)) return located.get(key);
  try {
    const found = await git(dir, ['rev-parse', '--show-toplevel', '--absolute-git-dir', '--show-prefix']);
    const [root = '', gitDir = '', prefix = ''] = found.split('\n');
    const repository = { root, prefix, gitDir, stateDir: join(gitDir, 'countersign'), index: join(gitDir, 'index') };
    if (located.size >= 100) located.clear();
    located.set(key, repository);
    return repository;
  } catch (error) {
    const isNone = /not a git repository|cannot change to|must be run in a work tree/.test(messageOf(error));
    if (isNone && hasCode(error, 'git')) return undefined;
    throw error;
  }
}

export async function repositoryOf(dir: string): Promise<Repository> {
  const repository = await findRepository(dir);
  if (!repository) throw invalid(`${resolve(dir)} is not in a git repository. Run \`git init\` there.`);
  return repository;
}

/** Makes paths in the repository relative to the project, without repeats. */
export function inProject({ prefix }: Repository, paths: readonly string[]): string[] {
  return [...new Set(paths)].map((path) => posix.relative(`/${prefix}`, `/${path}`));
}

export function projectDir({ root, prefix }: Pick<Repository, 'root' | 'prefix'>): string {
  return join(root, prefix).replace(/(?<=.)\/$/, '');
}

/** An id that distinguishes a checkout from all its clones and worktrees, on any machine, and survives a move. */
export async function checkoutId(dir: string): Promise<string> {
  const file = join((await repositoryOf(dir)).stateDir, 'checkout-id');
  if (!existsSync(file)) {
    const id = randomUUID();
    await writeText(`${file}.${id}`, id);
    // Of two processes that get here at once, only one can make the link.
    await link(`${file}.${id}`, file).catch(() => {});
    await rm(`${file}.${id}`);
  }
  return readText(file);
}

/** The id that a revision stands for, if there is such a revision. */
export function resolveRevision(dir: string, revision: string): Promise<string | undefined> {
  return askGit(dir, ['rev-parse', '--quiet', '--verify', '--end-of-options', revision]);
}

export async function resolveTree(dir: string, revision: string): Promise<string> {
  const id = await resolveRevision(dir, revision);
  const tree = id && (await resolveRevision(dir, `${id}^{tree}`));
  if (!tree) throw invalid(`"${revision}" is not a tree or a commit of the repository at ${dir}.`);
  return tree;
}

/** The id of the HEAD commit. Absent before the first commit. */
export async function headOf(dir: string): Promise<string | undefined> {
  const worktree = worktreeAt(dir);
  return worktree ? worktree.head : askGit(dir, ['rev-parse', '--quiet', '--verify', 'HEAD']);
}

/** The ref that a commit would move: a branch's full name, or `HEAD` when that is detached. */
export async function branchOf(dir: string): Promise<string> {
  return (await askGit(dir, ['symbolic-ref', '--quiet', 'HEAD'])) ?? 'HEAD';
}

/** The id of a commit's tree, or of the empty tree when there is no commit. */
export function treeOf(dir: string, commit: string | undefined): Promise<string> {
  if (!commit) return git(dir, ['mktree'], { input: '' });
  return remembered([commit], ['tree'], () => git(dir, ['rev-parse', `${commit}^{tree}`]));
}

export async function headTree(dir: string): Promise<string> {
  return treeOf(dir, await headOf(dir));
}

export function userNameOf(dir: string): Promise<string | undefined> {
  return askGit(dir, ['config', 'user.name']);
}

export async function isSet(dir: string, setting: string): Promise<boolean> {
  return (await askGit(dir, ['config', '--bool', setting])) === 'true';
}
