import type { UsedWaiver } from '../../tooling/waivers.js';
import type { UatVerdict } from '../../uat/evaluate.js';

/** One attempt to fix what the scenarios found. */
export interface UatFix {
  /** Counted from 1. */
  attempt: number;
  /** `refused` means that the fix failed the project's tools, or edited the UAT document. */
  outcome: 'committed' | 'refused' | 'unchanged' | 'blocked';
  /** The file of evidence that the fixer was given. */
  context: string;
  commit?: string;
  /** Why the fix was not committed. */
  reason?: string;
  /** The ref that holds edits which were not committed. */
  shelved?: string;
  filesChanged: string[];
  waivers: UsedWaiver[];
}

/** How an epic's acceptance tests ended. */
export interface AcceptanceResult {
  /** The verdict on the code after the last fix. */
  verdict: UatVerdict;
  fixes: UatFix[];
  /** Whether every fix attempt was spent, and a scenario still fails. */
  exhausted: boolean;
  /** Problems with the commits, such as that they could not reach the current branch. */
  warnings?: string[];
}
