import { resolve } from 'node:path';
import { invalid } from '../../core/errors.js';
import { expectName, expectOption } from '../../core/options.js';
import { listed } from '../../core/text.js';
import { uncommittedAmong } from '../../git/status.js';
import { planOf } from '../../plan/bmad/plan-of.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import type { StorySource } from '../../plan/bmad/source.js';
import { checkPlan } from '../../plan/read-plan.js';
import { backlogOf } from '../backlog.js';
import { baseOfImplemented } from '../begin-round.js';
import { planFilesIn } from '../opening.js';
import { checkDeliveryInput, type DeliveryInput, type DeliveryOptions } from '../options.js';
import { STORY_PHASES } from '../phases/index.js';

/** How an {@link EpicDelivery} is set up. */
export interface EpicDeliveryOptions extends DeliveryOptions {
  /** Default: `projectFiles`. */
  source?: StorySource;
}

/** Which epic to deliver, and how. */
export interface EpicInput extends DeliveryInput {
  epic: string;
  /** The id or key of the first story to take. */
  startFrom?: string;
  /** Leaves out stories that are done. Otherwise they are checked again, from the review on. */
  skipDone?: boolean;
  /** A branch to leave the commits on. Default: the current branch is fast-forwarded to each. */
  branch?: string;
  /** With false, the work is put in the checkout at the end, uncommitted. Default: true. */
  commit?: boolean;
}

export function expectEpicId(epic: string): void {
  expectOption(typeof epic === 'string' && /^\w[\w.-]*$/.test(epic), 'epic', 'an id such as "1"', epic);
}

export function checkEpicInput({ phases = STORY_PHASES }: Pick<EpicDeliveryOptions, 'phases'>, input: EpicInput): void {
  checkDeliveryInput("An epic's input", input, 'epic startFrom skipDone branch commit', phases);
  expectEpicId(input.epic);
  if (input.branch === undefined) return;
  expectName('branch', input.branch);
  if (input.commit === false)
    throw invalid('Work on a branch is always committed. Ask for a branch or for no commit, and not both.');
}

/**
 * Reads an epic from `dir` into items, and finds those that a run on `branch` should take. `project` is the user's
 * checkout.
 */
export async function readEpic(dir: string, project: string, source: StorySource, input: EpicInput, branch: string) {
  const epic = await source.load(dir, input.epic);
  const plan = checkPlan(await planOf(epic));
  const selection = { branch, mark: plan.name, startFrom: input.startFrom, rechecksDone: !input.skipDone };
  return { epic, backlog: await backlogOf(project, plan, selection) };
}

/** Refuses an epic that could not be delivered from the last commit, before there is a run. */
export async function expectDeliverable(
  { dir: given, source = projectFiles }: EpicDeliveryOptions,
  input: EpicInput,
  branch: string,
): Promise<void> {
  const dir = resolve(given);
  const { plan, passedOver } = (await readEpic(dir, dir, source, input, branch)).backlog;
  const uncommitted = input.branch ? [] : await uncommittedAmong(dir, (await planFilesIn(dir, plan)).files);
  if (uncommitted.length > 0)
    throw invalid(
      `These plan files have uncommitted changes, and the work starts from your last commit. Commit them first: ${listed(uncommitted)}`,
    );
  // A shallow clone may lack the commit that a review has to start from.
  const left = new Map(passedOver);
  for (const item of plan.items)
    if (item.stage === 'implemented' && !left.has(item.id)) await baseOfImplemented(dir, item);
}
