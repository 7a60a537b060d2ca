import type { MergeFailure } from '../change/landing.js';
import { type Start, startRound } from '../change/round.js';
import { fingerprint } from '../core/hash.js';
import { asTrailer } from '../git/commit.js';
import { treeBeforeFirst } from '../git/history.js';
import type { Worktree } from '../git/worktree/worktree.js';
import type { CheckedItem } from '../plan/read-plan.js';
import type { WorkflowContext } from '../workflow/context.js';
import type { Assignment } from './assignment.js';
import type { Beginning } from './pipeline.js';
import type { Try } from './record/branch-record.js';
import { wordsOf } from './record/digest.js';
import { recall } from './record/recall.js';
import { savedWork } from './saved-work.js';
import { startUpdate } from './update.js';

/** How many characters of an item's text the branch's record keeps. */
const WORDS_KEPT = 4000;

interface RoundPlace {
  worktree: Worktree;
  shelf: string;
  /** The value of the `Step` trailer of the round's commit. */
  step: string;
  mergeFailure: MergeFailure | undefined;
}

/** Finds a round's starting commit, saved work and history, and notes the try in the record. Call it in a step. */
export async function beginRound(
  ctx: WorkflowContext,
  assignment: Assignment,
  { worktree, shelf, step, mergeFailure }: RoundPlace,
): Promise<Start & Beginning & { at: number }> {
  const { resources, branch, opening, item, merges } = assignment;
  const { repository, record, dir } = resources;
  const at = Date.now();
  const start =
    merges && !mergeFailure
      ? await startUpdate(assignment, merges, worktree, ctx)
      : await startRound({ branch, worktree }, mergeFailure, ctx);
  const base = item.stage === 'implemented' ? await baseOfImplemented(dir, item) : start.draft.base;
  const found = recall(record, assignment);
  const recalled = mergeFailure ? { ...found, lastTry: undefined } : found;
  const plan = [...opening.files, item.file ?? ''];
  const saved =
    mergeFailure || merges ? undefined : await savedWork(repository, recalled.shelves, start.headTree, plan);
  await noteTry(ctx.runId, assignment, { step: asTrailer(step) }, shelf);
  return {
    ...start,
    at,
    recalled,
    saved,
    conflicts: saved?.conflicts ?? start.conflicts,
    draft: { ...start.draft, base },
  };
}

/** Creates or updates the record's entry for this run's try at an item. */
export function noteTry(
  runId: string,
  { resources, opening, item, digest }: Assignment,
  more: Partial<Try>,
  shelf?: string,
) {
  const id = fingerprint([runId, item.id, digest]);
  const known = resources.record.get('try', id) ?? {
    runId,
    at: Date.now(),
    plan: opening.mark,
    digest,
    words: wordsOf(item).slice(0, WORDS_KEPT),
    formerName: new Map(opening.formerNames).get(item.id),
    shelves: [],
  };
  const shelves = [...new Set([...known.shelves, ...(shelf ? [shelf] : [])])];
  return resources.record.set('try', id, { ...known, ...more, shelves });
}

/** Code that is already committed is reviewed from just before the first commit that names the item or adds its file. */
export function baseOfImplemented(dir: string, { id, key = id, file = '' }: CheckedItem): Promise<string> {
  return treeBeforeFirst(dir, [key, `story ${id}:`, `story ${id} `], file);
}
