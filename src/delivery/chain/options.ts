import type { UatOptions } from '../../uat/options.js';
import type { EpicDeliveryOptions } from '../epic/options.js';
import type { DeliveryInput } from '../options.js';

/** How an {@link EpicChain} is set up. */
export interface EpicChainOptions extends EpicDeliveryOptions {
  uat?: UatOptions;
}

/** Which epics to deliver, and how. */
export interface ChainInput extends DeliveryInput {
  /** The epics' ids, in any order. Dependencies are delivered first. */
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
