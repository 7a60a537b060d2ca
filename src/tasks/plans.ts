import { type Answer, toDecision } from '../approval/answer.js';
import { describeDecision, isApproval, SIGN_OFF_CHOICES } from '../core/decision.js';
import { invalid } from '../core/errors.js';
import { plural } from '../core/text.js';
import type { Change } from './change.js';
import { createTask, designFor } from './create.js';
import { completeTask, escalate, recordDecision, releaseChildren } from './flows.js';
import { conform } from './rules.js';
import * as schemas from './schemas.js';
import type { TaskState } from './task.js';
import { isClosed } from './transitions.js';

export async function submitPlan(change: Change, task: TaskState, given: unknown): Promise<void> {
  task.plan = conform(schemas.plan, given, `The plan of task ${task.id}`);
  const { files } = schemas.plan.parse(task.plan);
  const lines = files.reduce((total, file) => total + (file.changed_lines ?? 0), 0);
  if (task.type === 'refactor' && change.rules.isLargeRefactor(files.length, lines)) {
    const design = designFor({ ...task.context, files: files.map(({ path }) => path) });
    return completeTask(change, task, 'Its plan shows a large refactor, which needs a design.', () => [design]);
  }
  await change.move(task, 'askArchitect', `${task.worker} handed in a plan.`);
  const context = { implementation_plan: task.plan, original_task_id: task.id };
  await createTask(change, { type: 'technical_review', parentId: task.id, context });
}

/** Applies the decision on a plan, whether it comes from the technical review's claimant or from `board.decide`. */
export async function reviewPlan(
  change: Change,
  task: TaskState,
  answer: Answer,
  revisions: readonly string[] = [],
): Promise<void> {
  const decision = toDecision(answer, { choices: SIGN_OFF_CHOICES, author: task.worker });
  const asked = revisions.length > 0 ? revisions : decision.notes ? [decision.notes] : [];
  if (!isApproval(decision) && asked.length === 0)
    throw invalid('Rejecting a plan needs `notes` or `revisions` that say what to change.');
  const message = describeDecision(decision);
  for (const id of task.childIds) {
    const review = await change.load(id);
    if (review.type !== 'technical_review' || isClosed(review)) continue;
    await change.move(review, review.result ? 'complete' : 'supersede', message);
    await releaseChildren(change, review);
    for (const revision of isApproval(decision) ? [] : asked) change.log(review, revision, 'error');
  }
  recordDecision(task, 'architect', decision);
  if (isApproval(decision)) return approvePlan(change, task, message);
  if (task.round < change.rules.thresholds.maxAttempts) return replacePlan(change, task, message, asked);
  task.notes.push(...asked);
  await escalate(
    change,
    task,
    `The plan was rejected ${plural(task.round, 'time')}, and approving overrules that. ${asked.join(' ')}`,
  );
}

export async function approvePlan(change: Change, task: TaskState, message: string): Promise<void> {
  await change.move(task, 'approvePlan', message);
  task.needs = 'result';
}

/** Fails a rejected plan's task and creates a successor that refers to it. Waiting children move to the successor. */
export async function replacePlan(
  change: Change,
  task: TaskState,
  message: string,
  revisions: readonly string[],
): Promise<void> {
  const { type, assignee, priority, parentId, conditions, title } = task;
  const context = { ...task.context, previous_attempt: task.id, previous_plan: task.plan, revisions };
  const successor = await createTask(
    change,
    { type, assignee, priority, parentId, context },
    { conditions, title, round: task.round + 1 },
  );
  for (const id of task.childIds) {
    const child = await change.load(id);
    if (child.isReleased || isClosed(child)) continue;
    child.parentId = successor.id;
    successor.childIds.push(id);
  }
  task.childIds = task.childIds.filter((id) => !successor.childIds.includes(id));
  await change.move(task, 'fail', `Task ${successor.id} takes its place. ${message}`);
}
