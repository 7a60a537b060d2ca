import { join } from 'node:path';
import { type Closing, currentTarget, type DeliveryBranch, type Target } from '../change/delivery-branch.js';
import { land, type Records } from '../change/landing.js';
import { writeText } from '../core/files.js';
import type { Artifact } from '../core/gate.js';
import { branchRef, commitsOn, expectMovable, moveRef, tipOf } from '../git/branch.js';
import { createInternalCommit } from '../git/commit.js';
import { isAncestor } from '../git/history.js';
import { updateRefs } from '../git/refs.js';
import { headOf, treeOf } from '../git/repository.js';
import { readStatus } from '../git/status.js';
import { isSandboxOff } from '../sandbox/options.js';
import type { WorkflowContext } from '../workflow/context.js';
import { shelvesOf } from './branch-names.js';
import { forgetUnmerged, noteIfMerged } from './record/merged.js';
import { UNCONFINED } from './result.js';
import type { RunResources } from './run-resources.js';

/** A run, with the branch that its work lands on. */
export interface Delivery {
  resources: RunResources;
  branch: DeliveryBranch;
  /** Problems found with the branch as the run began. */
  warnings: string[];
}

/** Where the user wants the work: left on its `branch`, on their `current` one, or in their `files`, uncommitted. */
export type Destination = 'branch' | 'current' | 'files';

/** Opens a branch for `work`, and then hands over what has landed on it. */
export async function onBranch<T>(
  ctx: WorkflowContext,
  resources: RunResources,
  { name, destination }: { name: string; destination: Destination },
  work: (delivery: Delivery) => Promise<T>,
): Promise<[T, Closing]> {
  const { warnings, ...target } = await ctx.step('branch', () => openBranch(resources, name, destination));
  for (const message of warnings) ctx.emit({ type: 'progress', message });
  if (isSandboxOff(resources.options.checkout?.sandbox))
    ctx.child('sandbox').emit({ type: 'progress', message: UNCONFINED });
  const branch = resources.branchAt(target);
  const result = await work({ resources, branch, warnings });
  return [result, await ctx.step('close', async () => branch.close(await resources.worktrees.get(), ctx))];
}

async function openBranch(
  { repository, dir, record }: RunResources,
  branch: string,
  destination: Destination,
): Promise<Target & { warnings: string[] }> {
  const [head, tip] = await Promise.all([headOf(dir), tipOf(dir, branch)]);
  const own = await commitsOn(dir, [tip], [head]);
  const staysApart = destination === 'branch';
  const isOurs = record.get('head')?.isOurs || branch.startsWith('countersign/');
  const hasWork = own.some(({ trailers }) => trailers.Item || !trailers.Plan);
  const isMerged = staysApart && (!tip || hasWork) && (await noteIfMerged(repository.root, tip, head, record));
  if (staysApart && !tip) await forgetUnmerged(repository.root, head, record);
  // A branch that we made restarts from HEAD unless it has unmerged work, to pick up the user's fixes and merges.
  const isReused = tip && (staysApart && !isOurs ? true : hasWork && !isMerged);
  const warnings: string[] = [];
  if (isReused && head && !staysApart && !(await isAncestor(dir, head, tip)))
    warnings.push(`The branch ${branch} lacks commits that your HEAD has. If the work needs them, merge them into it.`);
  if (!staysApart) {
    if ((await readStatus(repository.root)).some(({ staged }) => staged !== '?'))
      warnings.push('The work starts from your last commit, and does not see your uncommitted changes.');
    return { ...(await currentTarget(dir, branch)), leavesUncommitted: destination === 'files', warnings };
  }
  if (isReused)
    return {
      branch,
      base: isOurs || own.some(({ trailers }) => trailers.Step) ? head : tip,
      warnings,
    };
  await record.set('head', '', { ...record.get('head'), isOurs: true });
  // The next pull request must not include the previous one's plans or costs.
  if (!tip || isMerged || record.values('try').some(({ result }) => result?.commit === tip))
    for (const kind of ['plan', 'usage'] as const) await record.delete(kind);
  if (head && head !== tip) {
    if (tip) await expectMovable(dir, branch);
    await moveRef(dir, branchRef(branch), head, tip, 'start from HEAD');
  }
  return { branch, base: head, warnings };
}

/** Calls `read` with a worktree that holds the branch's tip. Call it in a step. */
export async function readingTip<T>(
  ctx: WorkflowContext,
  { resources, branch }: Delivery,
  read: (dir: string, tip: string | undefined, tree: string) => T | Promise<T>,
): Promise<T> {
  const worktree = await resources.worktrees.get();
  const head = await branch.queue(() => branch.tip(worktree, ctx));
  const tree = await treeOf(resources.dir, head);
  await worktree.place({ tree, head }, ctx.signal);
  return read(worktree.dir, head, tree);
}

/** Makes `Records` that write each of `files` whole. */
export function asRecords(files: readonly Artifact[]): Records {
  return {
    paths: files.map(({ name }) => name),
    write: (dir) => Promise.all(files.map(({ name, content }) => writeText(join(dir, name), content))),
  };
}

/** Commits record files without any work, once per scope. Resolves to a warning if the tools reject them. */
export function commitRecords(
  ctx: WorkflowContext,
  { resources, branch }: Delivery,
  message: string,
  recordsOf: () => Records | Promise<Records>,
): Promise<string[]> {
  const step = `${ctx.runId}/${ctx.path}/records`;
  return ctx.step('commit', async () => {
    const candidate = { step, head: branch.target.base, message, records: await recordsOf() };
    const landing = await land(branch, candidate, await resources.worktrees.get(), ctx);
    if (!('refusal' in landing)) return [];
    const ref = shelvesOf(branch.target.branch, ctx.runId, `records ${ctx.path}`);
    const commit = await createInternalCommit(resources.dir, { tree: landing.tree, parent: landing.parent, message });
    await updateRefs(resources.dir, { [ref]: commit });
    const warning = `"${message}" was not committed, and is in ${ref}. ${landing.refusal}`;
    ctx.emit({ type: 'progress', message: warning });
    return [warning];
  });
}
