import { invalid } from '../../core/errors.js';
import { hash } from '../../core/hash.js';
import { excerpt, listed } from '../../core/text.js';
import { isOpen } from '../../plan/bmad/ids.js';
import { withoutTicks } from '../../plan/checkboxes.js';
import type { PlanSource } from '../../plan/plan.js';
import { type CheckedItem, type CheckedPlan, FORMATS, readPlan } from '../../plan/read-plan.js';
import { singleTask } from '../../plan/task.js';
import type { WorkflowContext } from '../../workflow/context.js';
import type { Bookkeeping } from '../assignment.js';
import { type Backlog, backlogOf } from '../backlog.js';
import { branchFor } from '../branch-names.js';
import { deliverItems } from '../deliver-items.js';
import { type Delivery, onBranch } from '../on-branch.js';
import { commitPlan, type Opening, openingOf, planFilesIn } from '../opening.js';
import { OPEN } from '../progress.js';
import { labelOf, type PlanResult } from '../result.js';
import type { RunResources } from '../run-resources.js';
import { type PlanInput, phasesOf } from './options.js';

/** It reads the user's checkout and writes nothing. */
export async function readBacklog(dir: string, input: PlanInput, source: PlanSource | undefined): Promise<Backlog> {
  const { path = '', task, startFrom } = input;
  const plan = await (task ? readPlan(dir, task, singleTask) : readPlan(dir, path, source));
  // Two tasks may begin with the same words.
  const digest = task && hash(task.trim());
  const { branch = branchFor(plan.name, digest && `-${digest.slice(0, 4)}`) } = input;
  const backlog = await backlogOf(dir, plan, {
    branch,
    startFrom,
    mark: digest ? `task ${digest.slice(0, 10)}` : plan.name,
  });
  if (input.branch === undefined && seemsSquashed(plan, new Map(backlog.landed)))
    throw invalid(
      `Your plan has each item on ${branch} as done, and HEAD lacks their commits, as after a squash or a rebase. If the branch is merged, delete it with \`git branch -D ${branch}\`. To build on it, add --branch ${branch}.`,
    );
  return backlog;
}

/** Ticks reach the user's copy of a plan through a merge. More work on such a branch would conflict with it. */
function seemsSquashed({ items, files = [] }: CheckedPlan, landed: ReadonlyMap<string, string>): boolean {
  const open = items.filter(({ status }) => isOpen(status));
  return files.length > 0 && landed.size > 0 && open.length > 0 && !open.some(({ id }) => landed.has(id));
}

export async function runPlan(
  ctx: WorkflowContext,
  input: PlanInput,
  resources: RunResources,
  source: PlanSource | undefined,
): Promise<PlanResult> {
  const own = input.task ? undefined : source;
  const sourceOf = ({ format }: CheckedPlan) => FORMATS.find(({ name }) => name === format) ?? own ?? singleTask;
  const [result] = await onBranch(
    ctx,
    resources,
    { name: input.branch as string, destination: 'branch' },
    async (delivery) => {
      const opening = await ctx.step(OPEN, async () => {
        const backlog = await readBacklog(resources.dir, input, source);
        return openPlan(ctx, delivery, backlog, sourceOf(backlog.plan));
      });
      const books = booksFor(opening, sourceOf(opening.plan), own !== undefined);
      const phases = phasesOf(resources.options, input);
      return deliverItems(ctx, { ...delivery, opening, books, phases, hasHiddenTests: true });
    },
  );
  return result;
}

/** Puts the user's copy of the plan on the branch. */
async function openPlan(ctx: WorkflowContext, delivery: Delivery, backlog: Backlog, source: PlanSource) {
  const { dir } = delivery.resources;
  const { plan, mark, passedOver } = backlog;
  const { files, ignored } = await planFilesIn(dir, plan);
  const landed = new Set(backlog.landed.map(([id]) => id));
  if (passedOver.length < plan.items.length) {
    const message = `docs: ${landed.size > 0 ? 'update' : 'add'} the plan ${plan.name}`;
    // The user's copy knows nothing of what earlier runs have landed.
    await commitPlan(ctx, delivery, { files, message, mark }, async (worktree) => {
      for (const item of plan.items) if (landed.has(item.id)) await source.tick(worktree, item);
    });
  }
  const opening = await openingOf(ctx, delivery, backlog, files);
  if (ignored.length > 0)
    opening.warnings.push(
      `Git ignores these files of the plan, so they are neither committed nor ticked: ${listed(ignored)}`,
    );
  return { ...opening, ignored };
}

function booksFor(
  { files, ignored }: Opening & { ignored: string[] },
  source: PlanSource,
  hasEffects: boolean,
): Bookkeeping {
  return {
    subjectOf,
    planOf:
      (item) =>
      ({ path, before = '', after = '' }) =>
        (files.includes(path) || path === item.file) && withoutTicks(before) !== withoutTicks(after),
    keepsAuthorsEdits: false,
    recordsOf: ({ item }) => ({
      hasEffects,
      write: (dir) => ignored.includes(item.file ?? '') || source.tick(dir, item),
    }),
  };
}

/** Without what a plan's template adds to a title, and without an id that is only a place in the plan. */
function subjectOf(item: CheckedItem): string {
  const title = item.title.replace(/^user story \d+\W+(?=\w)|\s*\(priority:.*$/gi, '');
  const isName = labelOf(item) !== item.title && !/^\d+$/.test(item.id);
  return `feat: ${excerpt(title, 100)}${isName ? ` (${item.id})` : ''}`;
}
