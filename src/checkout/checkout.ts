import { resolve } from 'node:path';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { type CheckoutOptions, checkCheckoutOptions } from './options.js';
import { clearAbandoned } from './private/slots.js';
import { branchOf, headOf, type Repository, repositoryOf, resolveTree } from './repository.js';
import { restore, type Undone } from './restore.js';
import { isSnapshot, type Site, type Snapshot, snapshotOf } from './snapshot.js';
import { recoverTurn } from './turn/turn.js';
import { UserFiles } from './user-files.js';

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
  /** @internal The ref that a commit moves. */
  readonly ref: string;
  /** @internal */
  readonly options: CheckoutOptions;
  readonly #repository: Repository;
  readonly #userFiles: UserFiles;

  private constructor(
    dir: string,
    options: CheckoutOptions,
    repository: Repository,
    ref: string,
    head: string | undefined,
    userFiles: UserFiles,
  ) {
    this.dir = resolve(dir);
    this.options = options;
    this.ref = ref;
    this.branch = ref === 'HEAD' ? undefined : ref.replace(/^refs\/heads\//, '');
    this.head = head;
    this.#repository = repository;
    this.#userFiles = userFiles;
  }

  /** Notes the branch, the commit and the user's files. It first clears up after any process that died at work here. */
  static async open(dir: string, options: CheckoutOptions = {}): Promise<Checkout> {
    expectName('dir', dir);
    checkCheckoutOptions(options);
    const repository = await repositoryOf(dir);
    await Promise.all([recoverTurn(repository), clearAbandoned()]);
    const [ref, head, userFiles] = await Promise.all([branchOf(dir), headOf(dir), UserFiles.read(repository.root)]);
    return new Checkout(dir, options, repository, ref, head, userFiles);
  }

  /** The work as a git tree. It touches neither the index nor any branch. `base` is any revision, and defaults to HEAD. */
  async snapshot(options: { base?: string } = {}): Promise<Snapshot> {
    expectKeys('checkout.snapshot', options, 'base');
    const { base } = options;
    return snapshotOf({ ...(await this.#site()), base });
  }

  /** Makes the work match a snapshot or any revision, and resolves to where that which it undid has been saved. */
  async restore(target: Snapshot | string): Promise<Undone> {
    const tree = await resolveTree(this.dir, revisionOf(target));
    // A snapshot from before a crash knows better which files were the user's than a checkout that was opened after it.
    const site =
      isSnapshot(target) && target.userFiles ? { dir: this.dir, userFiles: target.userFiles } : await this.#site();
    return restore({ ...site, tree });
  }

  /**
   * Lends a private folder that holds a snapshot or any revision, with the project's packages. `work` gets the project's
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
    const { signal } = options;
    expectOption(typeof work === 'function', 'work', 'a function', work);
    const { withTree } = await import('./private/with-tree.js');
    return withTree(this.#repository, revisionOf(target), { ...this.options, signal }, work);
  }

  async #site(): Promise<Site> {
    const userFiles = this.#userFiles;
    if (userFiles.isEmpty) return { dir: this.dir };
    await userFiles.save(this.#repository, userFiles.contentName);
    return { dir: this.dir, userFiles: userFiles.contentName };
  }
}

function revisionOf(target: Snapshot | string): string {
  const revision = isSnapshot(target) ? target.tree : target;
  expectOption(typeof revision === 'string' && revision !== '', 'tree', 'a Snapshot or a revision', target);
  return revision;
}
