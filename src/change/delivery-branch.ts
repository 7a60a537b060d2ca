import pLimit from 'p-limit';
import { invalid } from '../core/errors.js';
import { hash } from '../core/hash.js';
import type { Scope } from '../core/scope.js';
import { excerpt, listed } from '../core/text.js';
import {
  branchName,
  branchRef,
  checkedOutIn,
  commitsOn,
  expectMovable,
  FIRST_PARENT,
  type MarkedCommit,
  moveRef,
  tipOf,
} from '../git/branch.js';
import { applyUncommitted, fastForward } from '../git/fast-forward.js';
import { isAncestor } from '../git/history.js';
import { listRefs, updateRefs } from '../git/refs.js';
import { branchOf, headOf, type Repository, resolveRevision, treeOf } from '../git/repository.js';
import type { Worktree } from '../git/worktree/worktree.js';
import { shellQuote } from '../system/process.js';
import { type BranchTools, problemsIn } from './branch-tools.js';

/** Where a delivery's commits go. It is journalled as the delivery begins. */
export interface Target {
  branch: string;
  /** The commit that is trusted without a check, and that the branch starts from if it does not exist. */
  base: string | undefined;
  /** The user's ref, fast-forwarded after each landing. `branch` then exists only while it is ahead of this ref. */
  follows?: string;
  /** Puts the work in the user's files at the end, uncommitted, instead of fast-forwarding `follows`. */
  leavesUncommitted?: boolean;
}

/** The branch that has the work, with a warning if the work could not reach the user's branch. */
export interface Closing {
  branch: string;
  warning?: string;
}

export type Watch = Pick<Scope, 'signal' | 'emit'>;

/** The target for work that should land on the user's current branch. */
export async function currentTarget(dir: string, branch: string): Promise<Target> {
  const [follows, base] = await Promise.all([branchOf(dir), headOf(dir)]);
  return { branch, base, follows };
}

/** The prefix of the refs that keep a branch's drafts until its delivery ends. */
export const draftRefs = (branch: string) => `refs/countersign/drafts/${hash(branch).slice(0, 12)}`;

export async function freeDrafts(root: string, branch: string): Promise<void> {
  await updateRefs(root, Object.fromEntries((await listRefs(root, draftRefs(branch))).map((ref) => [ref, undefined])));
}

export const describeCommits = (commits: readonly MarkedCommit[]) =>
  listed(
    commits.map(({ commit, subject }) => `${commit.slice(0, 10)} (${excerpt(subject, 60)})`),
    10,
  );

/** The branch that a delivery's work lands on. Each of its commits is checked before anything is built on it. */
export class DeliveryBranch {
  /** Serialises landings, and reads of the tip. */
  readonly queue = pLimit(1);
  /** The last tip that this process made or checked. */
  #checked: string | undefined;
  /** The branch's own tip when it was last read. */
  #own: string | undefined;

  /** Without `tools` a merge cannot be checked, so the work is never merged with the user's new commits. */
  constructor(
    readonly repository: Repository,
    readonly target: Target,
    readonly tools?: BranchTools,
  ) {}

