import type { RunStatus } from '../../workflow/run.js';

export const WORKFLOW_TYPE = 'countersignRun';
export const WAKE_SIGNAL = 'wake';
export const HEARTBEAT_TIMEOUT_MS = 10_000;

/** All that Temporal is told of a run. Its input and output stay in the store. */
export interface RunReference {
  workflow: string;
  id: string;
  /** The prefix of the workflow's `prefixStore`, if it uses one. */
  prefix?: string;
}

export interface Activities {
  countersignResume(run: RunReference): Promise<RunStatus>;
  countersignCancel(run: RunReference): Promise<void>;
}
