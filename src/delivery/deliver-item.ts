import type { MergeFailure } from '../change/landing.js';
import { type Change, type Round, runRound } from '../change/round.js';
import { trailersFor } from '../change/verdicts.js';
import { excerpt } from '../core/text.js';
import { asTrailer } from '../git/commit.js';
import { updateRefs } from '../git/refs.js';
import { listChanges } from '../git/trees.js';
import type { HiddenTestVerdict } from '../hidden-tests/verdict.js';
import type { WorkflowContext } from '../workflow/context.js';
import { type Assignment, briefingOf, historyOf, settingsFor, termsOf } from './assignment.js';
import { beginRound, noteTry } from './begin-round.js';
import { shelvesOf } from './branch-names.js';
import { messageFor } from './commit/commitlint.js';
import { wordingFor } from './commit/item-message.js';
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
 * Runs rounds until an item lands or is shelved. After each merge failure, its author gets another round on the new
 * tip. Rounds have no limit, since each merge failure means that other work has landed.
 */
export async function deliverItem(ctx: WorkflowContext, assignment: Assignment, earlier: Progress): Promise<Progress> {
  const { item, opening, digest } = assignment;
  const shelf = shelvesOf(opening.branch, ctx.runId, `${item.id} ${earlier.rounds + 1}`, digest);
  for (let last = earlier; ; ) {
    const before = last;
    last = await ctx.checkpoint(String(before.rounds + 1), (scope) => deliverRound(scope, assignment, before, shelf));
    if (!last.mergeFailure) return last;
    const why = excerpt(last.mergeFailure.findings[0]?.message ?? '', 200);
    ctx.emit({ type: 'progress', message: `Item ${item.id} goes back to its author, on the new tip. ${why}` });
  }
}

async function deliverRound(
  ctx: WorkflowContext,
  assignment: Assignment,
  before: Progress,
  shelf: string,
): Promise<Progress> {
  const { resources, branch, opening, books, item, ended, digest, kind } = assignment;
  const { mark, files } = opening;
  const { tooling } = resources;
  const worktree = await resources.worktrees.get(assignment.worktreeNumber);
  const step = `${ctx.runId}/${ctx.path} ${digest}`;
  const start = await ctx.step('start', () =>
    beginRound(ctx, assignment, { worktree, shelf, step, mergeFailure: before.mergeFailure }),
  );
  const { draft, baseline, recalled, saved, mergeFailure: cause } = start;

  const settings = settingsFor(assignment);
  const log: ItemLog = { checks: [], claims: [], skipped: [] };
  let work: ItemWork | undefined;
  let written: { message: string; warning?: string; breaking?: string | undefined } = { message: '' };
  const resultOf = (
    round: Pick<Round, 'checks' | 'filesChanged' | 'endedAt' | 'mergeFailure' | 'accepted' | 'testsLeftOut' | 'tools'>,
  ): ItemResult => {
    const final = round.accepted ? round.checks : [];
    const record = { ...round, ...log, final, baseline, startedAt: start.at };
    const tests = (!round.testsLeftOut && hiddenVerdictIn(final)?.files) || [];
    const { warning, ...message } = written;
    const facts = { warning, checkedItself: resources.agents.checkedItself(ctx) };
    return {
      ...addRound(before.result, record),
      ...(round.accepted && message),
      ...(round.accepted &&
        !round.mergeFailure && {
          status: 'landed',
          reason: undefined,
          shelved: undefined,
          ...evidenceIn(assignment, { ...record, ...facts }),
        }),
      ...(!worktree.repository.sandbox && { unconfined: true }),
      filesChanged: [...new Set([...round.filesChanged, ...tests.map(({ name }) => name)])].filter(
        (path) => !files.includes(path),
      ),
    };
  };

  /** After a merge failure, the author's proposal describes only the merge, so the first round's message is kept. */
  async function writeMessage(tree: string): Promise<typeof written> {
    const { message, breaking } = before.result;
    if (before.mergeFailure && message) return { message, breaking };
    const scope = ctx.child('commit');
    const changes = await scope.step('files', () => listChanges(draft.dir, start.headTree, tree));
    const paths = changes.flatMap(({ path }) => (files.includes(path) ? [] : path));
    const header = books.headerOf?.(item, paths);
    if (kind === 'update') return { message: header ?? '' };
    const wording = wordingFor(item, log.claims, paths, header);
    const linter = {
      worktree,
      contents: { tree: start.headTree, head: start.head },
      agent: agentFor(settings, 'developer', 'fix'),
    };
    return { ...(await messageFor(scope, wording, opening.convention, linter)), breaking: wording.breaking };
  }

  const change: Change = {
    id: step,
    branch,
    worktree,
    shelf,
    rules: {
      plan: books.planOf(item),
      treeGates: mayChangeNothing(assignment) ? [] : [changeMade([...files, item.file ?? ''])],
      waivers: tooling.waivers,
      waiverReviewer: 'waiverReviewer' in tooling ? tooling.waiverReviewer : agentFor(settings, 'qa', 'review'),
    },
    discardsEditsTo: books.keepsAuthorsEdits ? [] : files,
    commit({ checks }, filesChanged) {
      const result = resultOf({ accepted: true, checks, filesChanged, endedAt: Date.now() });
      const about = {
        ...(kind !== 'update' && { Plan: asTrailer(mark) }),
        Item: asTrailer(item.id),
        ...(!kind && { Digest: digest }),
      };
      const others = () => [...ended.values()].filter(({ id }) => id !== item.id);
      return {
        message: written.message,
        trailers: { ...about, ...trailersFor(describeOutcomes(result), result.waivers) },
        records: books.recordsOf({ item: work?.item ?? item, result, claims: log.claims, final: checks, others }),
        tests: hiddenVerdictIn(checks)?.files,
        allowEmpty: item.status !== 'done',
        merges: assignment.merges,
      };
    },
  };
  const round = await runRound(ctx, change, start, async (workspace) => {
    const inputs = [termsOf(assignment), ...briefingOf(assignment, recalled), ...historyOf(recalled, saved)];
    work = new ItemWork({ item, inputs, draft, baseline, settings, scope: ctx, workspace, log });
    const checks = await runPhases(
      work,
      phasesFor(assignment, { recalled, saved, mergeFailure: cause, kept: before.hiddenTests }),
    );
    written = await writeMessage(work.draft.tree);
    return { status: 'passed', accepted: true, subject: work.draft, drafts: [work.draft], checks };
  });

  const { accepted, status, reason = '', commit, shelved = before.result.shelved, mergeFailure } = round;
  const ending: Partial<ItemResult> = accepted
    ? { commit }
    : { status: status === 'exhausted' ? 'failed' : 'blocked', reason: whyNot(reason, log.checks), shelved };
  const result = { ...resultOf(round), ...ending };
  if (!mergeFailure) {
    ended.set(item.id, result);
    await ctx.step('record', async () => {
      const usage = (await resources.progressOf(ctx.runId)).of(item.id)?.usage ?? result.usage;
      await noteTry(ctx.runId, assignment, { result: { ...result, usage } });
      if (accepted) await updateRefs(draft.dir, Object.fromEntries(recalled.shelves.map((ref) => [ref, undefined])));
    });
  }
  return {
    result,
    rounds: before.rounds + 1,
    mergeFailure,
    hiddenTests: mergeFailure && hiddenVerdictIn(round.checks),
  };
}
