import { resolve } from 'node:path';
import { Checkout } from '../../checkout/checkout.js';
import { checkCheckoutOptions } from '../../checkout/options.js';
import { expectCount, expectKeys, expectName } from '../../core/options.js';
import { epicOfUat, loadUat, parseUat } from '../../uat/load.js';
import { checkUatOptions, type UatOptions } from '../../uat/options.js';
import { CheckoutWorkflow } from '../checkout-workflow.js';
import { clientFor, type EpicDeliveryOptions } from '../setup.js';
import type { AcceptanceResult } from './result.js';
import { DEFAULT_FIX_ATTEMPTS, runAcceptance } from './run-acceptance.js';

/** How an {@link EpicAcceptance} is set up. */
export interface EpicAcceptanceOptions
  extends Pick<
    EpicDeliveryOptions,
    'dir' | 'store' | 'tooling' | 'checkout' | 'budget' | 'memory' | 'escalation' | 'notify'
  > {
  /** The fixer, whose phase is `uat-fix`. Without one, the scenarios are only checked, and nothing is committed. */
  llm?: EpicDeliveryOptions['llm'];
  uat?: UatOptions;
}

/** Which acceptance tests to run. */
export interface AcceptanceInput {
  /** An epic's id, or the path of a UAT document. */
  epicOrFile: string;
  /** How many fixes to attempt. Default: 2. */
  maxFixAttempts?: number;
}

const fixAttemptsOf = (input: AcceptanceInput) => input.maxFixAttempts ?? DEFAULT_FIX_ATTEMPTS;

/** A workflow that runs an epic's acceptance tests, has what fails fixed, and commits each fix that the tools pass. */
export class EpicAcceptance extends CheckoutWorkflow<AcceptanceInput, AcceptanceResult> {
  readonly #dir: string;

  constructor(options: EpicAcceptanceOptions) {
    expectKeys('EpicAcceptance', options, 'dir store llm uat tooling checkout budget memory escalation notify');
    const { store, budget, memory, escalation, notify, llm, uat = {}, tooling = {} } = options;
    expectName('dir', options.dir);
    checkUatOptions('uat', uat);
    checkCheckoutOptions(options.checkout);
    const dir = resolve(options.dir);
    super(llm && dir, {
      name: 'uat',
      store,
      budget,
      memory,
      escalation,
      notify,
      async run(ctx, input) {
        const document = await ctx.step('load', () => loadUat(input.epicOrFile, { dir }));
        const fixer = llm && {
          checkout: await Checkout.open(dir, options.checkout),
          llmFor: (phase: string) => clientFor(llm, phase),
        };
        return runAcceptance(ctx, {
          dir,
          store,
          document,
          epic: epicOfUat(document.name),
          uat,
          tooling,
          fixer,
          maxFixAttempts: fixAttemptsOf(input),
        });
      },
    });
    this.#dir = dir;
  }

  /** @internal */
  protected async check(input: AcceptanceInput): Promise<void> {
    expectKeys('A run of acceptance tests', input, 'epicOrFile maxFixAttempts', { maxRetries: 'maxFixAttempts' });
    expectCount('maxFixAttempts', input.maxFixAttempts, 0);
    const document = await loadUat(input?.epicOrFile, { dir: this.#dir });
    await parseUat(document.content, document);
  }
}
