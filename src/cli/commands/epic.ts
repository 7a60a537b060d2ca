import { resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import { STORY_PHASES } from '../../delivery/phases/index.js';
import { type EpicInput, leftOut } from '../../delivery/run-epic.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import { action } from '../action.js';
import { driveCheckout, skippedPhases, withAgentFlags, withPhaseFlags } from '../checkout-runs.js';
import { EXIT } from '../exit.js';
import { columns, print } from '../output.js';
import { drivePlan, type PlanFlags, withBranchFlags } from '../plan-runs.js';
import type { Project } from '../project.js';

type EpicOptions = PlanFlags & Omit<EpicInput, 'epic'> & Record<string, unknown>;

export function addEpicCommand(program: Command): void {
  const command = program
    .command('epic')
    .description("deliver an epic's stories as verified commits")
    .argument('<epic>', "the epic's id, such as 1")
    .option('--dry-run', 'show the plan, and change nothing')
    .option('--start-from <story>', 'leave out the stories before this one')
    .option('--skip-done', 'leave out the stories that are done')
    .option('--prove', "try wrong versions of each story's code, which its tests must notice")
    .option('--no-commit', 'leave the work uncommitted');
  withPhaseFlags(withAgentFlags(withBranchFlags(command))).action(
    action<EpicOptions, [string]>(async (project, options, epic) => {
      const { startFrom, skipDone, commit, byTask, prove, legacyOutput } = options;
      const input: EpicInput = {
        epic,
        startFrom,
        skipDone,
        commit,
        byTask,
        prove,
        legacyOutput,
        skip: skippedPhases(options),
      };
      if (options.branch !== undefined || options.parallel !== undefined) {
        if (!commit) throw invalid('--no-commit cannot go with --branch or --parallel, whose work is only in commits.');
        return drivePlan(project, options, {
          epic,
          startFrom,
          byTask,
          prove: prove ?? Boolean(project.config.tooling?.prove),
          legacyOutput,
          skip: input.skip,
          full: true,
        });
      }
      if (options.serialTests || options.notes || options.restart)
        throw invalid('--serial-tests, --notes and --restart need --branch or --parallel.');
      if (options.dryRun) return showPlan(project, input, options);
      return driveCheckout(project, options, { name: 'epic', input, isSame: (other) => other.epic === epic });
    }),
  );
}

async function showPlan({ config }: Project, input: EpicInput, options: EpicOptions): Promise<number> {
  const epic = await projectFiles.load(resolve(), input.epic);
  const reasons = leftOut(epic, input);
  const stories = epic.stories.map(({ content, ...story }, index) => {
    const entry = { backlog: 'draft, then deliver', review: 'review', done: 'review' }[story.status] ?? 'deliver';
    const obstacle = story.obstacle ?? (!content.trim() && 'no story file');
    return { ...story, action: reasons[index] ? 'skip' : obstacle ? `blocked: ${obstacle}` : entry };
  });
  const phases = [...(config.phases ?? STORY_PHASES).map(({ name }) => name), 'traceability', 'uat'].map((name) =>
    input.skip?.includes(name) ? `${name} (skipped)` : name,
  );
  print(options, { epic: epic.id, name: epic.name, stories, phases, unplaced: epic.unplaced }, () =>
    [
      `Epic ${epic.id}: ${epic.name}`,
      columns(
        ['STORY', 'STATUS', 'ACTION', 'NEEDS', 'FILE'],
        stories.map(({ id, status, action, needs, file }) => [id, status, action, needs.join(' '), file]),
      ),
      `Phases: ${phases.join(', ')}`,
      ...epic.unplaced.map((problem) => `Not placed: ${problem}`),
    ].join('\n'),
  );
  return EXIT.passed;
}
