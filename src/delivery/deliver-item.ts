import type { MergeFailure } from '../change/landing.js';
import { type Change, type Round, runRound, startRound } from '../change/round.js';
import { trailersFor } from '../change/verdicts.js';
import { excerpt } from '../core/text.js';
import { treeBeforeFirst } from '../git/history.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import type { CheckedItem } from '../plan/read-plan.js';
import type { WorkflowContext } from '../workflow/context.js';
import { type Assignment, briefingOf, settingsFor, termsOf } from './assignment.js';
import { sizeOf } from './backlog.js';
import { shelvesOf } from './branch-names.js';
import { addRound, describeOutcomes, evidenceIn, whyNot } from './evidence.js';
import { changeMade } from './gates.js';
import { agentFor, type ItemLog, ItemWork } from './phase.js';
import { hiddenVerdictIn } from './phases/hidden-tests.js';
import { mayChangeNothing, phasesFor } from './pipeline.js';
import type { ItemResult } from './result.js';
import { runPhases } from './run-phases.js';

/** What one round hands to the next. Rounds are numbered from 1. */
export interface Progress {
  result: ItemResult;
  rounds: number;
  mergeFailure?: MergeFailure | undefined;
  /** After a merge failure, the hidden tests that the merged work must pass too. */
  hiddenTests?: HiddenTestVerdict | undefined;
}

/**
 * Takes an item to the branch, or to a saved ref. Each time that the landing queue sends it back, its author gets a round on
 * the new tip. There is no limit to those, since each means that other work has landed.
 */
export async function deliverItem(ctx: WorkflowContext, assignment: Assignment, earlier: Progress): Promise<Progress> {
  const { item, opening } = assignment;
  const shelf = shelvesOf(opening.branch, ctx.runId, `${item.id} ${earlier.rounds + 1}`);
  for (let last = earlier; ; ) {
    const before = last;
    last = await ctx.checkpoint(String(before.rounds + 1), (scope) => deliverRound(scope, assignment, before, shelf));
    if (!last.mergeFailure) return last;
    const why = excerpt(last.mergeFailure.findings[0]?.message ?? '', 200);
    ctx.emit({ type: 'progress', message: `Item ${item.id} goes back to its author, on the new tip. ${why}` });
  }
}

/** Code that is already committed is reviewed from just before the first commit that names the item or adds its file. */
export function baseOfImplemented(dir: string, { id, key = id, file = '' }: CheckedItem): Promise<string> {
  return treeBeforeFirst(dir, [key, `story ${id}:`, `story ${id} `], file);
}

async function deliverRound(
  ctx: WorkflowContext,
  assignment: Assignment,
  before: Progress,
  shelf: string,
): Promise<Progress> {
  const { resources, branch, opening, books, item, ended } = assignment;
  const { plan, mark, files } = opening;
  const { tooling } = resources;
  const worktree = await resources.worktrees.get(assignment.slot);
  const { at: startedAt, ...start } = await ctx.step('start', async () => {
    const at = Date.now();
    const found = await startRound({ branch, worktree }, before.mergeFailure, ctx);
    const base = item.stage === 'implemented' ? await baseOfImplemented(resources.dir, item) : found.draft.base;
    return { ...found, at, draft: { ...found.draft, base } };
  });

  const settings = settingsFor(assignment);
  const log: ItemLog = { checks: [], claims: [], skipped: [] };
  let work: ItemWork | undefined;
  const resultOf = (
    round: Pick<Round, 'checks' | 'filesChanged' | 'endedAt' | 'mergeFailure' | 'accepted' | 'testsLeftOut'>,
  ): ItemResult => {
    const record = {
      ...log,
      final: round.accepted ? round.checks : [],
      baseline: start.baseline,
      startedAt,
      endedAt: round.endedAt,
      mergeFailure: round.mergeFailure,
      testsLeftOut: round.testsLeftOut,
    };
    const tests = (!round.testsLeftOut && hiddenVerdictIn(record.final)?.files) || [];
    return {
      ...addRound(before.result, record),
      ...(round.accepted &&
        !round.mergeFailure && {
          status: 'landed',
          reason: undefined,
          shelved: undefined,
          ...evidenceIn(assignment, record),
        }),
      ...(!worktree.repository.sandbox && { unconfined: true }),
      filesChanged: [...new Set([...round.filesChanged, ...tests.map(({ name }) => name)])].filter(
        (path) => !files.includes(path),
      ),
    };
  };
  const change: Change = {
    id: `${ctx.runId}/${ctx.path}`,
    branch,
    worktree,
    shelf,
    rules: {
      plan: books.planOf(item),
      treeGates: mayChangeNothing(item) ? [] : [changeMade([...files, item.file ?? ''])],
      waivers: tooling.waivers,
      waiverReviewer: 'waiverReviewer' in tooling ? tooling.waiverReviewer : agentFor(settings, 'qa', 'review'),
    },
    discardsEditsTo: books.keepsAuthorsEdits ? [] : files,
    commit({ checks }, filesChanged) {
      const result = resultOf({ accepted: true, checks, filesChanged, endedAt: Date.now() });
      const about = { Plan: mark, Item: item.id, Title: item.title, Size: sizeOf(item, plan).join(' ') };
      const others = () => [...ended.values()].filter(({ id }) => id !== item.id);
      return {
        message: books.subjectOf(item, filesChanged),
        trailers: { ...about, ...trailersFor(describeOutcomes(result), result.waivers) },
        records: books.recordsOf({ item: work?.item ?? item, result, claims: log.claims, final: checks, others }),
        tests: hiddenVerdictIn(checks)?.files,
        allowEmpty: item.status !== 'done',
      };
    },
  };
  const round = await runRound(ctx, change, start, async (workspace) => {
    const { draft, baseline } = start;
    work = new ItemWork({
      item,
      inputs: [termsOf(assignment), ...briefingOf(assignment)],
      draft,
      baseline,
      settings,
      scope: ctx,
      workspace,
      log,
    });
    const checks = await runPhases(work, phasesFor(assignment, start.mergeFailure, before.hiddenTests));
    return { status: 'passed', accepted: true, subject: work.draft, drafts: [work.draft], checks };
  });

  const { accepted, status, reason = '', commit, shelved, mergeFailure } = round;
  const ending: Partial<ItemResult> = accepted
    ? { commit }
    : { status: status === 'exhausted' ? 'failed' : 'blocked', reason: whyNot(reason, log.checks), shelved };
  const result = { ...resultOf(round), ...ending };
  if (!mergeFailure) ended.set(item.id, result);
  return {
    result,
    rounds: before.rounds + 1,
    mergeFailure,
    hiddenTests: mergeFailure && hiddenVerdictIn(round.checks),
  };
}
