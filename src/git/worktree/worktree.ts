import { existsSync } from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import { readJsonIfPresent, replaceText } from '../../core/files.js';
import { secretsAt } from '../commands.js';
import { createInternalCommit } from '../commit.js';
import { type OpenWorktree, openWorktrees, worktreeAt } from '../open-worktrees.js';
import { PathSet } from '../path-set.js';
import { statOf } from '../paths.js';
import { updateRefs } from '../refs.js';
import { projectDir, type Repository } from '../repository.js';
import { listIgnored } from '../status.js';
import { readWorkingFiles, type WorkingFiles } from '../working-files.js';
import { confine } from './confine.js';
import { noteAuthorsTurn } from './dependencies.js';
import { mayDecrypt, objectFolders, readTemplate, type Template, writeInnerRepository } from './inner-repository.js';
import { returnToPool, takeFromPool, takeUnsavedFromPool, UNSAVED, type WorktreePaths } from './pool.js';
import { placeFiles, type WorktreeOptions } from './populate.js';
import { findEditedSubmodules, placeSubmodules } from './submodules.js';
import { isWorthCopying, NO_FILES, readUsersFiles, type UsersFiles } from './users-files.js';

/** `cp` refuses a socket or a pipe. */
const AS_IT_IS = {
  recursive: true,
  verbatimSymlinks: true,
  filter: (path: string) => !statOf(path)?.isSocket() && !statOf(path)?.isFIFO(),
};

/** What a worktree is to hold. */
export interface Contents {
  tree: string;
  /** The commit that the tree was made from. */
  head: string | undefined;
  /** What agents and tools see as HEAD. Default: `head`, with the difference staged. */
  commit?: string | undefined;
  /** Whether to leave out the user's ignored files, as a fresh clone does. Those under `carry` are copied all the same. */
  omitsIgnoredFiles?: boolean | undefined;
}

/** What an author left in a worktree. Paths are relative to the repository. */
export interface Edits extends WorkingFiles {
  /** Submodules with edits in them. */
  submodules: string[];
  /** New files that git ignores, other than caches and build output. */
  ignored: string[];
}

/** The record of where to save a worktree's edits if its process dies. */
export interface Unsaved extends Contents {
  ref: string;
  provided: string[];
}

/**
 * A directory outside the project that can hold any tree, ready to run. It is only a cache: callers check out the tree
 * that they need, and anything worth keeping is read back into the user's repository.
 */
export class Worktree {
  /** The project's directory in it. */
  readonly dir: string;
  /** Serialises the callers that use this worktree. */
  readonly inTurn = pLimit(1);
  readonly #source: Repository;
  readonly #paths: WorktreePaths;
  readonly #open: OpenWorktree;
  readonly #options: WorktreeOptions;
  #template: Template | undefined;
  /** The source's untracked and ignored files. Read once, so that every check in a run sees the same list. */
  #files: UsersFiles | undefined;
  #submodules: Awaited<ReturnType<typeof placeSubmodules>> = [];
  /** The current contents. `exact` means only the tree. `edited` means as an author left it, ignored files included. */
  #holds: (Contents & { state: 'exact' | 'edited' }) | undefined;
  /** Ignored files that an author created with a tree. Checks run without them, and its next turn gets them back. */
  #setAside: { tree: string; folder: string } | undefined;
  #isSound = true;

