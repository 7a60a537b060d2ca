import { expectCount, expectKeys, expectName, expectOption } from '../../core/options.js';
import type { PlanSource } from '../../plan/plan.js';
import type { EpicInput } from '../run-epic.js';
import type { EpicDeliveryOptions } from '../setup.js';

/** How a {@link PlanDelivery} is set up. */
export interface PlanDeliveryOptions extends Omit<EpicDeliveryOptions, 'source' | 'phases'> {
  /** The phases of an item. Default: `implement`, the tools and one review, or with `full` all of `STORY_PHASES`. */
  phases?: EpicDeliveryOptions['phases'];
  /** Where plans come from. Default: the project's files, in any format that we know. */
  source?: PlanSource;
}

/** What to deliver, and how. Give `path` or `task`. It is stored with the run, so a resumed run keeps it. */
export interface PlanInput extends Pick<EpicInput, 'byTask' | 'legacyOutput'> {
  /** The plan: a file or a folder in the project, or whatever your own source takes. */
  path?: string;
  /** One piece of work, in place of a plan. */
  task?: string;
  /** @internal An epic's id, in place of its path. */
  epic?: string;
  /** Where the items land. One that does not exist starts from HEAD. Default: `countersign/` and the plan's name. */
  branch?: string;
  /** How many items may be worked on at once. Default: 1. */
  parallel?: number;
  /** Runs the tools of one item at a time, for tests that share a database or a fixed port. */
  serialTests?: boolean;
  /** Has the tooling gate try wrong versions of each item's code. Default: true. */
  prove?: boolean;
  /** Adds a design, tests that are written first, and two more reviews. */
  full?: boolean;
  /** Names of phases to leave out, and `traceability`. */
  skip?: string[];
  /** The id of the first item to take. Those before it count as done. */
  startFrom?: string;
  /** Told to the author and the reviewers of every item. */
  notes?: string;
}

/** Each is a copy of the project and its packages. */
const MAX_PARALLEL = 32;

export function checkPlanInput(input: PlanInput): void {
  const known = 'path task epic branch parallel serialTests prove full skip startFrom notes byTask legacyOutput';
  expectKeys("A plan's input", input, known);
  const given = (['path', 'task', 'epic'] as const).filter((key) => input?.[key] !== undefined);
  expectOption(given.length === 1, 'input', 'an object with either `path` or `task`', input);
  for (const key of [...given, 'branch', 'startFrom', 'notes'] as const)
    if (input[key] !== undefined) expectName(key, input[key]);
  const { parallel = 1, skip = [] } = input;
  expectCount('parallel', parallel);
  expectOption(parallel <= MAX_PARALLEL, 'parallel', `at most ${MAX_PARALLEL}`, parallel);
  expectOption(Array.isArray(skip), 'skip', 'a list of names', skip);
}
