import { holdingBranch } from '../../change/branch-lease.js';
import { BranchTools } from '../../change/branch-tools.js';
import { currentTarget, DeliveryBranch } from '../../change/delivery-branch.js';
import { type Change, deliverChange } from '../../change/round.js';
import { describeChecks, finalChecks, trailersFor, waiversIn } from '../../change/verdicts.js';
import { Worktrees } from '../../change/worktrees.js';
import { Blocked } from '../../core/author.js';
import { excerpt } from '../../core/text.js';
import { warn } from '../../core/warn.js';
import { expectIdentity } from '../../git/commit.js';
import { shelfRef } from '../../git/refs.js';
import { type Repository, repositoryOf } from '../../git/repository.js';
import { ToolingGate } from '../../tooling/tooling-gate.js';
import type { TaskWork } from '../run.js';
import { briefing, errorsOf, type Job } from './job.js';

/** All tasks share this branch, so a task can build on a commit that could not be applied to the user's branch. */
const BRANCH = 'countersign/tasks';
const KINDS: Readonly<Record<string, string>> = { fix_bug: 'fix', refactor: 'refactor' };
const TASK =
  'Do the task, by its approved plan if it has one, and within any conditions. Add tests for what you change.';

type TaskScope = Parameters<TaskWork<unknown>>[0];

/** Has the developer agent revise until the project's tools pass, and commits the change to the current branch. */
export async function implement(job: Job) {
  const repository = await repositoryOf(job.dir);
  const worktrees = new Worktrees(repository, job.checkoutOptions);
  return holdingBranch(job.board.store, repository, BRANCH, (lost) =>
    job
      .run((scope) => develop(job, repository, worktrees, scope), AbortSignal.any([job.signal, lost]))
      .finally(() => worktrees.release()),
  );
}

async function develop(job: Job, repository: Repository, worktrees: Worktrees, scope: TaskScope) {
  const { task, dir, agent, board } = job;
  const { id, target } = await scope.step('branch', async ({ idempotencyKey }) => {
    await expectIdentity(dir);
    return { id: `task-${task.id}-${idempotencyKey.slice(0, 8)}`, target: await currentTarget(dir, BRANCH) };
  });
  const tooling = {
    waiverReviewer: job.agentNamed('qa'),
    checkout: job.checkoutOptions,
    maxFileLines: board.thresholds.maxFileLines,
    ...job.tooling,
  };
  const change: Change = {
    id,
    branch: new DeliveryBranch(repository, target, new BranchTools(tooling)),
    worktree: await worktrees.get(),
    shelf: shelfRef(id.replace(/-(?=\w+$)/, '/')),
    rules: { waivers: tooling.waivers, waiverReviewer: tooling.waiverReviewer },
    commit({ checks }) {
      const final = finalChecks(checks);
      const trailers = { ...trailersFor(describeChecks(final), waiversIn(final)), Task: String(task.id) };
      return { message: `${KINDS[task.type] ?? 'feat'}: ${excerpt(task.title, 64)}`, trailers };
    },
  };
  const round = await deliverChange(scope, change, async (inner, { baseline }) => {
    const advice = await (inner as TaskScope).advice({ type: 'code', role: agent.role, context: task.title });
    return {
      author: { author: agent, task: TASK, advice: advice.author },
      gates: [new ToolingGate({ ...tooling, baseline })],
      inputs: briefing(task),
      advice: advice.reviewers,
    };
  });
  const { accepted, subject, reason, checks, commit, shelved, filesChanged, head } = round;
  await scope.step('close', async () => {
    const { warning } = await change.branch.close(change.worktree, scope);
    for (const message of [shelved && `The developer's edits are in ${shelved}`, warning])
      if (message) await board.log(task.id, message, { level: 'warning' });
    if (warning) warn('work-on-branch', warning);
  });
  if (!accepted)
    return new Blocked([reason, ...errorsOf(checks.at(-1)?.verdict).map((each) => excerpt(each, 300))].join('\n'));
  if (!commit) return new Blocked('The developer changed no file.');
  return { summary: subject?.claim?.summary.trim() || task.title, files_changed: filesChanged, base: head, commit };
}
