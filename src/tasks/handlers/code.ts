import { Blocked } from '../../core/author.js';
import type { Gate } from '../../core/gate.js';
import { revise } from '../../core/revise.js';
import { passThrough } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { ReviewPanel } from '../../review/review-panel.js';
import { commit, keyOf, put, read, remove } from '../../store/records.js';
import {
  commitWorkTree,
  expectClean,
  findCommit,
  noSecrets,
  shelve,
  syncIndex,
  treeOf,
} from '../../system/checkout.js';
import { headOf } from '../../system/git.js';
import { listChanges, type Snapshot, takeSnapshot } from '../../system/snapshot.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import { holdingCheckout } from '../../workflow/checkout-lease.js';
import { type CodeDraft, codeAuthor } from '../../workflow/code-author.js';
import { briefing, errorsOf, type Job } from './job.js';

const KINDS: Readonly<Record<string, string>> = { fix_bug: 'fix', refactor: 'refactor' };

/** Has the developer edit a clean checkout until the project's tools pass it, and commits that. */
export function implement(job: Job) {
  const { task, dir, agent, tooling, board } = job;
  return withCheckout(job, async (signal, beginEditing) => {
    const step = `task-${task.id}-${task.createdAt}`;
    const made = await findCommit(dir, step);
    const base = made ? made.parent : await headOf(dir);
    const resultOf = async (summary: string, done: string) => {
      const changes = await listChanges(dir, await treeOf(dir, base), done);
      return { summary, files_changed: changes.map(({ path }) => path), base, commit: done };
    };
    if (made) return syncIndex(dir).then(() => resultOf('It was committed before its worker stopped.', made.commit));

    await expectClean(dir);
    await beginEditing();
    const baseline = await new ToolingGate(tooling).baseline(dir, { signal });
    const tools = new ToolingGate({
      waiverReviewer: job.agentNamed('qa'),
      maxFileLines: board.thresholds.fileLines,
      ...tooling,
      baseline,
    });
    const { accepted, subject, reason, checks } = await revise<CodeDraft>({
      author: codeAuthor({
        dir,
        author: agent,
        task: 'Do the task, by its approved plan if it has one, and within any conditions. Add tests for what you change.',
      }),
      gates: [noSecrets, tools],
      inputs: briefing(task),
      scope: passThrough(signal),
    });
    if (!accepted || !subject)
      return new Blocked([reason, ...errorsOf(checks.at(-1)?.verdict).map((each) => excerpt(each, 300))].join('\n'));
    if ((await headOf(dir)) !== base)
      return new Blocked('A commit was made while the developer was at work, and no gate has checked it.');
    const done = await commitWorkTree(dir, step, `${KINDS[task.type] ?? 'feat'}: ${excerpt(task.title, 64)}`, {
      Task: String(task.id),
      Tree: subject.tree,
    });
    return done
      ? resultOf(subject.claim?.summary.trim() || task.title, done)
      : new Blocked('The developer changed no file.');
  });
}

/** Measures the checkout as it is. A reviewer also reads the change when an approval set conditions. */
export function verify(job: Job) {
  const { task, dir, agent, tooling, board } = job;
  const { coverage: minimum, fileLines } = board.thresholds;
  return withCheckout(job, async (signal) => {
    const coverage = tooling.coverage && { minimum, ...tooling.coverage };
    const gates: Gate<Snapshot>[] = [new ToolingGate({ maxFileLines: fileLines, ...tooling, coverage })];
    const snapshot = await takeSnapshot(dir, { base: task.context.base as string | undefined });
    if (task.conditions.length > 0)
      gates.push(
        new ReviewPanel({ reviewers: [{ agent, focus: 'Whether the change meets each condition of its approval' }] }),
      );
    const { status, checks, reason } = await revise({
      initial: snapshot,
      gates,
      inputs: briefing(task),
      scope: passThrough(signal),
    });
    const summary = reason ?? checks[0]?.verdict.summary;
    if (status === 'exhausted') return { status: 'failed', summary, findings: errorsOf(checks.at(-1)?.verdict) };
    if (status !== 'passed')
      return {
        status: 'inconclusive',
        summary,
        findings: checks.at(-1)?.verdict.findings.map(({ message }) => message),
      };
    if (coverage || minimum === 0) return { status, summary };
    return {
      status: 'inconclusive',
      summary: `The tests pass, and the ${minimum}% of coverage cannot be measured. Set \`tooling.coverage\`, or the coverage threshold to 0.`,
    };
  });
}

/**
 * Edits that were never committed go to a ref, so that they reach no other task. A mark in the store says that there
 * may be some, for the next worker to see if this one dies.
 */
function withCheckout<T>(
  { board, dir, task, signal }: Job,
  work: (signal: AbortSignal, beginEditing: () => Promise<unknown>) => Promise<T>,
): Promise<T> {
  const { store } = board;
  return holdingCheckout(store, dir, async (lost, checkout) => {
    const key = keyOf('tasks', 'editing', checkout);
    async function setAside(): Promise<void> {
      const id = (await read<number>(store, key))?.value;
      if (!id || lost.aborted) return;
      const ref = await shelve(dir, `task-${id}/${Date.now()}`, await treeOf(dir, await headOf(dir)));
      if (ref) await board.log(id, `Its uncommitted edits are on ${ref}`, { level: 'warning' });
      await commit(store, [remove(key)]);
    }
    await setAside();
    return work(AbortSignal.any([signal, lost]), () => commit(store, [put(key, task.id)])).finally(setAside);
  });
}