  private constructor(source: Repository, paths: WorktreePaths, options: WorktreeOptions) {
    const { checkout = source.root, setting } = worktreeAt(source.root) ?? {};
    const { prefix, gitDir, stateDir } = source;
    const own = { root: paths.tree, index: join(paths.folder, 'index'), checkout, setting: options.sandbox ?? setting };
    const empty = { head: undefined, variables: {}, provided: new PathSet(), secretFiles: [], withheldFiles: [] };
    this.#open = { prefix, gitDir, stateDir, ...own, ...empty };
    confine(this.#open, paths, source.root, () => objectFolders(this.#template));
    this.dir = projectDir(this.#open);
    this.#source = source;
    this.#paths = paths;
    this.#options = options;
    openWorktrees.add(this.#open);
  }

  /** `source` has the packages and the files to copy. It is the user's checkout, or another worktree. */
  static async take(source: Repository, options: WorktreeOptions): Promise<Worktree> {
    return new Worktree(source, await takeFromPool(source.root, options.sourceOnly ? 'read' : 'work'), options);
  }

  /** Saves the edits that dead processes left in a checkout's worktrees, and resolves to their refs. */
  static async recover(source: Repository): Promise<string[]> {
    const refs: string[] = [];
    for (const paths of await takeUnsavedFromPool(source.root)) {
      const worktree = new Worktree(source, paths, {});
      const unsaved = await readJsonIfPresent<Unsaved>(join(paths.folder, UNSAVED));
      worktree.#open.provided = new PathSet(unsaved?.provided);
      worktree.#isSound = false;
      const tree = existsSync(paths.tree) && (await readWorkingFiles(worktree.#open)).tree;
      if (unsaved && tree && tree !== unsaved.tree) {
        const ref = `${unsaved.ref}-${tree.slice(0, 8)}`;
        const commit = await createInternalCommit(source.root, {
          tree,
          parent: unsaved.head,
          message: 'Unfinished work',
        });
        await updateRefs(source.root, { [ref]: commit });
        refs.push(ref);
      }
      await worktree.markSaved();
      await worktree.release();
    }
    return refs;
  }

  /** Whether the worktree gets any of the user's ignored files when `omitsIgnoredFiles` is not set. */
  async getsIgnoredFiles(): Promise<boolean> {
    return (await this.#usersFiles()).copied.length > 0;
  }

  /** The values of the user's secrets, in their environment and in their untracked files. */
  async secrets(): Promise<string[]> {
    return [
      ...secretsAt(projectDir(this.#source), {}, this.#options.sandbox),
      ...(await this.#usersFiles()).secret.flatMap(({ values }) => values),
    ];
  }

  /** The worktree as a repository, for git operations. */
  get repository(): OpenWorktree {
    return this.#open;
  }

  /**
   * Makes the worktree hold exactly `contents`, for a caller that changes nothing.
   *
   * @throws with the code `inconclusive` when the packages cannot be installed. The source files are still in place.
   */
  async prepare(contents: Contents, signal: AbortSignal | undefined): Promise<void> {
    const { tree, head, commit = head, omitsIgnoredFiles = false } = contents;
    const exact = { tree, head, commit, omitsIgnoredFiles, state: 'exact' as const };
    if (isDeepStrictEqual(this.#holds, exact)) return;
    if (!openWorktrees.has(this.#open)) throw new Error(`The worktree ${this.dir} has been released.`);
    this.#holds = undefined;
    this.#isSound = false;
    this.#open.head = head;
    this.#template ??= await readTemplate(this.#source);
    this.#open.sandbox?.reset();
    const files = { ...(await this.#usersFiles()), ...(omitsIgnoredFiles && { copied: [] }) };
    const placePackages = await placeFiles(this.#source, files, this.#open, tree, this.#options);
    await writeInnerRepository(this.#open, this.#template, commit);
    this.#submodules = await placeSubmodules(this.#open);
    await placePackages(signal);
    this.#holds = exact;
    this.#isSound = true;
  }

  /** Like `prepare`, for a caller that may change anything. Its changes are discarded. */
  async place(contents: Contents, signal: AbortSignal | undefined): Promise<void> {
    await this.prepare(contents, signal);
    this.#holds = undefined;
  }

  /** Like `prepare`, for an author. The worktree stays as the author left it if nothing else has used it since. */
  async placeForAuthor(contents: Contents, signal: AbortSignal): Promise<void> {
    const { state, tree, head } = this.#holds ?? {};
    if (state !== 'edited' || tree !== contents.tree || head !== contents.head) {
      await this.prepare(contents, signal);
      if (this.#setAside?.tree === contents.tree) await cp(this.#setAside.folder, this.#paths.tree, AS_IT_IS);
      await noteAuthorsTurn(this.#paths);
    }
    this.#holds = undefined;
  }

  /** Until `markSaved`, if this process dies, `recover` saves the files to a ref whose name begins with `ref`. */
  markUnsaved(ref: string, { tree, head }: Contents): Promise<void> {
    const unsaved: Unsaved = { ref, tree, head, provided: [...this.#open.provided.paths] };
    return replaceText(join(this.#paths.folder, UNSAVED), JSON.stringify(unsaved));
  }

  markSaved(): Promise<void> {
    return rm(join(this.#paths.folder, UNSAVED), { force: true });
  }

  async readTree(): Promise<string> {
    return (await readWorkingFiles(this.#open)).tree;
  }

  async readEdits(): Promise<Edits> {
    const { root, head, provided } = this.#open;
    const [files, submodules, allIgnored] = await Promise.all([
      readWorkingFiles(this.#open),
      findEditedSubmodules(this.#submodules),
      listIgnored(root),
    ]);
    const isNew = (path: string) => !provided.has(path) && !provided.hasAnyIn(path);
    const ignored = allIgnored.filter(
      (path) => isWorthCopying({ path, stats: statOf(join(root, path)) }) && isNew(path),
    );
    const folder = join(this.#paths.folder, 'ignored');
    await rm(folder, { recursive: true, force: true });
    for (const path of ignored) await cp(join(root, path), join(folder, path), AS_IT_IS);
    this.#setAside = ignored.length > 0 ? { tree: files.tree, folder } : undefined;
    // Leaving `#holds` unset after a submodule edit forces a fresh checkout, which undoes the edit.
    if (submodules.length === 0) this.#holds = { tree: files.tree, head, state: 'edited' };
    return { ...files, submodules, ignored };
  }

  /** Returns the worktree to the pool, once its current caller is done. */
  release(): Promise<void> {
    return this.inTurn(async () => {
      this.#holds = undefined;
      if (openWorktrees.delete(this.#open))
        await returnToPool(this.#paths, this.#isSound && !mayDecrypt(this.#template));
    });
  }

  async #usersFiles(): Promise<UsersFiles> {
    const { sourceOnly, carry, copies } = this.#options;
    this.#files ??= sourceOnly ? NO_FILES : await readUsersFiles(this.#source, carry, copies);
    Object.assign(this.#open, { secretFiles: this.#files.secret, withheldFiles: this.#files.withheld });
    return this.#files;
  }
}
