import { expectCount, expectName, expectOption } from '../../core/options.js';
import type { PlanSource } from '../../plan/plan.js';
import { checkDeliveryInput, type DeliveryInput, type DeliveryOptions } from '../options.js';
import type { Phase } from '../phase.js';
import { STORY_PHASES } from '../phases/index.js';

/** How a {@link PlanDelivery} is set up. */
export interface PlanDeliveryOptions extends DeliveryOptions {
  /** Where plans come from. Default: the project's files, in any format that we know. */
  source?: PlanSource;
}

/** What to deliver, and how. Give one of `path`, `task`, `issue` and `comments`, or else only a `branch` to check or update. */
export interface PlanInput extends DeliveryInput {
  /** The plan: a file or a folder in the project, or whatever your own source takes. */
  path?: string;
  /** One piece of work, in place of a plan. */
  task?: string;
  /**
   * The number of a GitHub issue, which is read through `gh`. Once all its items have landed, the pull request closes
   * it.
   */
  issue?: number;
  /**
   * Takes the unresolved review comments of the branch's pull request as the items. A thread that has been delivered is
   * delivered again only when someone with write access adds to it.
   */
  comments?: boolean;
  /**
   * Merges `base` into the branch after the last item, has any conflicts fixed, and checks the result. Nothing is
   * fetched, no commit is rewritten, and a clean merge costs no call.
   */
  update?: boolean;
  /** The revision that the branch is meant for. Default: HEAD. */
  base?: string;
  /** Continues on the agent's assumptions about what the plan leaves open, instead of asking a person first. */
  assume?: boolean;
  /** The branch that items land on, created from HEAD if it is missing. Default: `countersign/` and the plan's name. */
  branch?: string;
  /** Adds a design, tests that are written first, and two more reviews. */
  full?: boolean;
  /** The id of the first item to take. Those before it count as done. */
  startFrom?: string;
}

/**
 * A plan's default phases. With hidden tests, an item that passes first time costs three calls, and a fourth to trace
 * any criteria that the hidden tests leave unproved.
 */
const SHORT = ['preflight', 'story', 'implement', 'static-analysis', 'review'];

export function phasesOf({ phases }: Pick<PlanDeliveryOptions, 'phases'>, { full }: PlanInput): readonly Phase[] {
  return phases ?? STORY_PHASES.filter(({ name }) => full || SHORT.includes(name));
}

export function checkPlanInput(options: Pick<PlanDeliveryOptions, 'phases'>, input: PlanInput): void {
  const own = 'path task issue comments update base assume branch full startFrom';
  checkDeliveryInput("A plan's input", input, own, phasesOf(options, { full: true }));
  const { path, task, issue, comments, branch } = input;
  const given = [path, task, issue, comments || undefined].filter((each) => each !== undefined);
  const expected = 'an object with one of `path`, `task`, `issue` and `comments`';
  expectOption(given.length === 1 || (given.length === 0 && branch !== undefined), 'input', expected, input);
  expectOption(!comments || branch !== undefined, 'branch', 'given with `comments`', branch);
  expectCount('issue', issue);
  for (const key of ['path', 'task', 'base', 'branch', 'startFrom'] as const)
    if (input[key] !== undefined) expectName(key, input[key]);
}
