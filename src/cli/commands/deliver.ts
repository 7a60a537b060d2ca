import { resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import { checkPlanInput, type PlanInput, phasesOf } from '../../delivery/plan/options.js';
import { readBacklog } from '../../delivery/plan/run-plan.js';
import { action } from '../action.js';
import { deliveryInput, type ItemFlags, withAgentFlags, withItemFlags, withPhaseFlags } from '../delivery-flags.js';
import { driveDelivery } from '../delivery-runs.js';
import { showPlan } from '../show-plan.js';
import { withToolFlags } from '../tool-flags.js';

export function addDeliverCommand(program: Command): void {
  const command = program
    .command('deliver')
    .description("deliver a plan's items as verified commits on a branch, and leave the checkout alone")
    .argument('[path]', 'a spec-kit feature, a Kiro spec, an OpenSpec change, a BMad epic or a markdown checklist')
    .option('--task <text>', 'one piece of work, in place of a plan')
    .option('--branch <name>', "the branch to land on (default: countersign/ and the plan's name)")
    .option('--dry-run', 'show the items, and change nothing')
    .option('--start-from <item>', 'count the items before this one as done')
    .option('--full', 'add a design, tests that are written first, and two more reviews')
    .option('--prove', "try mutants of each item's code, which its tests must notice (the default)")
    .option('--no-prove', 'try no mutants');
  withPhaseFlags(withAgentFlags(withItemFlags(withToolFlags(command))), ['static-analysis', 'uat']).action(
    action<ItemFlags & PlanInput, [string | undefined]>(async (project, options, path) => {
      const { task, startFrom, full, branch } = options;
      if ((path === undefined) === (task === undefined))
        throw invalid(
          path ? 'Give a plan or --task, and not both.' : 'Name a plan, such as TODO.md, or give --task TEXT.',
        );
      const given = { ...deliveryInput(options), path, task, startFrom, full, branch };
      checkPlanInput(project.config, given);
      const backlog = await readBacklog(resolve(), given, project.config.source);
      const phases = [...phasesOf(project.config, given), 'hidden-tests', 'traceability'];
      if (options.dryRun)
        return showPlan(options, backlog, { onto: `the branch ${backlog.branch}`, phases, skip: given.skip });
      return driveDelivery(project, options, {
        workflow: 'deliver',
        input: { ...given, branch: backlog.branch },
        plan: backlog.plan,
      });
    }),
  );
}
