import { join } from 'node:path';
import { replaceText } from '../core/files.js';
import { plural } from '../core/text.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { PlanRun } from './assignment.js';
import { branchFolder } from './branch-names.js';
import type { Opening } from './opening.js';
import { reportOnBranch, withEarlierTries } from './pull-request/account.js';
import { materialFor, summarise } from './pull-request/summary.js';
import { describePullRequest } from './pull-request/text.js';
import { nameIn } from './record/digest.js';
import { questionsAbout } from './record/questions.js';
import { namesInPlay, triesOf } from './record/recall.js';
import { saveReview } from './record/review.js';
import { type ItemResult, type PlanResult, untouched } from './result.js';
import { TOGETHER } from './together.js';
import { isProvedBy } from './traceability.js';

/** How far a run has come. */
interface Standing extends Pick<PlanResult, 'items'> {
  together: ItemResult | undefined;
  update: ItemResult | undefined;
  digests: ReadonlyMap<string, string>;
}

/**
 * A run's result, with its pull request. The pull request is first written without the agent's summary, in case a usage
 * limit or budget stops that call.
 */
export async function report(ctx: WorkflowContext, run: PlanRun, standing: Standing): Promise<PlanResult> {
  const { resources, hasSummary } = run;
  const result = await ctx.step('result', () => resultOf(ctx, run, standing));
  if (!result.pullRequest || !hasSummary || resources.input.skip?.includes('summary')) return result;
  const material = await ctx.step('material', async () => materialFor(await reportOnBranch(ctx, run), resources));
  const summary = material && (await summarise(ctx, material, resources));
  if (!summary) return result;
  return ctx.step('summarised', async () => {
    await resources.record.set('summary', '', { ...summary, tip: material.tip });
    return resultOf(ctx, run, standing);
  });
}

async function resultOf(ctx: WorkflowContext, run: PlanRun, standing: Standing): Promise<PlanResult> {
  const { resources, opening } = run;
  const { repository, record } = resources;
  const { plan, branch, mark } = opening;
  const { digests } = standing;
  const account = await reportOnBranch(ctx, run);
  const progress = await resources.progressOf(ctx.runId);
  const withUsage = (item: ItemResult) => ({ ...item, usage: progress.of(item.id)?.usage ?? item.usage });

  const [onBranch, formerNames] = [new Map(opening.landed), new Map(opening.formerNames)];
  const items = standing.items.map((item): ItemResult => {
    const commit = onBranch.get(item.id);
    const landed = commit && account.landed.find((each) => each.commit === commit);
    if (commit) return { ...(landed || { ...untouched(item, 'landed'), commit }), id: item.id, title: item.title };
    const tries = triesOf(record, [nameIn(digests.get(item.id) ?? ''), formerNames.get(item.id)]);
    const isOwn = tries.at(-1)?.runId === ctx.runId;
    return item.status === 'skipped' ? item : withEarlierTries(withUsage(item), isOwn ? tries.slice(0, -1) : tries);
  });
  const last = account.landed.findLast(({ plan: of }) => of === mark);
  const together = standing.together ? withUsage(standing.together) : last?.id === TOGETHER ? last : undefined;
  const update = standing.update && withUsage(standing.update);
  const rounds = [together, update].flatMap((round) => round ?? []);
  const proofs = [...items, ...rounds].flatMap((item) => item.proofs);
  const unproved = (plan.criteria ?? []).filter((criterion) => !isProvedBy(proofs, criterion));
  const questions = questionsAbout(record, namesInPlay(opening, digests)).map(
    ([, { question, items: about, assumption, answer, by }]) => ({ question, items: about, assumption, answer, by }),
  );

  // Items that this run landed before its plan changed are now in `passedOver`, but still count as this run's.
  const isOwn = (id: string) =>
    account.landed.some(({ commit, runId }) => runId === ctx.runId && commit === onBranch.get(id));
  const taken = items.filter(({ id, status }) => (onBranch.has(id) ? isOwn(id) : status !== 'skipped'));
  const result: PlanResult = {
    name: plan.name,
    branch,
    status: statusOf([...taken, ...[standing.together, standing.update].flatMap((round) => round ?? [])], opening),
    items: withSharedGaps(items, opening),
    ...(together && { together }),
    ...(update && { update }),
    ...(questions.length > 0 && { questions }),
    ...(unproved.length > 0 && { unproved }),
    warnings: [...run.warnings, ...opening.warnings, ...((await run.warnAtEnd?.()) ?? []), ...account.alerts],
  };
  if (run.branch.target.follows) return saveReview(run, ctx.runId, account).then(() => result);

  const stored = record.get('plan', mark);
  const isMet = new Map(opening.passedOver.map(([id, why]) => [id, why.isMet]));
  const left = [...items, ...rounds].filter(({ id, status }) => status !== 'landed' && !isMet.get(id));
  if (stored) await record.set('plan', mark, { ...stored, left, unproved });
  if (account.landed.length === 0) return result;
  const { outline, ...text } = describePullRequest(account, { ...result, left: stored ? [] : left }, record);
  await saveReview(run, ctx.runId, account, outline);
  const file = join(branchFolder(repository, branch), 'pull-request.md');
  await replaceText(file, text.body);
  return { ...result, pullRequest: { ...text, file } };
}

/** Notes each item's untraced criteria: it leaves a shared criterion to a later item, which may not have landed. */
function withSharedGaps(items: readonly ItemResult[], { plan }: Opening): ItemResult[] {
  const traced = new Set(items.flatMap(({ proofs }) => proofs.map(({ criterion }) => criterion)));
  return items.map((item, index) => {
    const left = plan.items[index]?.criteria.filter((criterion) => !traced.has(criterion)).length;
    const gap = `No test is recorded yet for ${plural(left ?? 0, 'criterion', 'criteria')} that it shares with other items.`;
    return left && item.checks.length > 0 ? { ...item, unverified: [...item.unverified, gap] } : item;
  });
}

function statusOf(taken: readonly ItemResult[], { plan }: Opening): PlanResult['status'] {
  if (taken.length === 0) return 'nothing-to-do';
  if (taken.some(({ status }) => status !== 'landed')) return 'failed';
  const isProved = taken.some(({ proofs }) => proofs.some(({ tests }) => tests.length > 0));
  return isProved || plan.items.length === 0 || plan.items.some(({ criteria }) => criteria.length > 0)
    ? 'passed'
    : 'inconclusive';
}
