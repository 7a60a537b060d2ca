import { resolve } from 'node:path';
import type { LlmClient } from '../agent/llm.js';
import type { Checkout } from '../checkout/checkout.js';
import { isShallow } from '../checkout/history.js';
import { type CheckoutOptions, checkCheckoutOptions } from '../checkout/options.js';
import { expectDistinct, expectKeys, expectName, expectOption } from '../core/options.js';
import { projectFiles } from '../plan/bmad/project-files.js';
import type { StorySource } from '../plan/bmad/source.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { WorkflowOptions } from '../workflow/options.js';
import { withLegacyOutput } from './legacy-output.js';
import { STORY_PHASES } from './phases/index.js';
import { type EpicInput, leftOut, type Parts } from './run-epic.js';
import { baseOfImplemented, isImplemented } from './start-story.js';
import type { Phase } from './story.js';
import { usageWithin } from './usage.js';

/** How an {@link EpicDelivery} is set up. */
export interface EpicDeliveryOptions
  extends Pick<WorkflowOptions<never, never>, 'store' | 'budget' | 'memory' | 'escalation' | 'notify'> {
  /** The project, in a git repository. */
  dir: string;
  /** A client that can edit files, or a function that picks one by the phase's name, so that no model need review itself. */
  llm: LlmClient | ((phase: string) => LlmClient);
  /** Default: `STORY_PHASES`. */
  phases?: readonly Phase[];
  /** Default: `projectFiles`. */
  source?: StorySource;
  tooling?: ToolingGateOptions;
  /** For checks that run in a private folder. */
  checkout?: CheckoutOptions;
  /** How many drafts each gate may fail. Default: 3. */
  maxAttempts?: number;
}

export const DELIVERY_OPTIONS =
  'dir store llm phases source tooling checkout maxAttempts budget memory escalation notify';

export function checkDeliveryOptions<Options extends Omit<EpicDeliveryOptions, 'source'>>(options: Options): Options {
  expectName('dir', options.dir);
  expectOption(
    typeof options.llm === 'function' || options.llm?.complete,
    'llm',
    'a client, or a function that picks one',
    options.llm,
  );
  checkCheckoutOptions(options.checkout);
  expectDistinct(
    'phases',
    (options.phases ?? []).map(({ name }) => name),
  );
  return options;
}

export function expectEpicId(epic: string): void {
  expectOption(typeof epic === 'string' && /^\w[\w.-]*$/.test(epic), 'epic', 'an id such as "1"', epic);
}

export async function checkEpicInput(
  { dir, phases = STORY_PHASES, source = projectFiles }: EpicDeliveryOptions,
  input: EpicInput,
) {
  expectEpicId(input?.epic);
  expectKeys("An epic's input", input, 'epic startFrom skipDone skip commit byTask prove legacyOutput');
  const skippable = [...phases.map(({ name }) => name), 'design-review', 'traceability', 'uat'];
  for (const name of input.skip ?? [])
    expectOption(skippable.includes(name), 'skip', `among ${skippable.join(', ')}`, name);
  const epic = await source.load(resolve(dir), input.epic);
  const reasons = leftOut(epic, input);
  // A shallow clone may lack the commit that a review has to start from.
  if (await isShallow(dir))
    for (const story of epic.stories.filter((each, index) => !reasons[index] && isImplemented(each)))
      await baseOfImplemented(dir, story);
}

export function clientFor(llm: EpicDeliveryOptions['llm'], phase: string, legacyOutput = false): LlmClient {
  const client = typeof llm === 'function' ? llm(phase) : llm;
  return legacyOutput ? withLegacyOutput(client) : client;
}

/** What an epic that is delivered in the scope `ctx` works with. */
export function partsFor(
  ctx: WorkflowContext,
  checkout: Checkout,
  options: EpicDeliveryOptions,
  input: Omit<EpicInput, 'epic'>,
): Parts {
  const { store, llm, phases = STORY_PHASES, source = projectFiles, tooling = {}, maxAttempts } = options;
  const { skip = [], byTask = false, commit = true } = input;
  return {
    dir: checkout.dir,
    checkout,
    llmFor: (phase) => clientFor(llm, phase, input.legacyOutput),
    usage: () => usageWithin(store, ctx),
    tooling: input.prove ? { ...tooling, prove: tooling.prove || true } : tooling,
    maxAttempts,
    phases,
    source,
    skip,
    commit,
    byTask,
  };
}
