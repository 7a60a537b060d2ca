import { resolve } from 'node:path';
import { invalid } from '../../core/errors.js';
import { expectKeys } from '../../core/options.js';
import { expectMovable, tipOf } from '../../git/branch.js';
import { expectIdentity } from '../../git/commit.js';
import type { ResumeOptions } from '../../workflow/options.js';
import type { Run } from '../../workflow/run.js';
import { DeliveryWorkflow } from '../delivery-workflow.js';
import { checkDeliveryOptions, DELIVERY_OPTIONS } from '../options.js';
import { interimResult } from '../progress.js';
import { failureOf, type PlanResult } from '../result.js';
import { baseOf } from '../update.js';
import { checkPlanInput, type PlanDeliveryOptions, type PlanInput } from './options.js';
import { readBacklog } from './read-backlog.js';
import { outdatedIn } from './replan.js';
import { runPlan } from './run-plan.js';

/** A workflow that takes a plan's items, several at once, to verified commits on a branch of their own. */
export class PlanDelivery extends DeliveryWorkflow<PlanInput, PlanResult> {
  constructor(given: PlanDeliveryOptions) {
    expectKeys('PlanDelivery', given, DELIVERY_OPTIONS);
    checkDeliveryOptions(given);
    const options = { ...given, tooling: { ...given.tooling, prove: given.tooling?.prove ?? !given.tooling?.runner } };
    const dir = resolve(options.dir);
    super(options, {
      name: 'deliver',
      async check(input) {
        checkPlanInput(options, input);
        const { plan, branch, passedOver } = await readBacklog(dir, input, options.source);
        if ((input.path ?? input.task ?? input.issue) === undefined && !(await tipOf(dir, branch)))
          throw invalid(`There is no branch ${branch}.`);
        if (input.base) await baseOf(dir, input.base);
        if (input.update || passedOver.length < plan.items.length) await expectMovable(dir, branch);
        await expectIdentity(dir);
        return { ...input, branch };
      },
      run: (ctx, input, resources) => runPlan(ctx, input, resources, options.source),
      outdated: ({ id, input }, resources) => outdatedIn(id, input, resources, options.source),
      failure: failureOf,
    });
  }

  /** A run that stops to wait for a person resolves with the result so far as its `output`, in which that item is `blocked`. */
  override async resume(id: string, options?: ResumeOptions): Promise<Run<PlanInput, PlanResult>> {
    const run = await super.resume(id, options);
    if (run.status !== 'suspended' || run.waiting.some(({ reason }) => reason !== 'approval')) return run;
    const output = interimResult(await this.runs.events(id));
    return output ? { ...run, output } : run;
  }
}
