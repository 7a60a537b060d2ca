import { resolve } from 'node:path';
import { expectKeys } from '../../core/options.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import { checkUatOptions } from '../../uat/options.js';
import type { Run } from '../../workflow/run.js';
import { CheckoutWorkflow } from '../checkout-workflow.js';
import { checkDeliveryOptions, checkEpicInput, DELIVERY_OPTIONS } from '../setup.js';
import { type ChainInput, type EpicChainOptions, fixAttemptsOf } from './options.js';
import { planChain } from './plan.js';
import { writeReport } from './report.js';
import type { ChainResult } from './result.js';
import { runChain } from './run-chain.js';

/** A workflow that delivers epics in the order of their dependencies, each with its acceptance tests and a handoff. */
export class EpicChain extends CheckoutWorkflow<ChainInput, ChainResult> {
  readonly #options: EpicChainOptions;

  constructor(options: EpicChainOptions) {
    expectKeys('EpicChain', options, `${DELIVERY_OPTIONS} uat`);
    checkUatOptions('uat', options.uat ?? {});
    const { store, budget, memory, escalation, notify } = checkDeliveryOptions(options);
    super(resolve(options.dir), {
      name: 'chain',
      store,
      budget,
      memory,
      escalation,
      notify,
      run: (ctx, input) => runChain(ctx, input, options),
    });
    this.#options = options;
  }

  /** @internal */
  protected async check(input: ChainInput): Promise<void> {
    expectKeys(
      'A chain',
      input,
      'epics startFrom skipDone uat uatBlocking maxFixAttempts handoff report skip byTask legacyOutput',
      { uatRetries: 'maxFixAttempts' },
    );
    fixAttemptsOf(input);
    const { epics } = await planChain(resolve(this.#options.dir), this.#options.source ?? projectFiles, input);
    for (const { id } of epics.slice(0, 1)) await checkEpicInput(this.#options, { epic: id, skip: input.skip });
  }

  /** @internal */
  protected override async stopped({ id, input, status, error, waiting }: Run<ChainInput, ChainResult>): Promise<void> {
    if (input.report === false) return;
    const stop = error ? [error.message] : waiting.map(({ message }) => message);
    await writeReport({
      dir: resolve(this.#options.dir),
      store: this.store,
      runId: id,
      status: status === 'failed' ? 'stopped by an error' : 'waiting',
      stop,
    });
  }
}
