import { expectName, expectOption } from '../../core/options.js';
import type { PlanSource } from '../../plan/plan.js';
import { checkDeliveryInput, type DeliveryInput, type DeliveryOptions } from '../options.js';
import type { Phase } from '../phase.js';
import { STORY_PHASES } from '../phases/index.js';

/** How a {@link PlanDelivery} is set up. */
export interface PlanDeliveryOptions extends DeliveryOptions {
  /** Where plans come from. Default: the project's files, in any format that we know. */
  source?: PlanSource;
}

/** What to deliver, and how. Give `path` or `task`. */
export interface PlanInput extends DeliveryInput {
  /** The plan: a file or a folder in the project, or whatever your own source takes. */
  path?: string;
  /** One piece of work, in place of a plan. */
  task?: string;
  /** Where the items land. One that does not exist starts from HEAD. Default: `countersign/` and the plan's name. */
  branch?: string;
  /** Adds a design, tests that are written first, and two more reviews. */
  full?: boolean;
  /** The id of the first item to take. Those before it count as done. */
  startFrom?: string;
}

/** With hidden tests, that is three calls for a clean item, and a fourth to trace any criteria that those leave unproved. */
const SHORT = ['preflight', 'story', 'implement', 'static-analysis', 'review'];

export function phasesOf({ phases }: Pick<PlanDeliveryOptions, 'phases'>, { full }: PlanInput): readonly Phase[] {
  return phases ?? STORY_PHASES.filter(({ name }) => full || SHORT.includes(name));
}

export function checkPlanInput(options: Pick<PlanDeliveryOptions, 'phases'>, input: PlanInput): void {
  checkDeliveryInput("A plan's input", input, 'path task branch full startFrom', phasesOf(options, { full: true }));
  const given = (['path', 'task'] as const).filter((key) => input[key] !== undefined);
  expectOption(given.length === 1, 'input', 'an object with either `path` or `task`', input);
  for (const key of [...given, 'branch', 'startFrom'] as const)
    if (input[key] !== undefined) expectName(key, input[key]);
}
