import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { uncommittedAmong } from '../../git/status.js';
import { changesPlan } from '../../plan/bmad/plan-edits.js';
import { projectFiles } from '../../plan/bmad/project-files.js';
import type { PlannedEpic, StorySource } from '../../plan/bmad/source.js';
import type { WorkflowContext } from '../../workflow/context.js';
import type { Bookkeeping } from '../assignment.js';
import { readHandoffs } from '../chain/handoff.js';
import { deliverItems } from '../deliver-items.js';
import { asRecords, commitRecords, type Delivery, readingTip } from '../on-branch.js';
import { commitPlan, type Opening, openingOf, planFilesIn } from '../opening.js';
import { STORY_PHASES } from '../phases/index.js';
import { OPEN } from '../progress.js';
import { type ItemResult, type PlanResult, untouched } from '../result.js';
import { usageWithin } from '../usage.js';
import { metricsPath } from './metrics-file.js';
import { type EpicInput, readEpic } from './options.js';
import { decisionLogPath, epicRecords, type Ledger, matrixPath, recordPaths } from './records.js';
import { storyRecord } from './story-record.js';
import { writeUat } from './uat-document.js';

/** How an epic ended. It has an item for each story. */
export interface EpicResult extends PlanResult {
  epic: string;
  /** What went wrong outside any story, and failed the epic. */
  issues: string[];
}

type EpicOpening = Opening & { epic: PlannedEpic; startedAt: string; earlierMetrics?: string; earlierMatrix?: string };

export async function runEpic(
  ctx: WorkflowContext,
  delivery: Delivery,
  input: EpicInput,
  source: StorySource = projectFiles,
): Promise<EpicResult> {
  const { options } = delivery.resources;
  const opening = await ctx.step(OPEN, () => openEpic(ctx, delivery, input, source));
  const { epic, startedAt, earlierDecisions: decisions, earlierMetrics: metrics, earlierMatrix: matrix } = opening;
  // With `commit: false` the commits are discarded, so results must not name them.
  const asLeft = (items: readonly ItemResult[]) =>
    items.map((item) => (delivery.branch.target.leavesUncommitted ? { ...item, commit: undefined } : item));
  const ledgerOf = async (items: Ledger['items']): Promise<Ledger> => ({
    epic,
    runId: ctx.runId,
    startedAt,
    earlier: { decisions, metrics, matrix },
    items: asLeft(items),
    usage: await usageWithin(options.store, ctx),
  });
  const books = booksFor(ctx.runId, opening, source, ledgerOf);
  const delivered = await deliverItems(ctx, { ...delivery, opening, books, phases: options.phases ?? STORY_PHASES });
  if (delivered.status === 'nothing-to-do' && metrics) return { ...delivered, epic: epic.id, issues: [] };

  const issues: string[] = [];
  const landed = delivered.items.filter(({ status }) => status === 'landed');
  const writesUat = !input.skip?.includes('uat') && landed.length > 0;
  const uat = !writesUat
    ? undefined
    : await ctx
        .checkpoint('uat', (scope) => writeUat(scope, delivery, epic, landed))
        .catch((error) => {
          const isFault =
            error instanceof CountersignError && ['not-accepted', 'inconclusive', 'invalid-reply'].includes(error.code);
          if (!isFault) throw error;
          issues.push(`uat: ${error.message}`);
        });
  const end = {
    issues,
    isTraced: !input.skip?.includes('traceability') && (landed.length > 0 || matrix !== undefined),
  };
  const refused = await commitRecords(
    ctx.child('record'),
    delivery,
    `docs(epic-${epic.id}): record the delivery`,
    async () => asRecords([...(uat ? [uat] : []), ...epicRecords(await ledgerOf(delivered.items), end)]),
  );
  const status = issues.length > 0 ? 'failed' : delivered.status;
  return {
    ...delivered,
    items: asLeft(delivered.items),
    epic: epic.id,
    status,
    issues,
    warnings: [...delivered.warnings, ...refused],
  };
}

/** The epic is read from the branch, which has the statuses, the decisions and the handoffs that earlier work left. */
async function openEpic(
  ctx: WorkflowContext,
  delivery: Delivery,
  input: EpicInput,
  source: StorySource,
): Promise<EpicOpening> {
  const { dir: project } = delivery.resources;
  const { branch, follows } = delivery.branch.target;
  const startedAt = new Date().toISOString();
  if (!follows) {
    const { plan, mark } = (await readEpic(project, project, source, input, branch)).backlog;
    const files = await uncommittedAmong(project, (await planFilesIn(project, plan)).files);
    await commitPlan(ctx, delivery, { files, mark, message: `docs(epic-${input.epic}): add the plan` });
  }
  const { backlog, files, ...read } = await readingTip(ctx, delivery, async (dir) => {
    const { epic, backlog } = await readEpic(dir, project, source, input, branch);
    return {
      epic,
      backlog,
      files: (await planFilesIn(dir, backlog.plan)).files,
      handoffs: await readHandoffs(dir, epic),
      earlierDecisions: await readTextIfPresent(join(dir, decisionLogPath(epic))),
      earlierMetrics: await readTextIfPresent(join(dir, metricsPath(epic.records, epic.id))),
      earlierMatrix: await readTextIfPresent(join(dir, matrixPath(epic))),
    };
  });
  const opening = await openingOf(ctx, delivery, backlog, files);
  return { ...opening, ...read, startedAt, hasArchitecture: read.epic.architecture !== undefined };
}

function booksFor(
  runId: string,
  { epic, plan, passedOver }: EpicOpening,
  source: StorySource,
  ledgerOf: (items: Ledger['items']) => Promise<Ledger>,
): Bookkeeping {
  const left = new Map(passedOver);
  return {
    headerOf: ({ id, key = id, status }) =>
      status === 'done' ? `chore(epic-${epic.id}): verify ${key}` : `feat(epic-${epic.id}): complete ${key}`,
    planOf: () => changesPlan(epic.stories),
    keepsAuthorsEdits: true,
    recordsOf: (passed) => ({
      hasEffects: source !== projectFiles,
      paths: [...(epic.files ?? []), ...(passed.item.file ? [passed.item.file] : []), ...recordPaths(epic)],
      async write(dir) {
        const { item, result } = passed;
        const story = epic.stories.find(({ id }) => id === item.id) as PlannedEpic['stories'][number];
        const { text: content = story.content } = item;
        // A drafted story's file is missing from the tree if git ignores it, or if the drafting phase was skipped.
        if (story.status === 'backlog' && !existsSync(join(dir, story.file)))
          await writeText(join(dir, story.file), content);
        await source.complete(dir, { ...story, content }, storyRecord(runId, passed));
        const known = new Map([...passed.others(), result].map((each) => [each.id, each]));
        const items = plan.items.flatMap(
          (each) => known.get(each.id) ?? (left.has(each.id) ? untouched(each, 'skipped') : []),
        );
        await asRecords(epicRecords(await ledgerOf(items))).write(dir);
      },
    }),
  };
}
