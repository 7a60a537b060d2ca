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
 * A project in a git repository, as its user keeps it. What is ignored or untracked when it is opened is the user's:
 * no snapshot holds it and no restore touches it, whatever becomes of the ignore rules.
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

  /** Notes the branch, the commit and the user's files. */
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

  /** The work as a git tree. It touches neither the index nor any branch. `base` is any revision, and defaults to HEAD. */
  async snapshot(options: { base?: string } = {}): Promise<Snapshot> {
    expectKeys('checkout.snapshot', options, 'base');
    return snapshotOf(this.dir, options.base, this.#userFiles);
  }

  /** Makes the work match a snapshot or any revision, and resolves to where that which it undid has been saved. */
  async restore(target: Snapshot | string): Promise<Undone> {
    return restoreTree(this.repository, this.#userFiles, await resolveTree(this.dir, revisionOf(target)));
  }

  /**
   * Lends a worktree that holds a snapshot or any revision, with the project's packages. `work` gets the project's
   * directory in it, and the environment for commands that it runs there. Nothing that they write reaches the user's.
   *
   * @throws {@link CountersignError} with the code `inconclusive` when the packages or the setup could not be had.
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
