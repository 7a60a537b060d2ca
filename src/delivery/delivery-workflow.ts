import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { holdingBranch } from '../change/branch-lease.js';
import { freeDrafts } from '../change/delivery-branch.js';
import { recoverEdits } from '../change/worktrees.js';
import { CountersignError, hasCode, invalid } from '../core/errors.js';
import { fingerprint } from '../core/hash.js';
import { warn } from '../core/warn.js';
import { expectBranchName, expectMerges } from '../git/branch.js';
import { listRefs } from '../git/refs.js';
import { checkoutId, type Repository, repositoryOf } from '../git/repository.js';
import { upgradeDelivery } from '../migrate/unfinished-delivery.js';
import { expectSandbox } from '../sandbox/backends.js';
import type { Store } from '../store/store.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { CreateOptions, ResumeOptions } from '../workflow/options.js';
import { hasEnded, type Run } from '../workflow/run.js';
import { Workflow } from '../workflow/workflow.js';
import { branchOfRun, shelvesOf } from './branch-names.js';
import type { DeliveryInput, DeliveryOptions } from './options.js';
import { BranchRecord } from './record/branch-record.js';
import { takeAnswers } from './record/questions.js';
import { RunResources } from './run-resources.js';

/** The hooks that define one kind of delivery. */
interface Preset<Input, Output> {
  name: string;
  /** Throws when no run should be created for an input, and otherwise gives the input to store. */
  check(input: Input): Promise<Input>;
  /** `resources` are absent for a run that commits nothing. */
  run(ctx: WorkflowContext, input: Input, resources: RunResources): Promise<Output>;
  /** Why a run that came to its end has failed, if it has. */
  failure(output: Output): string | undefined;
  /** The journal's scopes that are stale, as when the plan has changed. A resume runs them again. */
  outdated?(run: Run<Input, Output>, resources: RunResources): Promise<string[]>;
  /** Called whenever a run stops before its end, and can be resumed. */
  stopped?(run: Run<Input, Output>): Promise<void>;
}

/** A workflow whose agents work in worktrees, and whose commits land on a branch that one run at a time may have. */
export abstract class DeliveryWorkflow<Input extends object, Output> extends Workflow<Input, Output> {
  /** The project's directory, the only place where its runs can be resumed. Absent when runs commit nothing. */
  readonly dir: string | undefined;
  /** @internal */
  override readonly canBeChild = false;
  readonly #options: DeliveryOptions;
  readonly #preset: Preset<Input, Output>;
  readonly #resourcesByRun: Map<string, RunResources>;

  /** @internal */
  protected constructor(
    options: Omit<DeliveryOptions, 'llm'> & Partial<Pick<DeliveryOptions, 'llm'>>,
    preset: Preset<Input, Output>,
  ) {
    const { store, budget, memory, escalation, notify, logger } = options;
    const resourcesByRun = new Map<string, RunResources>();
    const run = (ctx: WorkflowContext, input: Input) =>
      preset.run(ctx, input, resourcesByRun.get(ctx.runId) as RunResources);
    super({ name: preset.name, store, budget, memory, escalation, notify, logger, run, failure: preset.failure });
    this.dir = options.llm && resolve(options.dir);
    this.#options = options as DeliveryOptions;
    this.#preset = preset;
    this.#resourcesByRun = resourcesByRun;
  }

