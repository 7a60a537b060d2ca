import type { Store } from '../store/store.js';

/** How a {@link WorkflowMemory} is set up. */
export interface WorkflowMemoryOptions {
  store: Store;
  /** Default: `default`. */
  project?: string;
  /** Projects that name the same pool share their lessons, but not their conventions. */
  pool?: string;
  /** Tags for the project, such as its stack. Lessons from projects with the same tags rank higher. */
  context?: readonly string[];
  /**
   * The fields whose values may become advice, such as `database`. A field is a key of a typed result, or a
   * `Database: …` line of an architecture document. Values that were stored for a field which is no longer listed show
   * as `forgotten`, and stay in the store and in exports until their runs are erased. Default: none.
   */
  fields?: readonly string[];
  /** In how many runs a pattern must be seen before it becomes advice. Default and minimum: 2. */
  minRuns?: number;
  /** Default: 180. */
  staleAfterDays?: number;
  /** The most characters of advice in one prompt. Default: 3000. */
  maxAdviceLength?: number;
}
