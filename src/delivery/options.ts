import type { LlmClient } from '../agent/llm.js';
import { expectCount, expectDistinct, expectKeys, expectName, expectOption } from '../core/options.js';
import { type CheckoutOptions, checkCheckoutOptions } from '../git/options.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import type { WorkflowOptions } from '../workflow/options.js';
import type { Phase } from './phase.js';

/** What every kind of delivery is set up with. */
export interface DeliveryOptions
  extends Pick<WorkflowOptions<never, never>, 'store' | 'budget' | 'memory' | 'escalation' | 'notify' | 'logger'> {
  /** The project, in a git repository. */
  dir: string;
  /**
   * A client that can edit files, or a function that picks one by the phase's name. Given a list, the first client that
   * is not at its usage limit writes the code, and another checks it. A client is also passed over after four outages
   * in a row. It is tried again after its reset, or 15 minutes if it names none.
   */
  llm: LlmClient | readonly LlmClient[] | ((phase: string) => LlmClient | readonly LlmClient[]);
  /**
   * The phases of an item. Default: `STORY_PHASES`, of which a plan that is not `full` runs only `preflight`, `story`,
   * `implement`, `static-analysis` and `review`. A list that is given runs whole, also for a plan.
   */
  phases?: readonly Phase[];
  /** How the project's tools are run. A `runner` leaves out hidden tests and mutants, which need a worktree. */
  tooling?: ToolingGateOptions;
  /** How a worktree is made ready. */
  checkout?: CheckoutOptions;
  /** How many drafts each gate may fail. Default: 3. */
  maxAttempts?: number;
}

/** How a run's items are worked on. It is stored with the run, so a resumed run keeps it. */
export interface DeliveryInput {
  /** How many items may be worked on at once. Default: 1. */
  parallel?: number;
  /**
   * Runs the tools of one item at a time, for tests that share a database or a fixed port. Tests that an agent runs for
   * itself are not held back.
   */
  serialTests?: boolean;
  /** Has the tooling gate try mutants of each item's code. Default: true for a plan, and false for an epic. */
  prove?: boolean;
  /**
   * Names of phases to leave out, and `hidden-tests`, `traceability`, `questions`, `summary` or `uat`. The tests always
   * run: skipping `static-analysis` drops the build, the type checker and the linter, and skipping `regression` drops
   * the findings about removed or weakened tests and changed settings.
   */
  skip?: string[];
  /**
   * Told to the author and the reviewers of every item. They also answer any question that an earlier run left open.
   */
  notes?: string;
  /** Implements an item task by task, with a check after each. */
  byTask?: boolean;
  /**
   * Accepts `IMPLEMENTATION COMPLETE`, `IMPLEMENTATION BLOCKED`, `REVIEW PASSED` or `REVIEW FAILED` as a reply's last
   * line, in place of JSON.
   */
  legacyOutput?: boolean;
}

export const DELIVERY_OPTIONS =
  'dir store llm phases source tooling checkout maxAttempts budget memory escalation notify logger';
/** The names that `skip` accepts besides those of phases. */
export const OTHER_CALLS = ['design-review', 'hidden-tests', 'traceability', 'questions', 'summary', 'uat'];
/** Each parallel item needs its own copy of the project and its packages. */
const MAX_PARALLEL = 32;

export function checkDeliveryOptions(options: DeliveryOptions): void {
  const { llm, phases = [] } = options;
  expectName('dir', options.dir);
  const clients = typeof llm === 'function' ? undefined : [llm].flat();
  const areClients = !clients || (clients.length > 0 && clients.every((client) => client?.complete));
  expectOption(areClients, 'llm', 'a client, a list of them, or a function that picks one', llm);
  checkCheckoutOptions(options.checkout);
  expectDistinct(
    'phases',
    phases.map(({ name }) => name),
  );
}

/** `own` lists the other keys that this kind of input has. */
export function checkDeliveryInput(
  what: string,
  input: DeliveryInput,
  own: string,
  phases: readonly Phase[],
  renamed?: Record<string, string>,
): void {
  expectKeys(what, input, `${own} parallel serialTests prove skip notes byTask legacyOutput`, renamed);
  const { parallel = 1, skip = [], notes } = input;
  expectCount('parallel', parallel);
  expectOption(parallel <= MAX_PARALLEL, 'parallel', `at most ${MAX_PARALLEL}`, parallel);
  if (notes !== undefined) expectName('notes', notes);
  expectOption(Array.isArray(skip), 'skip', 'a list of names', skip);
  const skippable = [...phases.map(({ name }) => name), ...OTHER_CALLS];
  for (const name of skip) expectOption(skippable.includes(name), 'skip', `among ${skippable.join(', ')}`, name);
}