  /**
   * Refuses bad input, an unreadable plan and a branch that has a run in progress, before creating a run. An earlier
   * run on the branch is abandoned if it has failed, or if it only waits for people and had a different input.
   */
  override async create(given: Input, options: CreateOptions = {}): Promise<Run<Input, Output>> {
    const { dir, store } = this;
    const { id = randomUUID() } = options;
    const existing = await this.get(id);
    if (existing) return existing;
    if (!dir) return super.create(await this.#preset.check(given), options);
    const repository = await repositoryOf(dir);
    const input = await this.#preset.check(given);
    const branch = branchOfRun({ workflow: this.name, input });
    await Promise.all([
      expectBranchName(dir, branch),
      expectMerges(dir),
      expectSandbox(this.#options.checkout?.sandbox),
    ]);

    return holdingBranch(store, repository, branch, async () => {
      const record = await BranchRecord.open(store, repository, branch);
      const last = await this.#lastIn(record);
      if (last && waitsForPeople(last) && fingerprint(last.input) !== fingerprint(input))
        await this.executor.logging(last.id, async () => giveUp(repository, record, await super.cancel(last.id)));
      else if (last && !hasEnded(last.status))
        throw new CountersignError(
          'busy',
          `The run "${last.id}" has not finished on ${branch}. Resume it, or cancel it.`,
        );
      await record.set('head', '', { ...record.get('head'), lastRun: id });
      return super.create(input, { ...options, id, affinity: await checkoutId(dir) });
    });
  }

  /** Throws `busy` while another process is working on the run's branch. */
  override resume(id: string, options: ResumeOptions = {}): Promise<Run<Input, Output>> {
    return this.executor.logging(id, () => this.#resume(id, options));
  }

  async #resume(id: string, options: ResumeOptions): Promise<Run<Input, Output>> {
    const { dir, store } = this;
    const stored = await this.get(id);
    if (!dir || !stored || stored.output !== undefined || stored.status === 'cancelled')
      return super.resume(id, options);
    const here = await checkoutId(dir);
    if ((stored.affinity ?? here) !== here)
      throw new CountersignError(
        'busy',
        `The run "${id}" belongs to another checkout than ${dir}, and can be resumed only there.`,
      );
    const repository = await repositoryOf(dir);
    const branch = branchOfRun(stored);

    return holdingBranch(store, repository, branch, async (lost) => {
      const record = await BranchRecord.open(store, repository, branch);
      const last = await this.#lastIn(record);
      if (last && last.id !== id) throw invalid(`The run "${last.id}" has taken over ${branch} from the run "${id}".`);
      const input = await upgradeDelivery(store, repository, stored);
      if (!input) return stored;
      const resources = new RunResources(repository, this.#options, input as DeliveryInput, record);
      const redo = await this.#preset.outdated?.(stored, resources);
      this.#resourcesByRun.set(id, resources);
      const signal = AbortSignal.any([lost, ...(options.signal ? [options.signal] : [])]);
      const run = await super.resume(id, { ...options, signal, redo }).finally(() => {
        this.#resourcesByRun.delete(id);
        return resources.worktrees.release();
      });
      await record.set('usage', id, run.usage);
      if (run.status === 'cancelled') await giveUp(repository, record, run);
      else if (run.output === undefined && !lost.aborted) await this.#preset.stopped?.(run);
      return run;
    });
  }

  /** Cancels a run. Landed work stays, and a warning names the ref of any work that has not landed. */
  override async cancel(id: string): Promise<Run<Input, Output>> {
    const run = await super.cancel(id);
    const { dir } = this;
    if (dir && run.workflow === this.name)
      await this.executor.logging(id, () => clearAfterCancel(this.store, dir, run));
    return run;
  }

  async #lastIn(record: BranchRecord): Promise<Run | undefined> {
    const id = record.get('head')?.lastRun;
    return id ? this.runs.get(id) : undefined;
  }
}

export const waitsForPeople = ({ status, waiting }: Run) =>
  status === 'suspended' && waiting.every(({ reason }) => reason === 'approval');

/** Cleans up after a cancelled run. If a process still holds the branch, that process cleans up as it stops. */
export async function clearAfterCancel(store: Store, dir: string, run: Run): Promise<void> {
  if (run.status !== 'cancelled') return;
  const repository = await repositoryOf(dir);
  const branch = branchOfRun(run);
  const clear = async () => giveUp(repository, await BranchRecord.open(store, repository, branch), run);
  await holdingBranch(store, repository, branch, clear).catch((error) => {
    if (!hasCode(error, 'busy')) throw error;
  });
}

async function giveUp(repository: Repository, record: BranchRecord, run: Run): Promise<void> {
  const branch = branchOfRun(run);
  await upgradeDelivery(record.store, repository, run);
  await takeAnswers(record, run.id);
  const shelved = await listRefs(repository.root, shelvesOf(branch, run.id));
  for (const ref of shelved)
    warn('work-saved', `Unfinished work of the run "${run.id}" is in ${ref}`, { runId: run.id });
  await recoverEdits(repository);
  await freeDrafts(repository.root, branch);
}
