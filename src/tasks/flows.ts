import { type Choice, type Decision, SIGN_OFF_CHOICES } from '../core/decision.js';
import { invalid } from '../core/errors.js';
import type { Change } from './change.js';
import { createTask, release } from './create.js';
import { describeWork } from './describe.js';
import { publicTask, type TaskApproval, type TaskState } from './task.js';
import { isClosed } from './transitions.js';

/** Completes a task, lets its children start, and creates what follows from it. */
export async function completeTask(
  change: Change,
  task: TaskState,
  message: string,
  next = change.rules.type(task.type).next,
): Promise<void> {
  await change.move(task, 'complete', message);
  await releaseChildren(change, task);
  for (const child of next?.(publicTask(task)) ?? []) await createTask(change, { ...child, parentId: task.id });
}

export async function releaseChildren(change: Change, task: TaskState): Promise<void> {
  for (const id of task.childIds) {
    const child = await change.load(id);
    if (!child.isReleased) release(child, task);
  }
}

/** Fails a task and its open descendants. If the task is a technical review, its plan is escalated to a person. */
export async function failTask(change: Change, task: TaskState, reason: string): Promise<void> {
  await change.move(task, 'fail', reason);
  for (const doomed = [...task.childIds]; doomed.length > 0; ) {
    const child = await change.load(doomed.pop() as number);
    if (isClosed(child)) continue;
    await change.move(child, 'fail', `It waited for task ${task.id}, which failed.`);
    doomed.push(...child.childIds);
  }
  const plan = task.type === 'technical_review' && task.parentId && (await change.load(task.parentId));
  if (plan && plan.status === 'awaiting_architect_approval')
    await escalate(change, plan, `The review of this plan failed: ${reason}`);
}

export async function blockTask(change: Change, task: TaskState, reason: string): Promise<void> {
  await change.move(task, 'block', reason);
  const choices: Choice[] = ['recheck', 'revise', 'rejected'];
  change.ask(task, {
    kind: 'escalation',
    summary: `Task ${task.id} is blocked: ${reason}`,
    subject: describeWork(task),
    choices,
  });
}

export async function askOwner(change: Change, task: TaskState): Promise<void> {
  await change.move(task, 'askOwner', 'It needs the approval of the product owner.');
  const summary = `${task.type === 'design_proposal' ? 'Design' : task.type}: ${task.title}`;
  change.ask(task, {
    kind: 'sign-off',
    summary,
    subject: describeWork(task),
    author: task.worker,
    choices: SIGN_OFF_CHOICES,
  });
}

/** Asks a person about a dispute between agents. The person overrules them, grants another round, or ends the work. */
export async function escalate(change: Change, task: TaskState, reason: string): Promise<void> {
  await change.move(task, 'askOwner', reason);
  const choices: Choice[] = [...SIGN_OFF_CHOICES, 'revise'];
  change.ask(task, {
    kind: 'escalation',
    summary: `Task ${task.id}: ${reason}`,
    subject: describeWork(task),
    author: task.barred?.[0] ?? task.worker,
    choices,
  });
}

export function recordDecision(task: TaskState, gate: TaskApproval['gate'], decision: Decision): void {
  task.approvals.push({ ...decision, gate, requestedAt: task.askedAt ?? decision.decidedAt });
  task.conditions = [...new Set([...task.conditions, ...(decision.conditions ?? [])])];
}

export async function cancelTree(change: Change, root: TaskState, reason: string): Promise<void> {
  let cancelled = 0;
  for (const open = [root.id]; open.length > 0; ) {
    const task = await change.load(open.pop() as number);
    open.push(...task.childIds);
    if (isClosed(task)) continue;
    await failTask(change, task, `Cancelled: ${reason}`);
    cancelled++;
  }
  if (cancelled === 0) throw invalid(`Task ${root.id} is ${root.status}, and nothing under it is open.`);
}
