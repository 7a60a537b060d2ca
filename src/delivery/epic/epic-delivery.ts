import { expectKeys } from '../../core/options.js';
import { expectMovable } from '../../git/branch.js';
import { expectIdentity } from '../../git/commit.js';
import { branchOfRun } from '../branch-names.js';
import { DeliveryWorkflow } from '../delivery-workflow.js';
import { onBranch } from '../on-branch.js';
import { checkDeliveryOptions, DELIVERY_OPTIONS } from '../options.js';
import { failureOf } from '../result.js';
import { checkEpicInput, type EpicDeliveryOptions, type EpicInput, expectDeliverable } from './options.js';
import { type EpicResult, runEpic } from './run-epic.js';

/**
 * A workflow that takes an epic's stories to verified commits on the current branch, and keeps the epic's records. A
 * story is committed as `feat(epic-N): complete STORY`, or as `chore(epic-N): verify STORY` if it was done and is only
 * checked again.
 */
export class EpicDelivery extends DeliveryWorkflow<EpicInput, EpicResult> {
  constructor(options: EpicDeliveryOptions) {
    expectKeys('EpicDelivery', options, DELIVERY_OPTIONS);
    checkDeliveryOptions(options);
    const branchOf = (input: EpicInput) => branchOfRun({ workflow: 'epic', input });
    super(options, {
      name: 'epic',
      async check(input) {
        checkEpicInput(options, input);
        await expectDeliverable(options, input, branchOf(input));
        await expectMovable(options.dir, branchOf(input));
        if (input.commit !== false) await expectIdentity(options.dir);
        return input;
      },
      async run(ctx, input, resources) {
        const destination = input.branch ? 'branch' : input.commit === false ? 'files' : 'current';
        const [result, { branch, warning }] = await onBranch(
          ctx,
          resources,
          { name: branchOf(input), destination },
          (delivery) => runEpic(ctx, delivery, input, options.source),
        );
        return { ...result, branch, warnings: result.warnings.concat(warning ?? []) };
      },
      failure: (result) => result.issues[0] ?? failureOf(result),
    });
  }
}
