import type { Snapshot } from '../checkout/snapshot.js';
import type { Finding } from '../core/gate.js';

/** What a coding agent says of its own work. It is recorded, and never taken as evidence. */
export interface AuthorClaim {
  status: 'complete' | 'blocked' | 'failed';
  summary: string;
  decisions: { what: string; why: string }[];
  concerns: string[];
}

/** A draft of code: the checkout as its author left it. */
export interface CodeDraft extends Snapshot {
  claim?: AuthorClaim;
  /** @internal What the author did that a commit cannot or may not hold. */
  findings?: Finding[];
  /** @internal Files that no commit holds, and that the checks may pass on. */
  suspects?: string[];
}
