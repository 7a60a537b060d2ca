import { resolve } from 'node:path';
import { expectCount, expectKeys, expectName } from '../../core/options.js';
import { expectIdentity } from '../../git/commit.js';
import { checkCheckoutOptions } from '../../git/options.js';
import { epicOfUat, loadUat, parseUat } from '../../uat/load.js';
import { checkUatOptions, type UatOptions } from '../../uat/options.js';
import { branchOfRun } from '../branch-names.js';
import { DeliveryWorkflow } from '../delivery-workflow.js';
import { onBranch } from '../on-branch.js';
import type { DeliveryOptions } from '../options.js';
import type { AcceptanceResult } from './result.js';
import { runAcceptance } from './run-acceptance.js';

/** How an {@link EpicAcceptance} is set up. */
export interface EpicAcceptanceOptions extends Omit<DeliveryOptions, 'llm' | 'phases' | 'maxAttempts'> {
  /**
   * The client that fixes failures, in the phase `uat-fix`. Without one, the scenarios are only checked, and nothing is
   * committed.
   */
  llm?: DeliveryOptions['llm'];
  uat?: UatOptions;
}

/** Which acceptance tests to run. */
export interface AcceptanceInput {
  /** An epic's id, or the path of a UAT document. */
  epicOrFile: string;
  /** How many fixes to attempt. Default: 2. */
  maxFixAttempts?: number;
}

/**
 * A workflow that runs an epic's acceptance tests, has what fails fixed, and commits each fix that the tools pass. A
 * fix is committed as `fix(epic-N): UAT fix #K`, with its evidence under `uat-fixes/`. A blocked scenario uses no
 * attempt.
 */
export class EpicAcceptance extends DeliveryWorkflow<AcceptanceInput, AcceptanceResult> {
  constructor(options: EpicAcceptanceOptions) {
    expectKeys('EpicAcceptance', options, 'dir store llm uat tooling checkout budget memory escalation notify logger');
    const { store, llm, uat = {} } = options;
    expectName('dir', options.dir);
    checkUatOptions('uat', uat);
    checkCheckoutOptions(options.checkout);
    const dir = resolve(options.dir);
    super(options, {
      name: 'uat',
      async check(input) {
        expectKeys('A run of acceptance tests', input, 'epicOrFile maxFixAttempts', { maxRetries: 'maxFixAttempts' });
        expectCount('maxFixAttempts', input.maxFixAttempts, 0);
        const document = await loadUat(input.epicOrFile, { dir });
        await parseUat(document.content, document);
        if (llm) await expectIdentity(dir);
        return input;
      },
      async run(ctx, input, resources) {
        const document = await ctx.step('load', () => loadUat(input.epicOrFile, { dir }));
        const job = { dir, store, document, epic: epicOfUat(document.name), uat, maxFixAttempts: input.maxFixAttempts };
        if (!llm) return runAcceptance(ctx, job);
        const name = branchOfRun({ workflow: 'uat', input });
        const [result, { warning }] = await onBranch(ctx, resources, { name, destination: 'current' }, (delivery) =>
          runAcceptance(ctx, job, delivery),
        );
        return { ...result, warnings: result.warnings?.concat(warning ?? []) };
      },
      failure: ({ verdict }) =>
        verdict.status === 'failed' ? `The acceptance tests failed: ${verdict.summary}` : undefined,
    });
  }
}