  /** The commit to build on. Call it in the queue. */
  async tip(worktree: Worktree, watch: Watch): Promise<string | undefined> {
    const { root } = this.repository;
    const { branch, base, follows, leavesUncommitted } = this.target;
    const own = await tipOf(root, branch);
    if (!own && base && !follows)
      throw invalid(`The branch ${branch} has been deleted. Bring it back, or cancel the run and start again.`);
    if (own && own !== this.#checked) await this.#vouchFor(own, worktree, watch);
    [this.#own, this.#checked] = [own, own];
    const theirs = follows && this.tools && !leavesUncommitted && (await resolveRevision(root, follows));
    if (!theirs) return own ?? base;
    // A detached HEAD may have gone anywhere, so it counts only while it is ahead.
    const last = own ?? (follows === 'HEAD' ? base : undefined);
    return !last || (await isAncestor(root, last, theirs)) ? theirs : last;
  }

  /** Finds the commit that a step made after `head`, in case its process died before journalling it. */
  async find(step: string, head: string | undefined): Promise<string | undefined> {
    const { branch, follows } = this.target;
    const commits = await commitsOn(this.repository.root, [branchRef(branch), follows], [head]);
    return commits.find(({ trailers }) => trailers.Step === step)?.commit;
  }

  /** Moves the branch to a commit that was made on the last `tip`. Git refuses if someone else has moved it since. */
  async advance(commit: string): Promise<void> {
    const { root } = this.repository;
    const { branch } = this.target;
    if (this.#own) await expectMovable(root, branch);
    await moveRef(root, branchRef(branch), commit, this.#own, 'land');
    this.#checked = commit;
  }

  /** Fast-forwards the user's branch to `commit`. Resolves to a warning if it cannot. */
  async follow(commit: string): Promise<string | undefined> {
    const { follows, leavesUncommitted } = this.target;
    if (!follows || leavesUncommitted) return undefined;
    const obstacle = await fastForward(this.repository, follows, commit);
    if (!obstacle && follows !== 'HEAD') await this.#delete(commit);
    return obstacle && this.#whyKept(obstacle);
  }

  /** The commits that somebody else has put on the branch. */
  async foreignCommits(): Promise<MarkedCommit[]> {
    const { branch, base, follows } = this.target;
    const commits = await commitsOn(this.repository.root, [branchRef(branch)], [base, follows], FIRST_PARENT);
    return commits.filter(({ trailers }) => !trailers.Step);
  }

  /** Moves any remaining work to the user's branch or files, and deletes the draft refs. */
  close(worktree: Worktree, watch: Watch): Promise<Closing> {
    const { root } = this.repository;
    const { branch, base, follows, leavesUncommitted } = this.target;
    return this.queue(async () => {
      await freeDrafts(root, branch);
      if (!follows) return { branch };
      await this.tip(worktree, watch);
      const own = this.#own;
      if (!own) return { branch: branchName(follows) };
      const obstacle = await (leavesUncommitted
        ? applyUncommitted(this.repository, await treeOf(root, base), own)
        : fastForward(this.repository, follows, own));
      if (obstacle) return { branch, warning: this.#whyKept(obstacle) };
      await this.#delete(own);
      return { branch: branchName(follows) };
    });
  }

  #whyKept(obstacle: string): string {
    const { branch, leavesUncommitted } = this.target;
    const merge = `git merge ${leavesUncommitted ? '--squash ' : ''}${shellQuote(branch)}`;
    return `The commits stay on the branch ${branch}. ${obstacle} To take them, commit or stash your own work, and run: ${merge}`;
  }

  async #delete(tip: string): Promise<void> {
    const { root } = this.repository;
    const { branch } = this.target;
    if ((await tipOf(root, branch)) === tip && !(await checkedOutIn(root, branch)))
      await updateRefs(root, { [branchRef(branch)]: undefined });
  }

  /** Reports the commits up to `tip` that this delivery did not make, and throws unless the tools pass them. */
  async #vouchFor(tip: string, worktree: Worktree, { signal, emit }: Watch): Promise<void> {
    const { root } = this.repository;
    const { branch, base, follows } = this.target;
    if (tip === base && !this.#checked) return;
    if (this.#checked && !(await isAncestor(root, this.#checked, tip)))
      throw invalid(
        `The branch ${branch} was moved from ${this.#checked.slice(0, 10)}, and has lost work that had landed. Move it back, or resume without that work.`,
      );
    const commits = await commitsOn(root, [tip], [base, follows, this.#checked], FIRST_PARENT);
    // This process's commits end at `#checked`. An earlier process's are recognised by their trailers, unless a rebase
    // has made the `Tree` trailer stale.
    const ours = this.#checked
      ? -1
      : commits.findIndex(({ tree, trailers }) => trailers.Step && (trailers.Tree ?? tree) === tree);
    const foreign = ours < 0 ? commits : commits.slice(0, ours);
    if (foreign.length === 0) return;

    const whose = foreign.every(({ trailers }) => trailers.Step) ? 'have been rewritten' : 'this delivery did not make';
    const named = `The branch ${branch} has commits that ${whose}: ${describeCommits(foreign)}.`;
    if (!this.tools) throw invalid(`${named} Take them off it, and resume.`);
    const before =
      this.#checked ?? commits[ours]?.commit ?? (await resolveRevision(root, `${foreign.at(-1)?.commit}^`));
    const baseline = await this.tools.baselineAt(before, worktree, signal);
    const verdict = await this.tools.check(
      { tree: await treeOf(root, tip), head: tip },
      { baseline },
      worktree,
      signal,
    );
    if (verdict.status !== 'passed')
      throw invalid(
        `${named} The tools do not pass them. ${problemsIn(verdict)} Fix them or take them off it, and resume.`,
      );
    emit({
      type: 'progress',
      message: [`${named} The tools pass them.`, ...(verdict.tampering ?? []).map(({ message }) => message)].join(' '),
    });
  }
}
