import type { ZodType } from 'zod';
import type { Notifier } from '../approval/notification.js';
import type { ApprovalPolicy } from '../core/decision.js';
import type { Logger } from '../core/warn.js';
import type { Store } from '../store/store.js';
import type { Budget } from './budget.js';
import type { WorkflowContext } from './context.js';
import type { Run } from './run.js';
import type { RunMemory } from './run-memory.js';
import type { Migration } from './versions.js';
import type { AnyWorkflow } from './workflow.js';

/** What a {@link Workflow} is made of. */
export interface WorkflowOptions<Input, Output, Given = Input> {
  name: string;
  store: Store;
  /**
   * An ordinary async function. It is replayed from the top on each resume, and finished steps return at once. When it
   * throws, the steps in flight are aborted and waited for. Other branches start nothing more, not even in a `finally`,
   * unless it waits for them with `Promise.allSettled`.
   */
  run(ctx: WorkflowContext, input: Input): Promise<Output>;
  /**
   * Each run records its version, and only code with that version resumes it. Give a worker the old versions too, or
   * `migrate`. A worker that lacks a run's version leaves it to others, and marks it as refused after about half a
   * minute. A run with no version suits any code that has no `migrate`.
   */
  version?: string | number;
  /**
   * Moves a run of another version to this one, when it is next resumed. `results` has its finished work by path.
   * Return `{}` to move it as it is, or nothing to leave it to its own version. A worker that also has the run's own
   * version uses that. A child is moved by its own workflow's `migrate`.
   */
  migrate?(
    run: Run,
    results: Record<string, unknown>,
  ): Migration<NoInfer<Input>> | undefined | Promise<Migration<NoInfer<Input>> | undefined>;
  /** Checks the input before the run is created. */
  input?: ZodType<Input, Given>;
  /** Checks the output. A mismatch fails the run. */
  output?: ZodType<Output>;
  /**
   * @internal Returns a reason if the output means that the run has failed. The run then keeps that output, and is not
   * resumed.
   */
  failure?(output: Output): string | undefined;
  /** The limits of each run. */
  budget?: Budget;
  /** How many steps of one run may be in flight at once. Default: no limit. */
  concurrency?: number;
  /** Advises each `produce`, and learns from each run that ends. */
  memory?: RunMemory;
  /** Who decides an escalation that names nobody itself, and by when. */
  escalation?: ApprovalPolicy;
  /**
   * Called for each request, reminder, stall and end. A failed notification is sent again by a worker, or by the next
   * resume.
   */
  notify?: Notifier;
  /** Receives the warnings of this workflow's runs and worker. Default: `process.emitWarning`. */
  logger?: Logger;
}

/** How a run is created. */
export interface CreateOptions {
  /** Repeating an id gives the run that has it, and ignores the new input. Default: a random one. */
  id?: string;
  /** Stored with the run, such as its tenant. It is on `ctx`, in requests and notifications, and runs can be listed by it. */
  metadata?: Record<string, string>;
  /** @internal */
  affinity?: string;
  /** Overrides the workflow's limits for this run. */
  budget?: Budget;
}

/** How a run is resumed. */
export interface ResumeOptions extends Pick<CreateOptions, 'budget'> {
  /** Interrupts the run without cancelling it: it suspends, ready for any process to resume. */
  signal?: AbortSignal;
  /**
   * Resumes despite code changes that would otherwise be refused. Work may be redone, and people asked again. A
   * finished step with no `input`, of its own or of a scope above it, is not redone, so check that what it published
   * still fits.
   */
  acceptChanges?: boolean;
  /** Also tries again the failed steps whose errors were caught. */
  retryCaught?: boolean;
  /** @internal The steps and scopes that are out of date, and are done again. */
  redo?: readonly string[];
  /** @internal Set by workers, which do not retry a failed run, and fail a run that keeps crashing their process. */
  isAutomatic?: boolean;
}

/** How a worker works. */
export interface WorkerOptions {
  /** How many runs the worker executes at once. Default: 4. */
  concurrency?: number;
  /** Stops the worker. Its runs are suspended, ready for another process. */
  signal?: AbortSignal;
  /** More workflows that share the worker's `concurrency`: unrelated ones, older versions, or other tenants'. */
  workflows?: readonly AnyWorkflow[];
  /**
   * Gives the workflows of a tenant that has work, by the prefix of its {@link prefixStore}. The worker watches the names and the
   * underlying stores of its other workflows.
   */
  tenants?(prefix: string): AnyWorkflow | readonly AnyWorkflow[] | Promise<AnyWorkflow | readonly AnyWorkflow[]>;
  /** Called with each run as the worker left it. */
  onRun?(run: Run): unknown;
  /** Called when a run could not be resumed, or without an id when the store could not be read. Default: a warning. */
  onError?(error: unknown, id?: string): unknown;
}
