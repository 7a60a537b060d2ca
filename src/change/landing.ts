import { join } from 'node:path';
import { bullets } from '../agent/prompt.js';
import { hasCode } from '../core/errors.js';
import { readTextIfPresent, writeText } from '../core/files.js';
import type { Artifact, Finding, Verdict } from '../core/gate.js';
import { listed } from '../core/text.js';
import { mergeTrees } from '../git/branch.js';
import { asTrailer, createCommit, createInternalCommit } from '../git/commit.js';
import { updateRefs } from '../git/refs.js';
import { inProject, projectDir, treeOf } from '../git/repository.js';
import { ignoredAmong } from '../git/untracked.js';
import type { Worktree } from '../git/worktree/worktree.js';
import { formatFeedback } from '../report/markdown.js';
import { toBaseline } from '../tooling/baseline.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import { problemsIn } from './branch-tools.js';
import { type DeliveryBranch, draftRefs, type Watch } from './delivery-branch.js';
import { landWithTests } from './land-with-tests.js';

/** Bookkeeping files that are committed with the work, such as a plan with its boxes ticked. */
export interface Records {
  /** Edits the files in `dir`. It is called again after a crash. */
  write(dir: string): unknown;
  /** Whether `write` has side effects, such as closing a ticket, and so must wait until a merge has passed. */
  hasEffects?: boolean;
  /** The files that `write` may edit. Git-ignored ones cannot be committed, so are copied to the user's checkout. */
  paths?: readonly string[];
}

/** A commit's message and trailers, and what it holds besides the work. */
export interface CommitPlan {
  message: string;
  trailers?: Record<string, string>;
  records?: Records;
  /** Hidden tests that the work has passed. They are left out if the tools refuse them, as a linter may. */
  tests?: readonly Artifact[] | undefined;
  /** Whether to commit even if no file changes. */
  allowEmpty?: boolean;
  /** A commit that the work has merged, which becomes the second parent. */
  merges?: string | undefined;
}

/** A commit that is ready to land. Without `work`, it holds only `records`. */
export interface Candidate extends CommitPlan {
  /** The value of the commit's `Step` trailer, which keeps it from landing twice after a crash. */
  step: string;
  /** The commit that the work was based on. */
  head: string | undefined;
  /** The tree that passed its gates, with the tooling gate's verdict if that gate ran. */
  work?: { tree: string; verdict: ToolingVerdict | undefined };
  /** Whether the records are the user's own files. Such a commit is not checked: it is the base for later work. */
  isBase?: boolean;
}

/** Why work that passed alone cannot land on the tip `head`. `tree` is the merge of the two. */
export interface MergeFailure {
  head: string | undefined;
  tree: string;
  conflicts: string[];
  findings: Finding[];
  /** The failure as text for the author's prompt. */
  report: string;
}

/** Work that is on the branch. */
export interface Landed {
  /** Absent when no file changed. */
  commit?: string;
  /** Why the hidden tests were left out of the commit. */
  testsLeftOut?: string;
  /** The tools' summary for the landed commit, and how many more tests it has than its parent. */
  tools?: { summary: string | undefined; testsAdded: number };
}

export type Landing =
  Landed | { mergeFailure: MergeFailure } | { refusal: string; tree: string; parent: string | undefined };

/**
 * Lands a candidate: merges it with the tip, adds the records, commits, checks that commit, and moves the branch. Every
 * commit lands through here.
 */
export function land(branch: DeliveryBranch, candidate: Candidate, worktree: Worktree, watch: Watch): Promise<Landing> {
  const step = asTrailer(candidate.step);
  async function attempt(): Promise<Landing> {
    watch.signal.throwIfAborted();
    const tip = await branch.tip(worktree, watch);
    const made = (tip !== candidate.head || branch.target.follows) && (await branch.find(step, candidate.head));
    if (made) return { commit: made };
    const landAs = (each: Candidate) => landOn(tip, branch, each, worktree, watch.signal);
    return landWithTests({ ...candidate, step }, landAs).catch(async (error) => {
      // Git refuses to move the branch if someone has committed to it meanwhile. In that case, retry on the new tip.
      if (!hasCode(error, 'git') || (await branch.tip(worktree, watch)) === tip) throw error;
      return attempt();
    });
  }
  return branch.queue(async () => {
    const landing = await attempt();
    const message = 'commit' in landing && landing.commit && (await branch.follow(landing.commit));
    if (message) watch.emit({ type: 'progress', message });
    return landing;
  });
}

