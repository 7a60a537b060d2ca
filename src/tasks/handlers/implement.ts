import { startChange } from '../../change/start.js';
import { verifiedChange } from '../../change/verified-change.js';
import { syncIndex } from '../../checkout/commit.js';
import { findCommit } from '../../checkout/history.js';
import { treeOf } from '../../checkout/repository.js';
import { listChanges } from '../../checkout/trees.js';
import { Blocked } from '../../core/author.js';
import { passThrough } from '../../core/scope.js';
import { excerpt } from '../../core/text.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import { changeIdOf, logShelved, shelfOf, withCheckout } from './checkout.js';
import { briefing, errorsOf, type Job } from './job.js';

const KINDS: Readonly<Record<string, string>> = { fix_bug: 'fix', refactor: 'refactor' };
const TASK =
  'Do the task, by its approved plan if it has one, and within any conditions. Add tests for what you change.';

/** Has the developer edit a clean checkout until the project's tools pass it, and commits that. */
export function implement(job: Job) {
  const { task, dir, agent, tooling, board } = job;
  return withCheckout(job, async (checkout, signal, beginEditing) => {
    const made = await findCommit(dir, changeIdOf(task));
    if (made) {
      await syncIndex(dir, made);
      const changes = await listChanges(dir, await treeOf(dir, made.parent), made.commit);
      const summary = 'It was committed before its worker stopped.';
      return { summary, files_changed: changes.map(({ path }) => path), base: made.parent, commit: made.commit };
    }

    const start = await startChange(dir, changeIdOf(task));
    const ended = await beginEditing(start);
    const baseline = await new ToolingGate(tooling).baselineOf(start.draft, signal);
    const settings = {
      waiverReviewer: job.agentNamed('qa'),
      checkout: checkout.options,
      maxFileLines: board.thresholds.maxFileLines,
      ...tooling,
    };
    const scope = passThrough(signal);
    const gates = [new ToolingGate({ ...settings, baseline })];
    const { accepted, subject, reason, checks, commit, shelved, filesChanged } = await verifiedChange({
      checkout,
      scope,
      start,
      stages: (change) =>
        change.revise({ author: { author: agent, task: TASK }, gates, inputs: briefing(task), scope, isFinal: true }),
      message: `${KINDS[task.type] ?? 'feat'}: ${excerpt(task.title, 64)}`,
      trailers: () => ({ Task: String(task.id) }),
      shelf: shelfOf(task),
      waivers: settings.waivers,
      waiverReviewer: settings.waiverReviewer,
    });
    await ended();
    if (shelved) await logShelved(board, task.id, shelved);
    if (!accepted)
      return new Blocked([reason, ...errorsOf(checks.at(-1)?.verdict).map((each) => excerpt(each, 300))].join('\n'));
    if (!commit) return new Blocked('The developer changed no file.');
    return {
      summary: subject?.claim?.summary.trim() || task.title,
      files_changed: filesChanged,
      base: start.head,
      commit,
    };
  });
}
