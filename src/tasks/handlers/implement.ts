import { Blocked } from '../../core/author.js';
import { revise } from '../../core/revise.js';
import { passThrough } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { commitWorkTree, expectClean, findCommit, noSecrets, syncIndex, treeOf } from '../../system/checkout.js';
import { headOf } from '../../system/git.js';
import { listChanges } from '../../system/snapshot.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import { type CodeDraft, codeAuthor } from '../../workflow/code-author.js';
import { withCheckout } from './checkout.js';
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
      maxFileLines: board.thresholds.maxFileLines,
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
