import type { Decision } from '../core/decision.js';
import type { TaskStatus } from './transitions.js';

/** What a task is created from. */
export interface NewTask {
  type: string;
  /** JSON, which the type's schema checks. */
  context?: Record<string, unknown>;
  /** Default: the type's. */
  assignee?: string;
  /** From 1 to 10, and the highest is claimed first. Default: the parent's, or 5. */
  priority?: number;
  /** The task starts only when this one has completed. It fails if this one does. */
  parentId?: number;
}

/** A decision on a task's work. */
export interface TaskApproval extends Decision {
  /** `automatic` means a minor design, which the board approves itself. */
  gate: 'owner' | 'architect' | 'automatic';
  /** ISO 8601. */
  requestedAt: string;
}

/** A piece of work on the board. Times are ISO 8601. */
export interface Task extends Required<Omit<NewTask, 'parentId'>> {
  id: number;
  title: string;
  status: TaskStatus;
  parentId?: number;
  childIds: number[];
  /** What its claimant is to hand in: a `plan` for review, or the `result`. */
  needs: 'plan' | 'result';
  /** The conditions attached to earlier approvals. They bind this task and all that follow from it. */
  conditions: string[];
  /** What people said when they sent it back. */
  notes: string[];
  plan?: Record<string, unknown>;
  result?: Record<string, unknown>;
  /** Why it failed, is blocked or went to a person. */
  reason?: string;
  /** The worker that holds the claim, or last held it. */
  worker?: string;
  /** While the task is running: when its claim expires, unless it is renewed. */
  claimedUntil?: string;
  /** Its request in the approval queue, while it waits for a person. */
  approvalId?: string;
  /** Oldest first. */
  approvals: TaskApproval[];
  /** Which attempt at its plan, or at passing QA, it belongs to. Counted from 1. */
  round: number;
  createdAt: string;
  updatedAt: string;
}

/** A task, with the token that proves your claim on it. */
export interface ClaimedTask extends Task {
  token: string;
}

/** A task with all that descends from it. */
export interface TaskTree extends Task {
  children: TaskTree[];
}

/** A line of a task's log. */
export interface TaskLog {
  /** ISO 8601. */
  at: string;
  level: 'info' | 'warning' | 'error';
  message: string;
}

/** A task, with what only the board needs. */
export interface TaskState extends Task {
  token?: string;
  /** Whether its parent lets it start. */
  isReleased: boolean;
  /** The workers who made the work that this task reviews, and who therefore may not claim it. */
  barred?: string[];
  /** The workers who made the work that this task fixes. */
  earlierWorkers?: string[];
  /** When its open question was asked. */
  askedAt?: string;
  /** How many claims have expired since the task was created or last unblocked. */
  lapses: number;
  logLength: number;
}

export function publicTask({
  token: _token,
  isReleased: _isReleased,
  barred: _barred,
  earlierWorkers: _earlierWorkers,
  askedAt: _askedAt,
  lapses: _lapses,
  logLength: _logLength,
  ...task
}: TaskState): Task {
  return structuredClone(task);
}
