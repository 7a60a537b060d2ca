import { bullets } from '../agent/prompt.js';
import type { Watch } from '../change/delivery-branch.js';
import type { Start } from '../change/round.js';
import { invalid } from '../core/errors.js';
import { listed } from '../core/text.js';
import { branchName, branchRef, commitsOn, mergeCommits } from '../git/branch.js';
import { forkPoint } from '../git/history.js';
import { branchOf, inProject, resolveRevision, treeOf } from '../git/repository.js';
import { listChanges, withPathsFrom } from '../git/trees.js';
import type { Worktree } from '../git/worktree/worktree.js';
import { type CheckedItem, FORMATS, readPlan } from '../plan/read-plan.js';
import type { Baseline } from '../tooling/baseline.js';
import { byIdentity } from '../tooling/reports/test-case.js';
import type { Bookkeeping, PlanRun } from './assignment.js';
import { backlogOf } from './backlog.js';

/** The id of the round that merges the base into the branch. */
export const UPDATE = '(update)';

/** The name and commit of the revision that the branch is to be merged into. */
export async function baseOf(dir: string, base: string | undefined) {
  const name = base ?? branchName(await branchOf(dir));
  const commit = await resolveRevision(dir, `${name}^{commit}`);
  if (!commit && base) throw invalid(`"${base}" is not a commit of this repository.`);
  return { name, commit };
}

/** The `(update)` round as an item, if the base has commits that the branch lacks. */
export async function updateItem(run: PlanRun): Promise<(CheckedItem & { merges: string }) | undefined> {
  const { name, commit } = await baseOf(run.resources.dir, run.base);
  const { branch } = run.opening;
  if (!commit || (await forkPoint(run.resources.dir, commit, [branchRef(branch)])) === commit) return undefined;
  const text = `${name} has moved since this branch began, and is merged into it. Keep the behaviour and the tests of both.`;
  const item = { id: UPDATE, title: `Update from ${name}`, text, status: 'todo', needs: [], tasks: [], criteria: [] };
  return { ...item, key: name, merges: commit };
}

/** The round begins from git's own merge, so that its gates see only what an author adds to that. Call it in a step. */
export async function startUpdate(run: PlanRun, merges: string, worktree: Worktree, watch: Watch): Promise<Start> {
  const { branch, resources } = run;
  const { repository, dir, record } = resources;
  const head = (await branch.queue(() => branch.tip(worktree, watch))) as string;
  const [fork, merge] = await Promise.all([
    forkPoint(dir, head, [merges]),
    mergeCommits(repository.root, head, merges),
  ]);

  // Where the base has changed a plan's file, its version wins, and the boxes are ticked again later.
  const plans = new Set([...run.opening.files, ...record.values('plan').flatMap(({ files }) => files)]);
  const replanned = (await listChanges(dir, await treeOf(dir, fork), merges)).flatMap(({ path }) =>
    plans.has(path) ? path : [],
  );
  const tree = await withPathsFrom({ dir, tree: merge.tree }, await treeOf(dir, merges), replanned);
  const conflicts = inProject(repository, merge.conflicts).filter((path) => !replanned.includes(path));

  const sides: Baseline[] = [];
  for (const commit of [fork, head, merges])
    sides.push((await branch.tools?.baselineAt(commit, worktree, watch.signal)) as Baseline);
  const log = await commitsOn(dir, [merges], [head], ['--no-merges', '--max-count=30']);
  const report = `These files conflict. In each marked place this branch's side comes first. A file without markers was deleted on one side, or is not text.\n${bullets(conflicts)}\n\nThe other side's commits:\n${bullets(log.map(({ subject }) => subject))}`;
  const findings = [
    { rule: 'merge-conflict', severity: 'error' as const, message: `It conflicted in ${listed(conflicts)}.` },
  ];
  return {
    head,
    headTree: tree,
    draft: { dir, base: tree, tree },
    baseline: mergeBaselines(sides as [Baseline, Baseline, Baseline], tree),
    omitsIgnoredFiles: branch.tools?.omitsIgnoredFiles,
    conflicts,
    mergeFailure: conflicts.length > 0 ? { head, tree, conflicts, findings, report } : undefined,
  };
}

/**
 * A three-way merge of baselines: a test is expected unless one side removed it, and may fail if one side left it
 * failing.
 */
function mergeBaselines([fork, ours, theirs]: [Baseline, Baseline, Baseline], tree: string): Baseline {
  const [before, own, other] = [byIdentity(fork.tests), byIdentity(ours.tests), byIdentity(theirs.tests)];
  const tests = [...new Map([...own, ...other])].flatMap(([id, test]) => {
    const [old, mine] = [before.get(id), own.get(id)];
    if (old && !(mine && other.has(id))) return [];
    return mine && old?.status === test.status && mine.status !== test.status ? mine : test;
  });
  const commands = theirs.commands.map((result) => {
    const mine = ours.commands.find(({ command }) => command === result.command);
    return result.exitCode === 0 && mine?.exitCode ? mine : result;
  });
  return { ...theirs, tree, tests, commands, coverage: undefined };
}

export function updateBooks({ resources: { dir: project, record }, opening, books }: PlanRun): Bookkeeping {
  async function tickAgain(dir: string): Promise<void> {
    for (const [mark, { path }] of record.all('plan')) {
      // The base may have deleted the plan, or left it unreadable.
      const plan = path && (await readPlan(dir, path).catch(() => undefined));
      if (!plan) continue;
      const landed = new Map((await backlogOf(project, plan, { branch: opening.branch, mark })).landed);
      const source = FORMATS.find(({ name }) => name === plan.format);
      for (const item of plan.items) if (landed.has(item.id) && item.status !== 'done') await source?.tick(dir, item);
    }
  }
  return {
    ...books,
    headerOf: ({ key }) => `Merge ${key} into ${opening.branch}`,
    recordsOf: () => ({ write: tickAgain }),
  };
}
