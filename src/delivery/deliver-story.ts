import { CountersignError, NotAcceptedError } from '../core/errors.js';
import type { Artifact } from '../core/gate.js';
import { commitWorkTree, expectClean, findCommit, shelve, syncIndex, treeOf } from '../system/checkout.js';
import { headOf, tryGit } from '../system/git.js';
import { listChanges, takeSnapshot } from '../system/snapshot.js';
import { type Baseline, toBaseline } from '../tooling/baseline.js';
import { ToolingGate, type ToolingVerdict } from '../tooling/tooling-gate.js';
import { restore } from '../workflow/code-author.js';
import type { WorkflowContext } from '../workflow/context.js';
import { decisionLog, type Ledger, writeRecords } from './records.js';
import type { StoryResult } from './result.js';
import { runPhases } from './run-phases.js';
import type { PlannedStory, StorySource } from './source.js';
import { type Crew, type Phase, StoryWork } from './story.js';
import { describeChecks, recordOf, summarise } from './summary.js';

export interface Delivery extends Crew {
  phases: readonly Phase[];
  source: StorySource;
  commit: boolean;
  ledger: Ledger;
}

export interface Attempt {
  story: PlannedStory;
  /** What the last story left, which serves again if nothing has been committed since. */
  last: { baseline: Baseline; head?: string | undefined } | undefined;
  /** What a person said when they sent the story back. */
  notes: string | undefined;
}

/** The newest decisions are kept when the log outgrows a prompt. */
const DECISION_LOG_LENGTH = 12_000;

/**
 * Takes one story from a clean checkout to a commit, or back to a clean checkout. All of its steps depend on the commit
 * that it starts from, so if a person commits while it is unfinished, it starts again on top of their work.
 */
export async function deliverStory(outer: WorkflowContext, delivery: Delivery, { story, last, notes }: Attempt) {
  const { dir, epic, ledger } = delivery;
  const step = `${outer.runId}/${outer.path}`;
  const uncommitted = await outer.step('clean', async () =>
    delivery.commit ? expectClean(dir) : (await takeSnapshot(dir)).tree,
  );
  const made = await findCommit(dir, step);
  const head = made ? made.parent : await headOf(dir);
  const ctx = outer.child('on', { input: (delivery.commit && head) || null });

  const isImplemented = story.status === 'review' || story.status === 'done';
  const start = await ctx.step('start', async () => {
    const tree = uncommitted ?? (await treeOf(dir, head));
    await restore({ dir, tree }, ctx);
    return { at: Date.now(), draft: { dir, tree, base: isImplemented ? await baseOfImplemented(dir, story) : tree } };
  });
  const background: Artifact[] = [
    ...(epic.architecture ? [epic.architecture] : []),
    ...ledger.handoffs,
    { name: 'decisions made so far in this epic', content: decisionLog(ledger).slice(-DECISION_LOG_LENGTH) },
    ...(notes ? [{ name: 'notes from the people in charge', content: notes }] : []),
  ];
  const work = new StoryWork(delivery, { ...story }, start.draft, ctx, background);
  const skipped: string[] = [];
  let before: Baseline | undefined;

  try {
    const reused = last && last.head === head && !notes ? { ...last.baseline, tree: start.draft.tree } : undefined;
    before =
      reused ??
      (await ctx.step('baseline', ({ signal }) => new ToolingGate(delivery.tooling).baseline(dir, { signal })));
    work.baseline = before;
    const final = await runPhases(work, delivery.phases, isImplemented, skipped);
    const tooling = final
      .map(({ verdict }) => verdict)
      .find((verdict): verdict is ToolingVerdict => verdict.kind === 'tooling');
    const subject =
      story.status === 'done'
        ? `chore(epic-${epic.id}): verify ${story.key}`
        : `feat(epic-${epic.id}): complete ${story.key}`;
    const measured = summarise(work, start.at, before, tooling, skipped);

    const result = await ctx.step('commit', async (): Promise<StoryResult | undefined> => {
      const filesChanged = (await listChanges(dir, start.draft.tree, work.draft.tree)).map(({ path }) => path);
      const completed: StoryResult = { ...measured, status: 'completed', filesChanged };
      if (made) return syncIndex(dir).then(() => ({ ...completed, commit: made.commit }));
      if ((await headOf(dir)) !== head && delivery.commit) return undefined;
      await restore(work.draft, ctx);
      await delivery.source.complete(dir, work.story, recordOf(work, completed, final));
      await writeRecords(dir, { ...ledger, stories: [...ledger.stories, completed] });
      const trailers = {
        Tree: work.draft.tree,
        Checks: describeChecks(final, skipped).join('; '),
        ...(completed.waivers.length > 0 && {
          Waivers: completed.waivers.map(({ rule, by }) => `${rule} by ${by}`).join('; '),
        }),
      };
      return {
        ...completed,
        commit: delivery.commit ? await commitWorkTree(dir, step, subject, trailers) : undefined,
      };
    });
    if (!result)
      throw new NotAcceptedError(
        'A commit was made while the agents were at work, perhaps by one of them, and no gate has checked it.',
        'blocked',
        undefined,
        [],
      );
    return {
      result,
      content: work.story.content,
      last: tooling && { baseline: toBaseline(tooling), head: result.commit ?? head },
    };
  } catch (error) {
    const isStoryFault =
      error instanceof CountersignError &&
      ['not-accepted', 'inconclusive', 'invalid-reply', 'timeout'].includes(error.code);
    if (!isStoryFault) throw error;
    const needsPerson =
      error instanceof NotAcceptedError ? error.status !== 'exhausted' : error.code === 'inconclusive';
    const failed = {
      ...summarise(work, start.at, before, undefined, skipped),
      status: needsPerson ? 'blocked' : 'failed',
      reason: error.message,
    } as const;
    const shelved = await ctx.step('shelve', async () => {
      const ref = await shelve(
        dir,
        `${story.key}/${outer.runId.slice(0, 8)}-${outer.path.split('/').at(-1)}`,
        uncommitted ?? (await treeOf(dir, await headOf(dir))),
      );
      await writeRecords(dir, { ...ledger, stories: [...ledger.stories, failed] });
      return ref;
    });
    return { result: { ...failed, shelved }, content: story.content, last };
  }
}

/** Code that is already committed is reviewed from just before the first commit that names the story or adds its file. */
async function baseOfImplemented(dir: string, { id, key, file }: PlannedStory): Promise<string> {
  const naming = await tryGit(dir, [
    'log',
    '--reverse',
    '--format=%H',
    '--fixed-strings',
    '-i',
    `--grep=${key}`,
    `--grep=story ${id}:`,
    `--grep=story ${id} `,
  ]);
  const [first] = (naming || (await tryGit(dir, ['log', '--reverse', '--format=%H', '--', file])) || '').split('\n');
  return treeOf(dir, first ? await tryGit(dir, ['rev-parse', '--verify', `${first}^`]) : undefined);
}
