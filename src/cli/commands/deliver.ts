import { resolve } from 'node:path';
import type { Command } from 'commander';
import { invalid } from '../../core/errors.js';
import { waitsForPeople } from '../../delivery/delivery-workflow.js';
import { checkPlanInput, type PlanInput, phasesOf } from '../../delivery/plan/options.js';
import { readBacklog } from '../../delivery/plan/read-backlog.js';
import { expectPublishable } from '../../github/publish.js';
import { action } from '../action.js';
import { wholeNumber } from '../arguments.js';
import {
  deliveryInput,
  type ItemFlags,
  namesAgent,
  withAgentFlags,
  withItemFlags,
  withPhaseFlags,
} from '../delivery-flags.js';
import { driveDelivery, lastRunFor } from '../delivery-runs.js';
import { setupOf } from '../delivery-workflows.js';
import type { Project } from '../project.js';
import { showPlan } from '../show-plan.js';
import { withToolFlags } from '../tool-flags.js';

export function addDeliverCommand(program: Command): void {
  const command = program
    .command('deliver')
    .description('turn a plan or a task into verified commits on a new branch')
    .argument('[path]', 'a spec-kit feature, a Kiro spec, an OpenSpec change, a BMad epic or a markdown checklist')
    .option('--task <text>', 'one piece of work, in place of a plan')
    .option('--issue <number>', 'a GitHub issue, in place of a plan', wholeNumber)
    .option('--comments', "the unresolved review comments of --branch's pull request, in place of a plan")
    .option('--branch <name>', "the branch to land on (default: countersign/ and the plan's name)")
    .option('--assume', 'ask no questions first, and record an assumption for each')
    .option('--update', 'then merge the base into the branch, have conflicts fixed, and check it again')
    .option('--base <revision>', 'what the branch is meant for, such as origin/main (default: HEAD)')
    .option('--pr', 'then push the branch, and open or update its pull request through gh')
    .option('--dry-run', 'show the items, and change nothing')
    .option('--start-from <item>', 'count the items before this one as done')
    .option('--full', 'add a design, tests that are written first, and two more reviews')
    .option('--prove', "try mutants of each item's code, which its tests must notice (the default)")
    .option('--no-prove', 'try no mutants');
  withPhaseFlags(withAgentFlags(withItemFlags(withToolFlags(command))), ['static-analysis', 'uat']).action(
    action<ItemFlags & PlanInput, [string | undefined]>(async (project, options, path) => {
      const { task, issue, comments, update, base, assume, startFrom, full, branch, pr } = options;
      const plans = [path, task, issue, comments].filter((each) => each !== undefined);
      if (plans.length > 1) throw invalid('Give one of a plan, --task, --issue and --comments.');
      if (plans.length === 0 && !update && !pr) throw invalid('Name a plan, such as TODO.md, or give --task TEXT.');
      const isFollowUp = plans.length === 0 || comments;
      if (isFollowUp && !branch) throw invalid('Name the delivered branch with --branch.');
      const given = {
        ...deliveryInput(options),
        path,
        task,
        issue,
        comments,
        update,
        base,
        assume,
        startFrom,
        full,
        branch,
      };
      checkPlanInput(project.config, given);
      const backlog = await readBacklog(resolve(), given, project.config.source);
      if (options.dryRun) {
        const own = phasesOf(project.config, given).map(({ name }) => name);
        const phases = [
          ...own.toSpliced(own.indexOf('static-analysis') + 1 || own.length, 0, 'hidden-tests'),
          'traceability',
        ];
        return showPlan(options, backlog, { onto: `the branch ${backlog.branch}`, phases, skip: given.skip });
      }
      if (pr) await expectPublishable(resolve(), backlog.branch);
      const job = { workflow: 'deliver', input: { ...given, branch: backlog.branch } };
      return driveDelivery(project, isFollowUp ? await withLastRunFlags(project, options, job.input) : options, job);
    }),
  );
}

/** A follow-up run inherits the agents and tool flags of the branch's last run, unless its own flags override them. */
async function withLastRunFlags(project: Project, options: ItemFlags, input: PlanInput): Promise<ItemFlags> {
  const last =
    (await lastRunFor(project, { workflow: 'deliver', input })) ??
    (await lastRunFor(project, { workflow: 'epic', input }));
  const { agent, agentCommand, agentAcp, models = {}, tools } = (last && setupOf(last)) ?? {};
  const { '*': model, ...byPhase } = models;
  const agents = {
    agent,
    agentCommand,
    agentAcp,
    model,
    phaseModel: Object.entries(byPhase).map((pair) => pair.join('=')),
  };
  // Resume a run that waits for people, so that publishing what it has landed does not cancel it.
  const resume = last?.workflow === 'deliver' && waitsForPeople(last) && !options.restart;
  const isOther = (flag: 'update' | 'comments') => input[flag] && !(last?.input as PlanInput | undefined)?.[flag];
  if (resume && (isOther('update') || isOther('comments')))
    throw invalid(
      `A run on ${input.branch} waits for an answer, which \`countersign approvals\` lists. Answer it first, or add --restart to give that run up.`,
    );
  return { resume, ...tools, ...(!namesAgent(options) && agents), ...options } as ItemFlags;
}
