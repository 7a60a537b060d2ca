import { plural } from '../core/text.js';
import type { Change } from './change.js';
import { createTask } from './create.js';
import { askOwner, blockTask, completeTask, escalate, failTask, recordDecision } from './flows.js';
import { reviewPlan, submitPlan } from './plans.js';
import { conform } from './rules.js';
import * as schemas from './schemas.js';
import { publicTask, type TaskState } from './task.js';

/** Validates the plan or result that a claimant submits, and moves the task to its next status. */
export async function submit(change: Change, task: TaskState, given: unknown): Promise<void> {
  const { rules, now } = change;
  const type = rules.type(task.type);
  if (task.needs === 'plan') return submitPlan(change, task, given);
  task.result = conform(type.result, given, `The result of task ${task.id}`);
  if (task.type === 'verify_fix') return submitVerification(change, task);
  if (task.type === 'technical_review') {
    const { revisions, decision, notes, conditions } = schemas.review.parse(task.result);
    return reviewPlan(
      change,
      await change.load(task.parentId as number),
      { decision, notes, conditions, reviewer: task.worker ?? '' },
      revisions,
    );
  }
  if (type.needsApproval?.(publicTask(task), rules.thresholds)) return askOwner(change, task);
  if (type.needsApproval)
    recordDecision(task, 'automatic', { decision: 'approved', reviewer: 'board', decidedAt: now });
  await completeTask(change, task, `Done by ${task.worker}${type.needsApproval ? ', and approved as minor' : ''}.`);
}

async function submitVerification(change: Change, task: TaskState): Promise<void> {
  const { status, summary } = schemas.verification.parse(task.result);
  if (status === 'passed') return completeTask(change, task, summary);
  if (status === 'inconclusive') return blockTask(change, task, summary);
  if (task.round < change.rules.thresholds.maxAttempts) return sendBack(change, task);
  await escalate(
    change,
    task,
    `QA has failed the work ${plural(task.round, 'time')}, and approving accepts it as it is. ${summary}`,
  );
}

/** Work that QA has failed goes back to the developer, as a bug. */
export async function sendBack(change: Change, task: TaskState, notes: string[] = []): Promise<void> {
  const { summary, findings } = schemas.verification.parse(task.result);
  const { parentId, priority, title, conditions } = task;
  const context = {
    error_message: summary,
    findings,
    original_error: task.context.original_error,
    base: task.context.base,
    previous_attempt: task.id,
    qa_round: task.round + 1,
  };
  const fix = await createTask(
    change,
    { type: 'fix_bug', parentId, priority, context },
    { title, notes, conditions, earlierWorkers: task.barred },
  );
  await failTask(change, task, `Task ${fix.id} is to fix what QA found: ${summary}`);
}
