import { resolve } from 'node:path';
import type { Command } from 'commander';
import { branchOfRun } from '../../delivery/branch-names.js';
import { checkEpicInput, type EpicInput, readEpic } from '../../delivery/epic/options.js';
import { STORY_PHASES } from '../../delivery/phases/index.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import { action } from '../action.js';
import { deliveryInput, type ItemFlags, withAgentFlags, withItemFlags, withPhaseFlags } from '../delivery-flags.js';
import { driveDelivery } from '../delivery-runs.js';
import { showPlan } from '../show-plan.js';
import { withToolFlags } from '../tool-flags.js';

export function addEpicCommand(program: Command): void {
  const command = program
    .command('epic')
    .description("deliver an epic's stories as verified commits on the current branch")
    .argument('<epic>', "the epic's id, such as 1")
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--start-from <story>', 'leave out the stories before this one')
    .option('--skip-done', 'leave out the stories that are done')
    .option('--prove', "try mutants of each story's code, which its tests must notice")
    .option('--branch <name>', 'leave the commits on this branch, and the current one alone')
    .option('--no-commit', 'put the work in the checkout at the end, uncommitted');
  withPhaseFlags(withAgentFlags(withItemFlags(withToolFlags(command)))).action(
    action<ItemFlags & Omit<EpicInput, 'epic'>, [string]>(async (project, options, epic) => {
      const { startFrom, skipDone, branch, commit } = options;
      const input: EpicInput = { ...deliveryInput(options), epic, startFrom, skipDone, branch, commit };
      checkEpicInput(project.config, input);
      if (!options.dryRun) return driveDelivery(project, options, { workflow: 'epic', input });
      const { backlog } = await readEpic(
        resolve(),
        resolve(),
        projectFiles,
        input,
        branchOfRun({ workflow: 'epic', input }),
      );
      const phases = [...(project.config.phases ?? STORY_PHASES), 'traceability', 'uat'];
      return showPlan(options, backlog, {
        onto: branch ? `the branch ${branch}` : 'the current branch',
        phases,
        skip: input.skip,
      });
    }),
  );
}
