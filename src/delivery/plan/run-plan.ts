import { listed } from '../../core/text.js';
import { headOf, headTree } from '../../git/repository.js';
import { withoutTicks } from '../../plan/checkboxes.js';
import type { PlanSource } from '../../plan/plan.js';
import type { WorkflowContext } from '../../workflow/context.js';
import type { Bookkeeping } from '../assignment.js';
import { messageFor } from '../commit/commitlint.js';
import { readConvention } from '../commit/convention.js';
import { deliverItems } from '../deliver-items.js';
import { type Delivery, onBranch } from '../on-branch.js';
import { commitPlan, type Opening, openingOf, planFilesIn } from '../opening.js';
import { agentFor } from '../phase.js';
import { OPEN } from '../progress.js';
import type { PlanResult } from '../result.js';
import type { RunResources } from '../run-resources.js';
import { askFirst } from './first-questions.js';
import { type PlanInput, phasesOf } from './options.js';
import { backlogFor, readInputPlan, tickerOf } from './read-backlog.js';
import { currentPlan, describeChange } from './replan.js';

type PlanOpening = Opening & { ignored: string[] };

export async function runPlan(
  ctx: WorkflowContext,
  input: PlanInput,
  resources: RunResources,
  source: PlanSource | undefined,
): Promise<PlanResult> {
  const name = input.branch as string;
  const [result] = await onBranch(ctx, resources, { name, destination: 'branch' }, async (delivery) => {
    const opening = await openPlan(ctx, delivery, input, source);
    const ticker = tickerOf(opening.plan, input, source);
    const run = {
      ...delivery,
      opening,
      books: booksFor(opening, ticker, ticker === source),
      phases: phasesOf(resources.options, input),
      hasHiddenTests: true,
      hasSummary: true,
      base: input.base,
      updates: input.update,
      // A run in progress only warns of a changed plan, since the user may just have switched branches.
      async warnAtEnd() {
        const now = opening.plan.format && (await readInputPlan(resources.dir, input, source).catch(() => undefined));
        const change = now && describeChange(opening.plan, now);
        return change ? [`${change} To follow it, run the same command again.`] : [];
      },
    };
    await askFirst(ctx, run, input.assume);
    return deliverItems(ctx, run);
  });
  return result;
}

/** Reads the user's copy of the plan, and puts it on the branch. */
async function openPlan(
  ctx: WorkflowContext,
  delivery: Delivery,
  input: PlanInput,
  source: PlanSource | undefined,
): Promise<PlanOpening> {
  const { resources } = delivery;
  const { dir, record, repository } = resources;
  const { backlog, convention, contents, at, hadWorkLeft } = await ctx.step('plan', async () => {
    const progress = await resources.progressOf(ctx.runId);
    const [plan, before] = [await currentPlan(dir, input, source, progress), progress.openings.at(-1)?.plan];
    const found = await backlogFor(dir, plan, input, record);
    const change = before && describeChange(before, plan);
    return {
      backlog: { ...found, warnings: [...(change ? [`${change} The run follows it.`] : []), ...found.warnings] },
      convention: await readConvention(repository),
      contents: { tree: await headTree(dir), head: await headOf(dir) },
      at: Date.now(),
      hadWorkLeft: record.get('plan', found.mark)?.left.some(({ status }) => status !== 'skipped'),
    };
  });
  const { plan, mark, passedOver } = backlog;
  const done = new Set([...backlog.landed, ...(backlog.merged ?? [])].map(([id]) => id));
  const wording = { text: `${done.size > 0 ? 'Update' : 'Add'} the plan ${plan.name}`, type: 'docs' };
  const linter = {
    worktree: await resources.worktrees.get(),
    contents,
    agent: agentFor(resources, 'developer', 'fix'),
  };
  // Even with nothing to deliver, the branch's copy of the plan may list an open item that has since been removed.
  const isCommitted =
    (passedOver.length < plan.items.length || (hadWorkLeft && backlog.landed.length > 0)) &&
    Boolean(plan.files?.length);
  const written = isCommitted ? await messageFor(ctx.child('plan message'), wording, convention, linter) : undefined;

  return ctx.step(OPEN, async () => {
    const { files, ignored } = await planFilesIn(dir, plan);
    // The user's copy of the plan lacks the ticks for items that earlier runs landed.
    const tickDone = async (worktree: string) => {
      for (const item of plan.items)
        if (done.has(item.id) && !ignored.includes(item.file ?? ''))
          await tickerOf(plan, input, source).tick(worktree, item);
    };
    if (written)
      await commitPlan(ctx, delivery, { files, message: written.message, mark, version: String(at) }, tickDone);
    if (plan.items.length > 0) {
      const { name, goal, format } = plan;
      const path = format && plan.files?.every((file) => files.includes(file)) ? input.path : undefined;
      const known = { at, left: [], unproved: [], ...record.get('plan', mark) };
      await record.set('plan', mark, { ...known, name, goal, path, files, issue: input.issue });
    }
    const opening = await openingOf(ctx, delivery, backlog, files);
    const warnings = [
      written?.warning,
      ignored.length > 0 &&
        `Git ignores these files of the plan, so they are neither committed nor ticked: ${listed(ignored)}`,
    ];
    return {
      ...opening,
      convention,
      ignored,
      warnings: [...opening.warnings, ...warnings.flatMap((each) => each || [])],
    };
  });
}

function booksFor({ files, ignored }: PlanOpening, source: PlanSource, hasEffects: boolean): Bookkeeping {
  return {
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
