import type { UsageTotals } from '../core/usage.js';
import type { Budget } from './budget.js';
import type { StoredError } from './stored-error.js';

/** Where a run stands. `pending` has not started; `running` may also mean that its process died. */
export type RunStatus = 'pending' | 'running' | 'suspended' | 'completed' | 'failed' | 'cancelled';

/** Something that a suspended run waits for. `refused` means that the code which last tried to resume it has changed too much. */
export type RunWait = {
  /** The child run that waits, if it is not this one. */
  runId?: string;
} & (
  | { reason: 'approval'; path: string; message: string; approvalId: string; resumeAt?: string }
  | { reason: 'signal'; path: string; message: string; name: string; resumeAt?: string }
  | { reason: 'budget'; path: string; message: string }
  | { reason: 'quota'; path: string; message: string; resumeAt?: string }
  | { reason: 'sleep'; path: string; message: string; resumeAt: string }
  | { reason: 'interrupted'; message: string }
  | { reason: 'refused'; message: string }
);

/** One run of a workflow. Testing its `status` narrows `output` and `error`. */
export type Run<Input = unknown, Output = unknown> = RunFields<Input, Output> &
  (
    | { status: 'completed'; output: Output }
    | { status: 'failed'; error: StoredError }
    | { status: Exclude<RunStatus, 'completed' | 'failed'> }
  );

/** What every run has. Times are ISO 8601. */
export interface RunFields<Input = unknown, Output = unknown> {
  id: string;
  workflow: string;
  /** The `version` of the workflow that created it, or that it was moved to. */
  version?: string | number;
  /** For a child, the run that invoked it, and where. */
  parent?: { id: string; path: string };
  status: RunStatus;
  input: Input;
  /** Present once the run has completed, and in a delivery that ran to its end and failed. */
  output?: Output;
  /** Present while the run is failed. */
  error?: StoredError;
  /** Empty unless the run is suspended. */
  waiting: RunWait[];
  /** Includes the usage of the run's children. */
  usage: UsageTotals;
  /** The limits given to this run, which override the workflow's. */
  budget: Budget;
  /** Whatever the run's creator attached to it. */
  metadata: Record<string, string>;
  /** Names a resource that the run needs and only some workers have, such as a delivery's checkout. */
  affinity?: string;
  createdAt: string;
  updatedAt: string;
}

/** A run, plus the fields that only the engine needs. */
export interface RunState extends RunFields {
  /** The journal paths whose uncaught errors failed the run. Resuming retries them. */
  escaped: string[];
  /** Whether the code collected those errors and continued, so that the later steps were not cleanup. */
  wasCollected?: boolean;
  /** The kinds of usage that some LLM call did not report, so that a budget for them cannot be enforced. */
  unmetered: ('tokens' | 'cost')[];
  /** Whether a memory is to be told when the run ends. */
  isRemembered?: boolean;
  /** Whether the workflow sends notifications, so that any process that cancels the run queues one. */
  isNotified?: boolean;
  /** The ancestor's workflow that sends this run's notifications, if any. */
  outbox?: string;
  /** For a child, its ancestors' ids from the root down, and the root's workflow. The root is woken in its place. */
  lineage?: { workflow: string; ids: string[] };
}

export const RUN_STATUSES: readonly RunStatus[] = [
  'pending',
  'running',
  'suspended',
  'completed',
  'failed',
  'cancelled',
];

export function hasEnded(status: RunStatus): boolean {
  return status === 'completed' || status === 'failed' || status === 'cancelled';
}

export function waitsFor({ waiting }: Pick<RunFields, 'waiting'>, ...reasons: RunWait['reason'][]): boolean {
  return waiting.some(({ reason }) => reasons.includes(reason));
}

export function publicRun({
  escaped: _escaped,
  wasCollected: _wasCollected,
  unmetered: _unmetered,
  isRemembered: _isRemembered,
  isNotified: _isNotified,
  outbox: _outbox,
  lineage: _lineage,
  ...run
}: RunState): Run {
  return run as Run;
}
