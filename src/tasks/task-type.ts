import type { ZodType } from 'zod';
import { invalid } from '../core/errors.js';
import { expectKeys, expectName } from '../core/options.js';
import type { NewTask, Task } from './task.js';
import type { TaskThresholds } from './thresholds.js';

/** A kind of task. */
export interface TaskType {
  /** Whose work it is, unless a task says otherwise. */
  assignee: string;
  context?: ZodType;
  result?: ZodType;
  /** Whether the task starts with a plan, which goes to a technical review. */
  needsPlan?: boolean;
  /** Whether the product owner must approve this result. */
  needsApproval?(task: Task, thresholds: TaskThresholds): boolean;
  /** The children to create when the task completes. May be called more than once, so it must have no side effects. */
  next?(task: Task): NewTask[];
}

export const BUILT_IN_TYPES = [
  'design_proposal',
  'implementation_plan',
  'technical_review',
  'implement_feature',
  'classify_error',
  'fix_bug',
  'verify_fix',
  'refactor',
] as const;

export function checkTypes(own: Readonly<Record<string, TaskType>>): void {
  for (const [name, type] of Object.entries(own)) {
    if (BUILT_IN_TYPES.some((each) => each === name))
      throw invalid(`The task type "${name}" is built in. Give yours another name.`);
    expectKeys(`The task type "${name}"`, type, 'assignee context result needsPlan needsApproval next');
    expectName(`types.${name}.assignee`, type.assignee);
  }
}
