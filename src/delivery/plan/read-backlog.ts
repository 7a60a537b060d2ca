import { hash } from '../../core/hash.js';
import { githubIssue } from '../../github/issue.js';
import { reviewComments } from '../../github/review-comments.js';
import type { PlanSource } from '../../plan/plan.js';
import { type CheckedPlan, FORMATS, readPlan } from '../../plan/read-plan.js';
import { singleTask } from '../../plan/task.js';
import { type Backlog, backlogOf } from '../backlog.js';
import { branchFor } from '../branch-names.js';
import type { BranchRecord } from '../record/branch-record.js';
import type { PlanInput } from './options.js';

/** For a run that only checks or updates a branch. */
const noPlan: PlanSource = { load: (_dir, name) => ({ name, items: [] }), tick() {} };

/** The source of an input's plan, and the path to load from it. No source means the project's files. */
function sourceFor({ path, task, issue, comments, branch = '' }: PlanInput, own: PlanSource | undefined) {
  if (path !== undefined) return { source: own, path };
  if (task !== undefined) return { source: singleTask, path: task };
  if (issue !== undefined) return { source: githubIssue, path: String(issue) };
  return { source: comments ? reviewComments : noPlan, path: branch };
}

export function readInputPlan(dir: string, input: PlanInput, own: PlanSource | undefined): Promise<CheckedPlan> {
  const { source, path } = sourceFor(input, own);
  return readPlan(dir, path, source);
}

/** The source whose `tick` marks the plan's items as done. */
export function tickerOf({ format }: CheckedPlan, input: PlanInput, own: PlanSource | undefined): PlanSource {
  return FORMATS.find(({ name }) => name === format) ?? sourceFor(input, own).source ?? noPlan;
}

/** A plan's backlog on the input's branch. It reads the user's checkout and writes nothing. */
export function backlogFor(
  dir: string,
  plan: CheckedPlan,
  { task, startFrom, branch }: PlanInput,
  record?: BranchRecord,
): Promise<Backlog> {
  // Two tasks may begin with the same words, so a task's branch name ends in a hash.
  const digest = task && hash(task.trim());
  return backlogOf(dir, plan, {
    branch: branch ?? branchFor(plan.name, digest && `-${digest.slice(0, 4)}`),
    mark: digest ? `task ${digest.slice(0, 10)}` : plan.name,
    startFrom,
    skipsMerged: true,
    record,
  });
}

export async function readBacklog(dir: string, input: PlanInput, own: PlanSource | undefined): Promise<Backlog> {
  return backlogFor(dir, await readInputPlan(dir, input, own), input);
}
