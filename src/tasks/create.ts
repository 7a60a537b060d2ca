import { isApproval } from '../core/decision.js';
import { CountersignError, invalid } from '../core/errors.js';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { excerpt } from '../core/text.js';
import type { Change } from './change.js';
import { conform, isDevelopment } from './rules.js';
import { contexts } from './schemas.js';
import type { NewTask, Task, TaskState } from './task.js';

const MAX_CHILDREN = 1000;

export function isApproved({ approvals }: Task): boolean {
  return isApproval(approvals.at(-1));
}

/** `more` holds the fields that only the board itself may set. */
export async function createTask(change: Change, given: NewTask, more: Partial<TaskState> = {}): Promise<TaskState> {
  expectKeys('A task', given, 'type context assignee priority parentId');
  const { type } = given;
  const definition = change.rules.type(type);
  const context = conform(definition.context, given.context ?? {}, `The context of a ${type}`);
  const parent = given.parentId === undefined ? undefined : await change.load(given.parentId);
  const { assignee = definition.assignee, priority = parent?.priority ?? 5 } = given;
  expectName('assignee', assignee);
  expectOption(
    Number.isInteger(priority) && priority >= 1 && priority <= 10,
    'priority',
    'a whole number from 1 to 10',
    priority,
  );
  if (type === 'refactor') {
    const { files, estimated_lines = 0 } = contexts.refactor.parse(context);
    if (change.rules.isLargeRefactor(files.length, estimated_lines))
      return createTask(change, { ...designFor(context), priority, parentId: parent?.id });
  }
  checkParent(type, parent);

  const named = [context.title, context.feature_description, context.description, context.error_message].find(
    (each) => typeof each === 'string',
  );
  const task = await change.insert({
    type,
    title: excerpt(
      named ?? parent?.title ?? (context.design_proposal as { title?: string } | undefined)?.title?.toString() ?? type,
      120,
    ),
    status: 'pending',
    assignee,
    priority,
    parentId: parent?.id,
    childIds: [],
    context,
    needs: definition.needsPlan || (context.performance === true && isDevelopment(given)) ? 'plan' : 'result',
    conditions: [],
    notes: [],
    approvals: [],
    round: 1,
    createdAt: change.now,
    updatedAt: change.now,
    isReleased: !parent,
    lapses: 0,
    logLength: 0,
    ...more,
  });
  change.log(task, `Created for ${assignee}${parent ? `, under task ${parent.id}` : ''}.`);
  parent?.childIds.push(task.id);
  if (parent && (parent.status === 'completed' || type === 'technical_review')) release(task, parent);
  return task;
}

/** Makes a child claimable, and gives it the parent's current conditions. */
export function release(child: TaskState, parent: TaskState): void {
  child.isReleased = true;
  child.conditions = [...new Set([...parent.conditions, ...child.conditions])];
  if (child.type === 'technical_review' || child.type === 'verify_fix')
    child.barred = [parent.worker ?? '', ...(parent.earlierWorkers ?? [])];
  if (child.type === 'verify_fix' && parent.type === 'fix_bug') child.round = Number(parent.context.qa_round) || 1;
}

export function designFor(refactor: Record<string, unknown>): NewTask {
  return {
    type: 'design_proposal',
    context: { ...refactor, feature_description: refactor.description, workflow_type: 'refactor' },
  };
}

function checkParent(type: string, parent: TaskState | undefined): void {
  if (parent?.status === 'failed') throw invalid(`Task ${parent.id} has failed, so a child of it could never start.`);
  if (parent && parent.childIds.length >= MAX_CHILDREN)
    throw new CountersignError('limit-exceeded', `Task ${parent.id} has ${MAX_CHILDREN} children, which is the limit.`);
  if (type === 'implement_feature') {
    if (parent?.type !== 'design_proposal')
      throw invalid('An implement_feature needs a design_proposal as its parent.');
    if (parent.status !== 'completed' || !isApproved(parent))
      throw invalid(`The design of task ${parent.id} must be approved before it is implemented.`);
  }
  if (type === 'verify_fix' && !(parent && (isDevelopment(parent) || parent.assignee === 'developer'))) {
    throw invalid("A verify_fix needs a developer's task as its parent.");
  }
}