async function landOn(
  tip: string | undefined,
  branch: DeliveryBranch,
  candidate: Candidate,
  worktree: Worktree,
  signal: AbortSignal,
): Promise<Landing> {
  const { repository, target, tools } = branch;
  const { root } = repository;
  const { head, work, records, message, step } = candidate;
  const tipTree = await treeOf(root, tip);
  const isMerged = work !== undefined && tip !== head;
  const merge = isMerged
    ? await mergeTrees(root, head, tipTree, work.tree)
    : { tree: work?.tree ?? tipTree, conflicts: [] };
  const conflicts = inProject(repository, merge.conflicts);
  async function sendBack(report: string, findings: Finding[]): Promise<Landing> {
    await updateRefs(root, { [`${draftRefs(target.branch)}/${merge.tree}`]: merge.tree });
    return { mergeFailure: { head: tip, tree: merge.tree, conflicts, findings, report } };
  }
  if (conflicts.length > 0)
    return sendBack(
      `These files conflict. In each marked place the branch's side comes first, and yours second. A file without markers was deleted on one side, or is not text.\n${bullets(conflicts)}`,
      [
        {
          rule: 'merge-conflict',
          severity: 'error',
          message: `It conflicted with the branch in ${listed(conflicts)}.`,
        },
      ],
    );

  let passed = isMerged ? undefined : work?.verdict;
  /** Resolves to a merge failure or a refusal if the tools reject a tree. They never run twice on the same tree. */
  async function check(tree: string, commit?: string): Promise<Landing | undefined> {
    if (!tools || candidate.isBase) return undefined;
    if (passed?.tree === tree) return void tools.remember(toBaseline(passed));
    // Records change no code, so they land even in a project whose tools cannot be run.
    const baseline =
      (passed && toBaseline(passed)) ??
      (await tools
        .baselineAt(tip, worktree, signal)
        .catch((error) => (!work && hasCode(error, 'inconclusive') ? undefined : Promise.reject(error))));
    if (!baseline) return undefined;
    const verdict = await tools.check(
      { tree, head: tip, commit },
      { baseline, waivers: work?.verdict?.waivers },
      worktree,
      signal,
    );
    if (verdict.status !== 'passed')
      return isMerged && !passed && verdict.status === 'failed'
        ? sendBack(...reportOn(verdict))
        : { refusal: whyRefused(verdict), tree, parent: tip };
    passed = verdict as ToolingVerdict;
    return undefined;
  }

  const early = isMerged && records?.hasEffects && (await check(merge.tree));
  if (early) return early;
  const { tree, copyIgnored } = records
    ? await addRecords(records, { tree: merge.tree, head: tip }, worktree, projectDir(repository), signal)
    : { tree: merge.tree };
  if (tree === tipTree && !candidate.allowEmpty) {
    await copyIgnored?.();
    return {};
  }
  const trailers = {
    ...candidate.trailers,
    ...(work && !worktree.repository.sandbox && { Sandbox: 'off' }),
    Tree: tree,
    Step: step,
  };
  const commit = await (target.leavesUncommitted ? createInternalCommit : createCommit)(root, {
    tree,
    parent: tip,
    merges: candidate.merges,
    message,
    trailers,
  });
  const failure = await check(tree, commit);
  if (failure) return failure;
  await copyIgnored?.();
  const before = work && (await tools?.known(tipTree));
  await branch.advance(commit);
  if (!before || !passed) return { commit };
  return {
    commit,
    tools: { summary: passed.summary, testsAdded: Math.max(0, passed.tests.length - before.tests.length) },
  };
}

function reportOn(verdict: Verdict): [string, Finding[]] {
  const report = formatFeedback({ name: 'the merged work', gate: 'tooling', attempt: 1, maxAttempts: 1, verdict });
  return [report, verdict.findings.filter(({ severity }) => severity === 'error')];
}

function whyRefused(verdict: Verdict): string {
  const what =
    verdict.status === 'failed'
      ? 'The tools fail once the ticks and records are added'
      : 'The commit could not be checked';
  return `${what}. ${problemsIn(verdict)}`;
}

function addRecords(
  { write, paths = [] }: Records,
  contents: { tree: string; head: string | undefined },
  worktree: Worktree,
  project: string,
  signal: AbortSignal,
) {
  const { dir } = worktree;
  return worktree.inTurn(async () => {
    // Writing records needs no packages, so ignore a failed install. The check that follows reports it.
    await worktree.place(contents, signal).catch((error) => hasCode(error, 'inconclusive') || Promise.reject(error));
    const ignored = paths.length > 0 ? await ignoredAmong(dir, paths) : [];
    const read = () => Promise.all(ignored.map((path) => readTextIfPresent(join(dir, path))));
    const before = await read();
    await write(dir);
    const after = await read();
    async function copyIgnored(): Promise<void> {
      for (const [index, path] of ignored.entries()) {
        const [file, text] = [join(project, path), after[index]];
        // Do not overwrite a file that the user has edited meanwhile.
        if (text !== undefined && text !== before[index] && (await readTextIfPresent(file)) === before[index])
          await writeText(file, text);
      }
    }
    return { tree: await worktree.readTree(), copyIgnored };
  });
}
