import { describeCommits, type Watch } from '../../change/delivery-branch.js';
import { hasCode } from '../../core/errors.js';
import { listed } from '../../core/text.js';
import { addUsage, NO_USAGE, type UsageTotals } from '../../core/usage.js';
import { commitsOn, FIRST_PARENT, type MarkedCommit, mergeCommits } from '../../git/branch.js';
import { forkPoint } from '../../git/history.js';
import { inProject } from '../../git/repository.js';
import { shellQuote } from '../../system/process.js';
import type { Baseline } from '../../tooling/baseline.js';
import { countTests, testId } from '../../tooling/reports/test-case.js';
import { Runs } from '../../workflow/runs.js';
import type { PlanRun } from '../assignment.js';
import type { BranchRecord, Try } from '../record/branch-record.js';
import { nameIn } from '../record/digest.js';
import { triesOf } from '../record/recall.js';
import { type ItemResult, untouched } from '../result.js';
import { TOGETHER } from '../together.js';
import { baseOf, UPDATE } from '../update.js';

/** Work on the branch, with the run and the plan that it came from. */
export type LandedItem = ItemResult & { commit: string; runId?: string; plan?: string };

/** Whether a result is of a plan's item, and not of the `(together)` or `(update)` round. */
export const isWork = ({ id }: Pick<ItemResult, 'id'>) => id !== TOGETHER && id !== UPDATE;

/** A report on a whole branch, across all the runs and plans that made it. */
export interface BranchReport {
  /** The branch's last commit. `fork` is the commit that its changes are measured from. */
  tip?: string | undefined;
  fork?: string | undefined;
  /** Oldest first. Work on an earlier wording of an item counts with the later. */
  landed: LandedItem[];
  /** The test counts at the tip. */
  tests?: Record<'passed' | 'failed' | 'skipped', number>;
  /** The tests that proved a criterion, and no longer pass at the tip. */
  lostTests: string[];
  /** What a person must know of the branch before they merge it. */
  alerts: string[];
  usage: UsageTotals;
}

/**
 * Builds the report on a branch, after checking any commits that were rewritten or added by hand. Call it in a step,
 * while no item is in progress.
 */
export async function reportOnBranch(watch: Watch & { runId: string }, run: PlanRun): Promise<BranchReport> {
  const { resources, branch } = run;
  const { dir, record, repository } = resources;
  const foreign = await branch.foreignCommits();
  const alerts =
    foreign.length > 0
      ? [
          `The branch also has commits that no gate has reviewed, since this delivery did not make them: ${describeCommits(foreign)}`,
        ]
      : [];
  const nothing = { landed: [], lostTests: [], alerts, usage: NO_USAGE };
  const worktree = await resources.worktrees.get();
  const tip = await branch.queue(() => branch.tip(worktree, watch));
  const base = await baseOf(dir, run.base);
  const commits = await commitsOn(dir, [tip], [branch.target.base], FIRST_PARENT);
  const landed = landedIn(commits, record);
  if (branch.target.follows || !tip || landed.length === 0) return { ...nothing, landed };

  const fork = await forkPoint(dir, tip, [
    branch.target.base,
    base.commit,
    ...commits.map(({ parents }) => parents[1]),
  ]);
  const { conflicts = [] } =
    base.commit && fork && base.commit !== fork ? await mergeCommits(repository.root, tip, base.commit) : {};
  if (conflicts.length > 0)
    alerts.push(
      `The branch conflicts with ${base.name} in ${listed(inProject(repository, conflicts), 5)}. To bring it up to date: countersign deliver --update --branch ${shellQuote(branch.target.branch)}`,
    );
  const tools = await branch.tools
    ?.baselineAt(tip, worktree, watch.signal)
    .catch((error) => (hasCode(error, 'inconclusive') ? undefined : Promise.reject(error)));
  const spent = new Map(record.all('usage')).set(
    watch.runId,
    (await new Runs(record.store).get(watch.runId))?.usage ?? NO_USAGE,
  );
  return {
    tip,
    fork,
    landed,
    ...(tools && { tests: countTests(tools.tests) }),
    lostTests: tools ? lostAmong(landed, tools) : [],
    alerts,
    usage: [...spent.values()].reduce(addUsage, NO_USAGE),
  };
}

function landedIn(commits: readonly MarkedCommit[], record: BranchRecord): LandedItem[] {
  const byStep = new Map(record.values('try').map((each) => [each.step, each]));
  const steps = new Set(commits.map(({ trailers }) => trailers.Step));
  const counted = new Set<Try>();
  const newestFirst = commits.flatMap(({ commit, subject, trailers }): LandedItem[] => {
    const own = trailers.Step ? byStep.get(trailers.Step) : undefined;
    if (!trailers.Item || (own && counted.has(own))) return [];
    if (own?.result?.status !== 'landed') {
      const unverified = ['This store has no record of the checks on this commit, beyond its trailers.'];
      return [{ ...untouched({ id: trailers.Item, title: subject }, 'landed'), commit, message: subject, unverified }];
    }
    const all = triesOf(record, [nameIn(own.digest)]);
    const earlier = all.slice(0, all.indexOf(own));
    // An earlier landed try is reported separately if it was a `(together)` or `(update)` round, or has been merged.
    const isApart = (each: Try) => each.result?.status === 'landed' && !(trailers.Digest && steps.has(each.step));
    const before = earlier.slice(earlier.findLastIndex(isApart) + 1);
    for (const each of before) counted.add(each);
    return [{ ...before.reduceRight(addTry, own.result), commit, runId: own.runId, plan: own.plan }];
  });
  return newestFirst.reverse();
}

/** Adds to an item's result the usage, time and caught errors of its tries since it last landed. */
export function withEarlierTries(item: ItemResult, tries: readonly Try[]): ItemResult {
  return tries.slice(tries.findLastIndex(({ result }) => result?.status === 'landed') + 1).reduceRight(addTry, item);
}

function addTry(item: ItemResult, { result: earlier }: Try): ItemResult {
  if (!earlier) return item;
  const sum = {
    ...item,
    usage: addUsage(item.usage, earlier.usage),
    seconds: item.seconds + earlier.seconds,
    falseClaims: item.falseClaims + earlier.falseClaims,
    fixAttempts: item.fixAttempts + earlier.fixAttempts,
    regressions: item.regressions + earlier.regressions,
    caught: [...earlier.caught, ...item.caught],
  };
  if (earlier.status !== 'landed') return sum;
  const breaking = [...new Set([earlier.breaking, item.breaking])].filter(Boolean).join(' ');
  return {
    ...sum,
    ...(breaking && { breaking }),
    message: item.filesChanged.length > 0 ? item.message : earlier.message,
    filesChanged: [...new Set([...earlier.filesChanged, ...item.filesChanged])],
    testsAdded: earlier.testsAdded + item.testsAdded,
    waivers: [...earlier.waivers, ...item.waivers],
    concerns: [...earlier.concerns, ...item.concerns],
    reviewerConcerns: [...(earlier.reviewerConcerns ?? []), ...(item.reviewerConcerns ?? [])],
  };
}

/** The proving tests that no longer pass. Matched by title, since landing may rename a hidden test's file. */
function lostAmong(landed: readonly ItemResult[], { tests }: Baseline): string[] {
  const titleOf = (id: string) => id.split(' › ').at(-1);
  const passing = new Set(tests.flatMap((test) => (test.status === 'passed' ? titleOf(testId(test)) : [])));
  return landed
    .flatMap(({ proofs }) => proofs.flatMap((proof) => proof.tests))
    .filter((id) => !passing.has(titleOf(id)));
}
