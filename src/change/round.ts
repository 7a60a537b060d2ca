import { CountersignError, NotAcceptedError } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import type { Revision } from '../core/revise.js';
import type { Scope } from '../core/scope.js';
import { updateRefs } from '../git/refs.js';
import { projectDir, treeOf } from '../git/repository.js';
import { listChanges, withPathsFrom } from '../git/trees.js';
import type { Worktree } from '../git/worktree/worktree.js';
import type { Baseline } from '../tooling/baseline.js';
import { type DeliveryBranch, draftRefs, type Watch } from './delivery-branch.js';
import type { CodeDraft } from './draft.js';
import { conflictsResolved } from './findings.js';
import { type CommitPlan, type Landed, land, type MergeFailure } from './landing.js';
import { finalChecks, toolingVerdictIn } from './verdicts.js';
import { type Rules, type Stage, Workspace } from './workspace.js';

/** One piece of work that is to become one commit. */
export interface Change {
  /** Identifies the change in its commit's `Step` trailer. */
  id: string;
  branch: DeliveryBranch;
  worktree: Worktree;
  /** The ref that holds the change's edits until they land. */
  shelf: string;
  rules: Rules;
  /** Files whose edits by the author are dropped from the commit, such as a plan that it ticked itself. */
  discardsEditsTo?: readonly string[];
  commit(passed: Revision<CodeDraft>, filesChanged: string[]): CommitPlan;
}

/** Where a round begins. */
export interface Start {
  head: string | undefined;
  headTree: string;
  /** The first draft: `headTree`, or the merged tree after a merge failure. */
  draft: CodeDraft;
  baseline?: Baseline | undefined;
  /** Whether the round's drafts are checked without the user's ignored files. */
  omitsIgnoredFiles?: boolean | undefined;
  mergeFailure?: MergeFailure | undefined;
  /** The files in which the author will find the markers of a conflict. */
  conflicts?: string[] | undefined;
}

/** How a round ended. A `mergeFailure` calls for another round. Otherwise, accepted work has landed. */
export interface Round extends Revision<CodeDraft>, Landed {
  shelved?: string;
  filesChanged: string[];
  mergeFailure?: MergeFailure;
  endedAt: number;
}

const MERGE_TASK = `Your work had passed its checks, but other work has landed since. The directory now holds the two merged, and
"what the merge showed" says what is wrong with that. Make both work together. The other work has been accepted, so its
behaviour and its tests must stay.`;

/** What an author is told after a merge failure. */
export function mergeBriefing({ report }: MergeFailure): { task: string; input: Artifact } {
  return { task: MERGE_TASK, input: { name: 'what the merge showed', content: report } };
}

/** Finds the commit to build on, and takes its baseline. Call it in a step. */
export async function startRound(
  { branch, worktree }: Pick<Change, 'branch' | 'worktree'>,
  mergeFailure: MergeFailure | undefined,
  watch: Watch,
): Promise<Start> {
  const dir = projectDir(branch.repository);
  const head = mergeFailure ? mergeFailure.head : await branch.queue(() => branch.tip(worktree, watch));
  const baseline = await branch.tools?.baselineAt(head, worktree, watch.signal);
  const base = baseline?.tree ?? (await treeOf(dir, head));
  return {
    head,
    headTree: base,
    draft: { dir, base, tree: mergeFailure?.tree ?? base },
    baseline,
    omitsIgnoredFiles: branch.tools?.omitsIgnoredFiles,
    mergeFailure,
    conflicts: mergeFailure?.conflicts,
  };
}

/** Runs `work` in the worktree, and lands the result if it passes. Work that does not land stays shelved. */
export async function runRound(
  scope: Scope,
  change: Change,
  { head, headTree, draft, omitsIgnoredFiles, conflicts = [] }: Start,
  work: (workspace: Workspace) => Promise<Revision<CodeDraft>>,
): Promise<Round> {
  const { branch, worktree, shelf, rules } = change;
  if (branch.tools) branch.tools.omitsIgnoredFiles ??= omitsIgnoredFiles;
  const hasConflicts = conflicts.length > 0;
  const treeGates = [...(hasConflicts ? [conflictsResolved(conflicts)] : []), ...(rules.treeGates ?? [])];
  const site = {
    worktree,
    head,
    headTree,
    omitsIgnoredFiles,
    hasConflicts,
    shelf,
    drafts: draftRefs(branch.target.branch),
  };
  const workspace = new Workspace(site, { ...rules, treeGates });
  const revision = await work(workspace).catch(asRevision);

  const ended = await scope.step('land', async (): Promise<Omit<Round, keyof Revision<CodeDraft>> & Partial<Round>> => {
    const { dir } = draft;
    const { accepted, subject, checks } = revision;
    const changedIn = async (tree = headTree) => (await listChanges(dir, headTree, tree)).map(({ path }) => path);
    if (!accepted || !subject) {
      const saved = await workspace.savedTree();
      return { filesChanged: await changedIn(saved), shelved: saved && shelf, endedAt: Date.now() };
    }
    const tree = await withPathsFrom(subject, headTree, change.discardsEditsTo ?? []);
    const filesChanged = await changedIn(tree);
    const work = { tree, verdict: toolingVerdictIn(finalChecks(checks)) };
    const landing = await land(
      branch,
      { ...change.commit(revision, filesChanged), step: change.id, head, work },
      worktree,
      scope,
    );
    const common = { filesChanged, endedAt: Date.now() };
    if ('refusal' in landing)
      return {
        ...common,
        status: 'inconclusive',
        accepted: false,
        reason: landing.refusal,
        shelved: (await workspace.savedTree()) && shelf,
      };
    if (!('mergeFailure' in landing)) await updateRefs(dir, { [shelf]: undefined });
    return { ...common, ...landing };
  });
  return { ...revision, ...ended };
}

/**
 * Runs rounds of one revision loop each, until one ends without a merge failure. Rounds need no limit, since each merge
 * failure means that other work has landed.
 */
export async function deliverChange(
  outer: Scope,
  change: Change,
  stageFor: (scope: Scope, start: Start) => Promise<Omit<Stage, 'from' | 'isFinal' | 'scope'>>,
): Promise<Round & Pick<Start, 'head'>> {
  let failure: MergeFailure | undefined;
  for (let number = 1; ; number++) {
    const scope = outer.child(`round ${number}`);
    const start = await scope.step('start', () => startRound(change, failure, scope));
    const round = await runRound(scope, change, start, async (workspace) => {
      const stage = { ...(await stageFor(scope, start)), scope, from: start.draft, isFinal: true };
      if (!start.mergeFailure) return workspace.revise(stage);
      const { task, input } = mergeBriefing(start.mergeFailure);
      return workspace.revise({
        ...stage,
        author: { ...stage.author, task },
        inputs: [...(stage.inputs ?? []), input],
      });
    });
    failure = round.mergeFailure;
    if (!failure) return { ...round, head: start.head };
  }
}

/** Turns an error that is the work's fault into an unaccepted revision. Rethrows errors of the environment. */
function asRevision(error: unknown): Revision<CodeDraft> {
  const isFault =
    error instanceof CountersignError &&
    ['not-accepted', 'inconclusive', 'invalid-reply', 'timeout'].includes(error.code);
  if (!isFault) throw error;
  const status =
    error instanceof NotAcceptedError ? error.status : error.code === 'inconclusive' ? error.code : 'exhausted';
  return { status, accepted: false, reason: error.message, drafts: [], checks: [] };
}
