import { describeCommits } from '../change/delivery-branch.js';
import { replaceText } from '../core/files.js';
import { plural } from '../core/text.js';
import { addUsage, NO_USAGE } from '../core/usage.js';
import { Runs } from '../workflow/runs.js';
import type { PlanRun } from './assignment.js';
import { pullRequestFile, readAttempts, readResult, saveAttempts, saveResult } from './branch-records.js';
import type { Opening } from './opening.js';
import { PlanProgress } from './progress.js';
import { describePullRequest } from './pull-request.js';
import { type ItemResult, type PlanResult, untouched } from './result.js';
import { findTogether } from './together.js';
import { isProvedBy } from './traceability.js';

/** Adds what each item cost and what earlier runs did, and writes the pull request. */
export async function finish(
  runId: string,
  run: PlanRun,
  ended: readonly ItemResult[],
  last: ItemResult | undefined,
): Promise<PlanResult> {
  const { resources, opening } = run;
  const { repository, options } = resources;
  const { plan, branch } = opening;
  const foreign = await run.branch.foreignCommits();
  const warnings = [...run.warnings, ...opening.warnings];
  if (foreign.length > 0)
    warnings.push(
      `The branch also has commits that no gate has reviewed, since this delivery did not make them: ${describeCommits(foreign)}`,
    );
  const progress = new PlanProgress(await new Runs(options.store).events(runId));
  const own = ended.map((item) => ({ ...item, usage: progress.of(item.id)?.usage ?? NO_USAGE }));
  for (const item of own) if (item.commit) await saveResult(repository, branch, { ...item, commit: item.commit });
  await saveAttempts(
    repository,
    branch,
    runId,
    own.filter(({ status, usage }) => status !== 'landed' && usage.calls > 0),
  );

  const [earlier, attempts] = [new Map(opening.landed), await readAttempts(repository, branch, runId)];
  const items: ItemResult[] = [];
  for (const item of own) {
    const commit = earlier.get(item.id);
    const latest = commit
      ? { ...unrecorded(item, commit), ...(await readResult(repository, branch, commit)), id: item.id }
      : item;
    items.push(attempts.filter(({ title }) => title === item.title).reduce(withAttempt, latest));
  }

  const together = last
    ? { ...last, usage: progress.of(last.id)?.usage ?? NO_USAGE }
    : await earlierTogether(run, items);
  if (last && together?.commit) await saveResult(repository, branch, { ...together, commit: together.commit });
  const proofs = [...items, ...(together ? [together] : [])].flatMap((item) => item.proofs);
  const unproved = (plan.criteria ?? []).filter((criterion) => !isProvedBy(proofs, criterion));

  const result: PlanResult = {
    name: plan.name,
    branch,
    status: statusOf(last ? [...ended, last] : ended, opening),
    items: withSharedGaps(items, opening),
    ...(together && { together }),
    ...(unproved.length > 0 && { unproved }),
    warnings,
  };
  if (!run.branch.target.follows && items.some(({ status }) => status === 'landed')) {
    result.pullRequest = { ...describePullRequest(result, plan.goal), file: pullRequestFile(repository, branch) };
    await replaceText(result.pullRequest.file, result.pullRequest.body);
  }
  return result;
}

async function earlierTogether(run: PlanRun, items: readonly ItemResult[]): Promise<ItemResult | undefined> {
  const mayExist =
    run.hasHiddenTests && run.opening.landed.length > 0 && items.every(({ status }) => status !== 'failed');
  const { commit } = mayExist ? await findTogether(run) : { commit: undefined };
  return commit ? readResult(run.resources.repository, run.opening.branch, commit) : undefined;
}

function withAttempt(item: ItemResult, attempt: ItemResult): ItemResult {
  return {
    ...item,
    usage: addUsage(item.usage, attempt.usage),
    seconds: item.seconds + attempt.seconds,
    falseClaims: item.falseClaims + attempt.falseClaims,
    caught: [...attempt.caught, ...item.caught],
  };
}

/** An item leaves a shared criterion to a later one, which may not have landed. */
function withSharedGaps(items: readonly ItemResult[], { plan }: Opening): ItemResult[] {
  const traced = new Set(items.flatMap(({ proofs }) => proofs.map(({ criterion }) => criterion)));
  return items.map((item, index) => {
    const left = plan.items[index]?.criteria.filter((criterion) => !traced.has(criterion)).length;
    const gap = `No test is recorded yet for ${plural(left ?? 0, 'criterion', 'criteria')} that it shares with other items, or that changed since.`;
    return left && item.checks.length > 0 ? { ...item, unverified: [...item.unverified, gap] } : item;
  });
}

function statusOf(ended: readonly ItemResult[], { plan }: Opening): PlanResult['status'] {
  const taken = ended.filter(({ status }) => status !== 'skipped');
  if (taken.length === 0) return 'nothing-to-do';
  if (taken.some(({ status }) => status !== 'landed')) return 'failed';
  const isProved = ended.some(({ proofs }) => proofs.some(({ tests }) => tests.length > 0));
  return isProved || plan.items.some(({ criteria }) => criteria.length > 0) ? 'passed' : 'inconclusive';
}

/** An item that another clone landed, or whose commit has been rewritten. */
function unrecorded(item: ItemResult, commit: string): ItemResult {
  const unverified = ['This repository has no record of the checks on this commit, beyond its trailers.'];
  return { ...untouched(item, 'landed'), commit, unverified };
}
