import { resolve } from 'node:path';
import { announced } from '../core/announce.js';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { branchName } from './branch.js';
import { environmentIn } from './commands.js';
import { type CheckoutOptions, checkCheckoutOptions } from './options.js';
import { PathSet } from './path-set.js';
import { branchOf, headOf, type Repository, repositoryOf, resolveTree } from './repository.js';
import { restoreTree, type Undone } from './restore.js';
import { isSnapshot, type Snapshot, snapshotOf } from './snapshot.js';
import { listUntracked } from './untracked.js';
import { withWorktree } from './worktree/lend.js';
import { clearAbandoned } from './worktree/pool.js';

/**
 * The user's working copy of a project in a git repository. Files that are ignored or untracked when it is opened
 * belong to the user: snapshots exclude them and restores leave them alone, even if the ignore rules change.
 */
export class Checkout {
  /** The project's directory, which may lie inside a larger repository. */
  readonly dir: string;
  /** The branch that it was on when it was opened. Absent for a detached HEAD. */
  readonly branch: string | undefined;
  /** The commit that it was on when it was opened. Absent before the first commit. */
  readonly head: string | undefined;
  /** @internal */
  readonly options: CheckoutOptions;
  /** @internal */
  readonly repository: Repository;
  readonly #userFiles: PathSet;

  private constructor(
    dir: string,
    options: CheckoutOptions,
    repository: Repository,
    ref: string,
    head: string | undefined,
    userFiles: PathSet,
  ) {
    this.dir = resolve(dir);
    this.options = options;
    this.branch = ref === 'HEAD' ? undefined : branchName(ref);
    this.head = head;
    this.repository = repository;
    this.#userFiles = userFiles;
  }

  /** Opens a checkout, recording its current branch, its commit and its untracked and ignored files. */
  static async open(dir: string, options: CheckoutOptions = {}): Promise<Checkout> {
    expectName('dir', dir);
    checkCheckoutOptions(options);
    const read = async () => {
      const repository = await repositoryOf(dir);
      const [ref, head, untracked] = await Promise.all([
        branchOf(dir),
        headOf(dir),
        listUntracked(repository.root),
        clearAbandoned(),
      ]);
      return new Checkout(dir, options, repository, ref, head, new PathSet(untracked.map(({ path }) => path)));
    };
    return announced(read());
  }

  /**
   * Records the working files as a git tree, without touching the index or any branch. `base` is any revision, and
   * defaults to HEAD. It leaves out nested repositories, and new files over 50 MB that Git LFS does not track.
   */
  async snapshot(options: { base?: string } = {}): Promise<Snapshot> {
    expectKeys('checkout.snapshot', options, 'base');
    return snapshotOf(this.dir, options.base, this.#userFiles);
  }

  /** Makes the working files match a snapshot or any revision, and resolves to where the undone changes were saved. */
  async restore(target: Snapshot | string): Promise<Undone> {
    return restoreTree(this.repository, this.#userFiles, await resolveTree(this.dir, revisionOf(target)));
  }

  /**
   * Runs `work` in a worktree that holds a snapshot or any revision, with the project's packages. `work` gets the
   * project's directory there and the environment for commands, without which an activated virtual environment would
   * import from the user's checkout. What they write there never reaches the checkout, but commands that `work` starts
   * itself are not sandboxed.
   *
   * @throws {@link CountersignError} with the code `inconclusive` when the packages cannot be installed, a submodule's
   * commit is missing, or setup fails.
   */
  async withTree<T>(
    target: Snapshot | string,
    work: (dir: string, env: Record<string, string>) => T | Promise<T>,
    options: { signal?: AbortSignal } = {},
  ): Promise<T> {
    expectKeys('checkout.withTree', options, 'signal');
    expectOption(typeof work === 'function', 'work', 'a function', work);
    const inTree = (dir: string) => work(dir, environmentIn(dir));
    return withWorktree(this.dir, revisionOf(target), { ...this.options, ...options, copies: () => false }, inTree);
  }
}

function revisionOf(target: Snapshot | string): string {
  const revision = isSnapshot(target) ? target.tree : target;
  expectOption(typeof revision === 'string' && revision !== '', 'tree', 'a Snapshot or a revision', target);
  return revision;
}
