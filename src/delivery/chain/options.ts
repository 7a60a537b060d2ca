import { expectCount } from '../../core/options.js';
import type { UatOptions } from '../../uat/options.js';
import { DEFAULT_FIX_ATTEMPTS } from '../acceptance/run-acceptance.js';
import type { EpicInput } from '../run-epic.js';
import type { EpicDeliveryOptions } from '../setup.js';

/** How an {@link EpicChain} is set up. */
export interface EpicChainOptions extends EpicDeliveryOptions {
  uat?: UatOptions;
}

/** Which epics to deliver, and how. It is stored with the run, so a resumed run keeps it. */
export interface ChainInput extends Pick<EpicInput, 'skip' | 'byTask' | 'legacyOutput'> {
  /** In any order: dependencies come first. */
  epics: string[];
  /** The first epic to take. */
  startFrom?: string;
  /** Leaves out stories that are done. The acceptance tests of their epics still run. */
  skipDone?: boolean;
  /** Whether the acceptance tests run after each epic. Default: true. */
  uat?: boolean;
  /** Stops the chain at acceptance tests that fail or prove nothing. */
  uatBlocking?: boolean;
  /** How many fixes to attempt when an epic's acceptance tests fail. Default: 2. */
  maxFixAttempts?: number;
  /** Default: true. */
  handoff?: boolean;
  /** Default: true. */
  report?: boolean;
}

export function fixAttemptsOf(input: ChainInput): number {
  expectCount('maxFixAttempts', input.maxFixAttempts, 0);
  return input.maxFixAttempts ?? DEFAULT_FIX_ATTEMPTS;
}
