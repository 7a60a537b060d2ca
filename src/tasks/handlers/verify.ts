import { inWorktree } from '../../change/in-worktree.js';
import { Worktrees } from '../../change/worktrees.js';
import type { Artifact, Gate } from '../../core/gate.js';
import { revise } from '../../core/revise.js';
import type { Scope } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { Checkout } from '../../git/checkout.js';
import { treeAt } from '../../git/history.js';
import { headOf, headTree, repositoryOf, resolveRevision, resolveTree, treeOf } from '../../git/repository.js';
import { type Snapshot, takeSnapshot } from '../../git/snapshot.js';
import { listChanges } from '../../git/trees.js';
import type { Worktree } from '../../git/worktree/worktree.js';
import { ReviewPanel } from '../../review/review-panel.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import { contexts } from '../schemas.js';
import { briefing, errorsOf, type Job } from './job.js';

const FOCUS = 'Whether the change meets each condition of its approval';

/** Measures the change in a worktree. A reviewer also reads it when an approval set conditions. */
export async function verify(job: Job) {
  const { task, dir, board } = job;
  const { snapshot, head } = await changeOf(job);
  const changed = (await listChanges(dir, snapshot.base, snapshot.tree)).map(({ path }) => path);
  const { files_changed: claimed } = contexts.verify_fix.parse(task.context);
  const absent = claimed.filter((file) => !changed.includes(file.replace(/^\.\//, '')));
  // Only in round 1: a fix for QA's findings may rightly revert a file, which removes it from the change.
  if (changed.length === 0 || (absent.length > 0 && task.round === 1))
    return { status: 'failed', summary: `The checkout has no change to ${absent.join(', ') || 'any file'}.` };
  const parent = await board.get(task.parentId as number);
  const inputs = briefing({ ...task, context: { ...parent?.context, ...task.context }, plan: parent?.plan });
  const worktrees = new Worktrees(await repositoryOf(dir), job.checkoutOptions);
  const input = [snapshot.base, snapshot.tree];
  return job
    .run(async (scope) =>
      judge(job, { snapshot, head, inputs }, await worktrees.get(), scope.child('verify', { input })),
    )
    .finally(() => worktrees.release());
}

/** The change to verify: the commit that the developer named, or else the files in the checkout. */
async function changeOf(job: Job): Promise<{ snapshot: Snapshot; head: string | undefined }> {
  const { task, dir } = job;
  const { base: given, commit: named } = contexts.verify_fix.parse(task.context);
  const [base, head] = [given ?? (await startOf(job)), await headOf(dir)];
  const commit = named && (await resolveRevision(dir, `${named}^{commit}`));
  if (commit)
    return { snapshot: { dir, base: await resolveTree(dir, base), tree: await treeOf(dir, commit) }, head: commit };
  // If the work is committed, untracked files are the user's. Otherwise they may be part of the work.
  const tracked = await (await Checkout.open(dir)).snapshot({ base });
  const isCommitted = given !== undefined && given !== head && tracked.tree === (await headTree(dir));
  return { snapshot: isCommitted ? tracked : await takeSnapshot(dir, { base }), head };
}

async function judge(
  { task, agent, tooling, board }: Job,
  { snapshot, head, inputs }: { snapshot: Snapshot; head: string | undefined; inputs: Artifact[] },
  worktree: Worktree,
  scope: Scope,
) {
  const contents = { tree: snapshot.tree, head };
  const { minCoverage: minimum, maxFileLines } = board.thresholds;
  const coverage = tooling.coverage && { minimum, ...tooling.coverage };
  const tools = new ToolingGate({ waiverReviewer: agent, maxFileLines, ...tooling, coverage });
  const baseline = await scope.step('baseline', async ({ signal }) => {
    await worktree.place(contents, signal);
    return baselineAt({ ...snapshot, dir: worktree.dir }, tools, signal);
  });
  const gates: Gate<Snapshot>[] = [tools.against(baseline)];
  if (task.conditions.length > 0) gates.push(new ReviewPanel({ reviewers: [{ agent, focus: FOCUS }] }));
  const { status, checks, reason } = await revise({
    initial: snapshot,
    gates: gates.map((gate) => inWorktree(gate, worktree, () => contents)),
    inputs,
    scope,
  });

  const findings = errorsOf(checks.at(-1)?.verdict);
  if (status === 'exhausted')
    return { status: 'failed', summary: excerpt(findings[0] ?? reason ?? status, 300), findings };
  if (status !== 'passed')
    return {
      status: 'inconclusive',
      summary: excerpt(checks.at(-1)?.verdict.findings[0]?.message ?? reason ?? status, 300),
    };
  if (coverage || minimum === 0) return { status, summary: checks[0]?.verdict.summary };
  return {
    status: 'inconclusive',
    summary: `The tests pass, and the ${minimum}% of coverage cannot be measured. Set \`tooling.coverage\`, or \`thresholds.minCoverage\` to 0.`,
  };
}

/** The project's git tree at the time when the root task was created. */
async function startOf({ task, board, dir }: Job): Promise<string> {
  const { createdAt } = await board.tree(task.id);
  return treeAt(dir, createdAt);
}

/** A baseline with the base's tree, so that tampering shows, and with no failures, so that none is excused as old. */
async function baselineAt(snapshot: Snapshot, tools: ToolingGate, signal: AbortSignal) {
  const now = await tools.baselineOf(snapshot, signal);
  return {
    ...now,
    tree: await treeOf(snapshot.dir, snapshot.base),
    tests: now.tests.filter(({ status }) => status !== 'failed'),
    commands: now.commands.filter(({ exitCode }) => exitCode === 0),
  };
}
