import { CountersignError } from '../core/errors.js';
import { commit, put, read, remove } from '../store/records.js';
import { checkoutId, expectClean } from '../system/checkout.js';
import { takeSnapshot } from '../system/snapshot.js';
import { holdingCheckout } from '../workflow/checkout-lease.js';
import { keys } from '../workflow/keys.js';
import type { CreateOptions, ResumeOptions, WorkflowOptions } from '../workflow/options.js';
import type { Run } from '../workflow/run.js';
import { Workflow } from '../workflow/workflow.js';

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

  /** Refuses bad input and a checkout with uncommitted changes, before there is a run. */
  override async create(input: Input, options: CreateOptions = {}): Promise<Run<Input, Output>> {
    const dir = this.dir;
    if (!options.id || !(await this.get(options.id))) {
      await this.check(input);
      if (dir) await holdingCheckout(this.store, dir, () => expectClean(dir));
    }
    return super.create(input, { ...options, checkoutId: dir && (await checkoutId(dir)) });
  }

  /** Throws `busy` while any other run has the checkout, and refuses uncommitted changes made since the run stopped. */
  override resume(id: string, options: ResumeOptions = {}): Promise<Run<Input, Output>> {
    const dir = this.dir;
    if (!dir) return super.resume(id, options);
    return holdingCheckout(this.store, dir, async (lost, here) => {
      const { checkoutId: checkout = here } = (await this.get(id)) ?? {};
      if (checkout !== here)
        throw new CountersignError(
          'busy',
          `The run "${id}" edits another checkout than ${dir}, and can go on only there.`,
        );
      // Kept only while the run is stopped in good order. After a crash, nobody can tell whose edits are whose.
      const key = `${keys.journal(id)}checkout`;
      const left = (await read<string>(this.store, key))?.value;
      if (left) await expectClean(dir, { left });
      await commit(this.store, [remove(key)]);
      const signal = AbortSignal.any([lost, ...(options.signal ? [options.signal] : [])]);
      const run = await super.resume(id, { ...options, signal });
      if ((run.status === 'suspended' || run.status === 'failed') && !lost.aborted) {
        await this.stopped(run);
        await commit(this.store, [put(key, (await takeSnapshot(dir)).tree)]);
      }
      return run;
    });
  }
}
