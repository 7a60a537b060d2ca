import type { Decision, Question } from '../core/decision.js';
import type { Artifact } from '../core/gate.js';
import type { ScopeEvent } from '../core/scope.js';
import type { Activity } from '../core/step.js';
import type { Usage } from '../core/usage.js';
import type { RunWait } from './run.js';
import type { StoredError } from './stored-error.js';

/** A request that is still pending after a reminder or an escalation. */
export interface StillWaiting {
  path: string;
  approvalId: string;
  summary: string;
  /** When its next reminder or deadline comes. */
  dueAt?: string;
  escalatedAt?: string;
}

/**
 * What can happen in a run. `input` is a hash of what a step declared, and `subject` the name of an artifact.
 * `run-started` comes on each resume too.
 */
export type RunEventData =
  | {
      type: 'run-started';
      /** @internal The replay did not reach part of the journal. */
      hasGaps?: boolean;
      /** @internal The run had failed along with its parent, which records no event in this journal. */
      hadFailed?: boolean;
    }
  | { type: 'run-suspended'; waiting: RunWait[] }
  | { type: 'run-completed' }
  | { type: 'run-failed'; error: StoredError }
  | { type: 'run-cancelled' }
  | {
      type: 'run-migrated';
      from?: string | number;
      to?: string | number;
      results?: Record<string, unknown>;
      /** @internal The migration replaced the input or a result, or asked for work to be redone. */
      hasChanges?: boolean;
    }
  | { type: 'step-started'; path: string; calls?: number; agent?: string; tool?: string }
  | {
      type: 'step-completed';
      path: string;
      input?: string;
      result?: unknown;
      usage?: Usage;
      /** @internal Its checkpoint had already returned. */
      outlived?: boolean;
    }
  | {
      type: 'step-failed';
      path: string;
      input?: string;
      error: StoredError;
      usage?: Usage;
      /** @internal Its checkpoint had already returned. */
      outlived?: boolean;
    }
  | {
      type: 'checkpoint-completed';
      path: string;
      input?: string;
      result?: unknown;
      /** @internal The version of the gate that passed the work. */
      version?: string;
      /** @internal Its checkpoint had already returned. */
      outlived?: boolean;
    }
  | { type: 'checkpoint-failed'; path: string }
  | { type: 'sleep-started'; path: string; input?: string; until: string }
  | { type: 'sleep-ended'; path: string; input?: string }
  | { type: 'signal-awaited'; path: string; input?: string; name: string; until?: string }
  | { type: 'signal-received'; path: string; input?: string; name: string; value?: unknown }
  | { type: 'signal-refused'; path: string; name: string; message: string }
  | { type: 'signal-timed-out'; path: string; input?: string; name: string }
  | { type: 'child-started'; path: string; input?: string; childId: string; workflow: string }
  | {
      type: 'child-ended';
      path: string;
      input?: string;
      childId: string;
      result?: unknown;
      error?: StoredError;
      /** @internal Its checkpoint had already returned. */
      outlived?: boolean;
    }
  | { type: 'steps-cleared'; path: string }
  | { type: 'list-pinned'; path: string; items: string[] }
  | {
      type: 'approval-requested';
      path: string;
      approvalId: string;
      kind: Question['kind'];
      summary: string;
      dueAt?: string;
      /** An earlier approval of this request that no longer satisfies the code's current policy. */
      setAside?: Decision;
    }
  | ({ type: 'approval-reminded' } & StillWaiting)
  | ({ type: 'approval-escalated' } & StillWaiting)
  | {
      type: 'approval-decided';
      path: string;
      approvalId: string;
      kind: Question['kind'];
      decision: Decision;
      subject?: string;
    }
  | { type: 'approval-withdrawn'; path: string; approvalId: string }
  | { type: 'artifact-produced'; path: string; artifact: Artifact; role?: string }
  | (ScopeEvent & { path: string });

/** An entry of a run's journal. Listeners hear of it only once it is stored. */
export type RunEvent = RunEventData & {
  runId: string;
  /** Counts from 1, without gaps. Pass the last one seen as `after` to read on. */
  seq: number;
  /** ISO 8601. */
  at: string;
};

/** What an agent is doing in the step at `path`. It is not journalled. */
export interface RunActivity extends Activity {
  runId: string;
  path: string;
  agent: string;
}

/** What a {@link Workflow} emits: each event under its own type, all of them under `event`, and `activity` as it happens. */
export type WorkflowEvents = { [Type in RunEvent['type']]: [event: Extract<RunEvent, { type: Type }>] } & {
  event: [event: RunEvent];
  activity: [activity: RunActivity];
};
