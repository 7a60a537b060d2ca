import type { AcceptanceResult } from '../acceptance/result.js';
import type { EpicResult } from '../epic/run-epic.js';

/** How one epic of a chain ended. */
export interface ChainLink {
  epic: string;
  /** `inconclusive`: delivered, but its acceptance tests proved nothing. `not-reached`: blocked by another epic. */
  status: 'passed' | 'failed' | 'inconclusive' | 'skipped' | 'not-reached';
  /** Why it did not pass. */
  reason?: string;
  delivery?: EpicResult;
  acceptance?: AcceptanceResult;
}

/** How a chain ended. */
export interface ChainResult {
  status: 'passed' | 'failed' | 'inconclusive';
  /** In the order of delivery. */
  epics: ChainLink[];
  /** The path of the report, unless it was turned off. */
  report?: string;
  /** Problems with the commits, such as that they could not reach the current branch. */
  warnings: string[];
}
