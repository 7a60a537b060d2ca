import { readRequest } from '../approval/request.js';
import { describeDecision, isApproval } from '../core/decision.js';
import type { Change } from './change.js';
import { completeTask, failTask, recordDecision } from './flows.js';
import { approvePlan, replacePlan } from './plans.js';
import { sendBack } from './results.js';
import type { TaskState } from './task.js';

/** Applies a person's decision, if there is one. The status change deletes the wake record in the same commit. */
export async function takeDecision(change: Change, task: TaskState): Promise<boolean> {
  const decision = task.approvalId && (await readRequest(change.store, task.approvalId))?.value.request.decision;
  if (!decision) return false;
  const message = describeDecision(decision);
  const notes = decision.notes ? [decision.notes] : [];
  if (task.status !== 'blocked') recordDecision(task, 'owner', decision);

  if (decision.decision === 'rejected') await failTask(change, task, message);
  else if (task.status === 'blocked') {
    Object.assign(task, { notes: [...task.notes, ...notes], result: undefined, lapses: 0 });
    await change.move(task, 'unblock', message);
  } else if (task.needs === 'plan') {
    await (isApproval(decision)
      ? approvePlan(change, task, message)
      : replacePlan(change, task, message, [...task.notes, ...notes]));
  } else await (isApproval(decision) ? completeTask(change, task, message) : sendBack(change, task, notes));
  return true;
}
