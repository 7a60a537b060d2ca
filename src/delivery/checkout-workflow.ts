import { siteOf } from '../change/start.js';
import { expectAsLeft, expectBranch, expectClean, expectReady } from '../checkout/readiness.js';
import { branchOf, checkoutId, repositoryOf } from '../checkout/repository.js';
import { type Snapshot, snapshotOf } from '../checkout/snapshot.js';
import { recoverTurn } from '../checkout/turn/turn.js';
import { CountersignError } from '../core/errors.js';
import { commit, put, read, remove } from '../store/records.js';
import { holdingCheckout } from '../workflow/checkout-lease.js';
import { keys } from '../workflow/keys.js';
import type { CreateOptions, ResumeOptions, WorkflowOptions } from '../workflow/options.js';
import type { Run } from '../workflow/run.js';
import { Workflow } from '../workflow/workflow.js';
import { isRecord } from './commit-records.js';

/** A workflow that edits a git checkout, which one run at a time may have. */
export abstract class CheckoutWorkflow<Input, Output> extends Workflow<Input, Output> {
  /** The directory that its runs edit, and so can go on only where it is. Absent when they edit nothing. */
  readonly dir: string | undefined;

  /** @internal */
  protected constructor(dir: string | undefined, options: WorkflowOptions<Input, Output>) {
    super(options);
    this.dir = dir;
  }

  /** @internal Throws when no run should be created for this input. */
  protected abstract check(input: Input): Promise<void>;

  /** @internal Called under the checkout's lease, whenever a run stops short of completing and can go on. */
  protected async stopped(_run: Run<Input, Output>): Promise<void> {}

  /** @internal Whether a run with this input commits its work. */
  protected commits(_input: Input): boolean {
    return true;
  }

  /** Refuses bad input, uncommitted changes and a repository that it could not commit to, before there is a run. */
  override async create(input: Input, options: CreateOptions = {}): Promise<Run<Input, Output>> {
    const dir = this.dir;
    if (options.id && (await this.get(options.id))) return super.create(input, options);
    const repository = dir && (await repositoryOf(dir));
    await this.check(input);
    if (!dir || !repository) return super.create(input, options);
    await holdingCheckout(this.store, dir, async () => {
      await recoverTurn(repository);
      await expectReady(dir, { commits: this.commits(input) });
      await expectClean(dir, { tolerate: isRecord });
    });
    const run = await super.create(input, { ...options, checkoutId: await checkoutId(dir) });
    await commit(this.store, [put(keys.branch(run.id), await branchOf(dir), 0)]);
    return run;
  }

  /**
   * Throws `busy` while any other run has the checkout. Refuses uncommitted changes made since the run stopped, and
   * unless `acceptChanges` is set, another branch than the one that it began on.
   */
  override resume(id: string, options: ResumeOptions = {}): Promise<Run<Input, Output>> {
    const dir = this.dir;
    if (!dir) return super.resume(id, options);
    return holdingCheckout(this.store, dir, async (lost, here) => {
      const stored = await this.get(id);
      if (stored && (stored.checkoutId ?? here) !== here)
        throw new CountersignError(
          'busy',
          `The run "${id}" edits another checkout than ${dir}, and can go on only there.`,
        );
      if (stored && stored.status !== 'completed' && stored.status !== 'cancelled')
        await this.#takeBack(dir, stored, options);
      const signal = AbortSignal.any([lost, ...(options.signal ? [options.signal] : [])]);
      const run = await super.resume(id, { ...options, signal });
      if ((run.status === 'suspended' || run.status === 'failed') && !lost.aborted) {
        await this.stopped(run);
        await commit(this.store, [put(keys.checkout(id), await snapshotOf(siteOf(dir, id)))]);
      }
      return run;
    });
  }

  async #takeBack(dir: string, { id, input }: Run<Input, Output>, { acceptChanges }: ResumeOptions): Promise<void> {
    const { store } = this;
    await recoverTurn(await repositoryOf(dir));
    const began = acceptChanges ? undefined : (await read<string>(store, keys.branch(id)))?.value;
    const branch = began ?? (await branchOf(dir));
    await expectBranch(dir, branch);
    await expectReady(dir, { commits: this.commits(input) });
    // Kept only while the run is stopped in good order. It may be a bare tree.
    const left = (await read<Snapshot | string>(store, keys.checkout(id)))?.value;
    if (left) await expectAsLeft(typeof left === 'string' ? { dir, tree: left } : { ...left, dir }, isRecord);
    await commit(store, [remove(keys.checkout(id)), put(keys.branch(id), branch)]);
  }
}
