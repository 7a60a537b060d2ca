import type { UsageTotals } from '../core/usage.js';
import type { Budget } from './budget.js';
import type { StoredError } from './stored-error.js';

/** Where a run stands. `pending` has not started; `running` may also mean that its process died. */
export type RunStatus = 'pending' | 'running' | 'suspended' | 'completed' | 'failed' | 'cancelled';

/** Something that a suspended run waits for. */
export type RunWait =
  | { reason: 'approval'; path: string; message: string; approvalId: string; resumeAt?: string }
  | { reason: 'budget'; path: string; message: string }
  | { reason: 'quota'; path: string; message: string; resumeAt?: string }
  | { reason: 'sleep'; path: string; message: string; resumeAt: string }
  | { reason: 'interrupted'; message: string };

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
  status: RunStatus;
  input: Input;
  /** Present once the run has completed, and in a delivery that ran to its end and failed. */
  output?: Output;
  /** Present while the run is failed. */
  error?: StoredError;
  /** Empty unless the run is suspended. */
  waiting: RunWait[];
  usage: UsageTotals;
  /** The limits given to this run, which override the workflow's. */
  budget: Budget;
  /** Whatever the run's creator attached to it. */
  metadata: Record<string, string>;
  /** Names what it needs that only some workers have, such as a delivery's checkout. */
  affinity?: string;
  createdAt: string;
  updatedAt: string;
}

/** A run, with what only the engine needs. */
export interface RunState extends RunFields {
  /** The parts of the journal that failed the run, which resuming does again. */
  escaped: string[];
  /** Whether the code gathered those failures and went on, so that what followed them was no cleanup. */
  wasCollected?: boolean;
  /** What some LLM call left unreported, so that no budget can be held to it. */
  unmetered: ('tokens' | 'cost')[];
  /** Whether a memory is to be told when the run ends. */
  isRemembered?: boolean;
  /** Whether its workflow sends notifications, so that whoever cancels it leaves one. */
  isNotified?: boolean;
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

export function publicRun({
  escaped: _escaped,
  wasCollected: _wasCollected,
  unmetered: _unmetered,
  isRemembered: _isRemembered,
  isNotified: _isNotified,
  ...run
}: RunState): Run {
  return run as Run;
}
