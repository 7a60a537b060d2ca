import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { AskOptions } from '../../agent/agent.js';
import { createInternalCommit } from '../commit.js';
import { worktreeAt } from '../open-worktrees.js';
import { findRepository, headOf, type Repository, repositoryOf, resolveRevision, resolveTree } from '../repository.js';
import { currentTree } from '../snapshot.js';
import { ignoredAmong } from '../untracked.js';
import type { WorktreeOptions } from './populate.js';
import type { Contents } from './worktree.js';

type Options = WorktreeOptions & { signal?: AbortSignal | undefined };

/** Runs `work` in a worktree that holds a revision, passing it the project's directory there. */
export async function withWorktree<T>(
  dir: string,
  revision: string,
  options: Options,
  work: (dir: string) => T | Promise<T>,
): Promise<T> {
  const source = await repositoryOf(dir);
  const [tree, commit] = await Promise.all([resolveTree(dir, revision), resolveRevision(dir, `${revision}^{commit}`)]);
  const head =
    commit ?? (await createInternalCommit(dir, { tree, parent: await headOf(dir), message: 'The tree under check' }));
  return lend(source, { tree, head }, options, work);
}

/** Like {@link withWorktree}, for an agent that must not see later history: no parent commit, and no tags. */
export async function withoutHistory<T>(
  dir: string,
  tree: string,
  options: Options,
  work: (dir: string) => T | Promise<T>,
): Promise<T> {
  const head = await createInternalCommit(dir, { tree, parent: undefined, message: 'The project before the change' });
  return lend(await repositoryOf(dir), { tree, head }, options, async (copy) => {
    await rm(join((await repositoryOf(copy)).root, '.git/packed-refs'), { force: true });
    return work(copy);
  });
}

/**
 * Runs a read-only agent's `work` in a disposable copy of `tree`, or else of the current files. No copy is made if
 * `dir` is already in one of our worktrees, or if git does not track it.
 */
export async function withReadingCopy<T>(
  { dir, tree }: { dir: string; tree?: string },
  work: (dir: string) => Promise<T>,
): Promise<T> {
  const source = !worktreeAt(dir) && (await findRepository(dir));
  if (!source || (source.prefix && (await ignoredAmong(source.root, [source.prefix])).length > 0)) return work(dir);
  return lend(
    source,
    { tree: tree ?? (await currentTree({ dir })), head: await headOf(dir) },
    { sourceOnly: true },
    work,
  );
}

async function lend<T>(
  source: Repository,
  contents: Contents,
  options: Options,
  work: (dir: string) => T | Promise<T>,
) {
  const { Worktree } = await import('./worktree.js');
  const worktree = await Worktree.take(source, options);
  try {
    await worktree.place(contents, options.signal);
    return await work(worktree.dir);
  } finally {
    await worktree.release();
  }
}

/** Options for `agent.ask` that give the call read access to a disposable copy of a snapshot or directory. */
export function readingIn(subject: { dir: string; tree?: string }): Pick<AskOptions, 'workspace' | 'lend'> {
  return { workspace: { dir: subject.dir, access: 'read' }, lend: (call) => withReadingCopy(subject, call) };
}
