import { hasCode } from '../core/errors.js';
import { hash } from '../core/hash.js';
import type { Revision } from '../core/revise.js';
import { passThrough, type Scope } from '../core/scope.js';
import { warn } from '../core/warn.js';
import { expectIdentity } from '../git/commit.js';
import { shelfRef } from '../git/refs.js';
import { resolveRevision, treeOf } from '../git/repository.js';
import type { Worktree } from '../git/worktree/worktree.js';
import { ToolingGate } from '../tooling/tooling-gate.js';
import { BranchTools } from './branch-tools.js';
import { currentTarget, DeliveryBranch, freeDrafts } from './delivery-branch.js';
import type { CodeDraft } from './draft.js';
import { checkChangeOptions, type VerifiedChangeOptions } from './options.js';
import { type Change, runRound } from './round.js';
import { describeChecks, finalChecks, trailersFor, waiversIn } from './verdicts.js';
import { Worktrees } from './worktrees.js';

/** How a {@link verifiedChange} ended. */
export interface ChangeResult extends Revision<CodeDraft> {
  /**
   * Absent when the work was not accepted, or changed no file. Its trailers name the tree that passed, the checks and
   * any waivers.
   */
  commit?: string;
  /** The branch that has the commit, if the current one could not be fast-forwarded to it. `reason` says why. */
  branch?: string;
  /** The ref that holds the edits of work that was not accepted. */
  shelved?: string;
  /** What the last draft changed, relative to the project. */
  filesChanged: string[];
}

/**
 * Has an author work in a worktree until the gates pass, commits exactly what passed, and fast-forwards the current
 * branch to it. Work that does not pass is kept under a ref. The user may edit their checkout throughout.
 *
 * The work starts from the last commit, without the user's uncommitted edits. If the user commits meanwhile, it stays
 * on a branch of its own. Work that fails or is rejected, and an author that times out or gives no usable reply, throw
 * nothing: the result is not `accepted`. Any other error is thrown, after the edits are saved to a ref.
 */
export async function verifiedChange(options: VerifiedChangeOptions): Promise<ChangeResult> {
  checkChangeOptions(options);
  const { checkout, scope: outer = passThrough(options.signal) } = options;
  return outer.checkpoint('(change)', async (scope) => {
    const worktrees = new Worktrees(checkout.repository, checkout.options);
    // A suspended run never returns to this call, so release the worktrees when its signal aborts.
    const release = () => void worktrees.release().catch(() => {});
    if (options.scope) scope.signal.addEventListener('abort', release);
    try {
      return await makeChange(options, scope, worktrees);
    } finally {
      scope.signal.removeEventListener('abort', release);
      await worktrees.release();
    }
  });
}

/** Whether the gates can run without the user's ignored files. True unless the project's tools need those files. */
async function checksBare(gates: readonly object[], head: string | undefined, worktree: Worktree, signal: AbortSignal) {
  const tooling = gates.find((gate) => gate instanceof ToolingGate);
  if (!tooling || tooling.options.static || !(await worktree.getsIgnoredFiles())) return true;
  const tools = new BranchTools(tooling.options);
  // If the tools cannot be run, the tooling gate reports that later.
  await tools
    .baselineAt(head, worktree, signal)
    .catch((error) => hasCode(error, 'inconclusive') || Promise.reject(error));
  return tools.omitsIgnoredFiles ?? true;
}

async function makeChange(options: VerifiedChangeOptions, scope: Scope, worktrees: Worktrees): Promise<ChangeResult> {
  const { checkout, author, task, gates, inputs, maxAttempts, onExhausted, message, plan, waivers, waiverReviewer } =
    options;
  const { dir, repository } = checkout;
  const start = await scope.step('start', async ({ idempotencyKey: id, signal }) => {
    await expectIdentity(dir);
    const { follows, base: head } = await currentTarget(dir, '');
    const tree = await treeOf(dir, head);
    const omitsIgnoredFiles = await checksBare(gates, head, await worktrees.get(), signal);
    return { id, branch: follows, head, omitsIgnoredFiles, draft: { dir, base: head ?? tree, tree } };
  });
  const name = hash(start.id).slice(0, 12);
  const branch = new DeliveryBranch(repository, {
    branch: `countersign/change-${name}`,
    base: start.head,
    follows: start.branch,
  });
  const change: Change = {
    id: start.id,
    branch,
    worktree: await worktrees.get(),
    shelf: shelfRef(`change/${name}`),
    rules: { plan, waivers, waiverReviewer, mayRetakeBaseline: true },
    commit({ checks }) {
      const final = finalChecks(checks);
      return { message, trailers: trailersFor(describeChecks(final), waiversIn(final)) };
    },
  };
  const stage = { scope: scope.child('revise'), author: { author, task }, gates, inputs, maxAttempts, onExhausted };
  const { endedAt: _, ...result } = await runRound(
    scope,
    change,
    { ...start, headTree: start.draft.tree },
    (workspace) => workspace.revise({ ...stage, from: start.draft, isFinal: true }),
  ).catch(async (error) => {
    // A run can resume from the draft refs. Without a scope, nothing would use or delete them.
    if (!options.scope) await freeDrafts(dir, branch.target.branch);
    if (!options.scope && (await resolveRevision(dir, change.shelf)))
      warn('work-saved', `The change was cut short. Its edits are in ${change.shelf}`);
    throw error;
  });

  const closing = await scope.step('close', () => branch.close(change.worktree, scope));
  if (!closing.warning) return result;
  if (!options.scope) warn('work-on-branch', closing.warning);
  return { ...result, branch: closing.branch, reason: closing.warning };
}
