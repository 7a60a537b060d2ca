import type { Finding } from '../core/gate.js';
import type { Snapshot } from '../git/snapshot.js';

/** What a coding agent says of its own work. It is recorded, and never taken as evidence. */
export interface AuthorClaim {
  status: 'complete' | 'blocked' | 'failed';
  summary: string;
  /** The commit message that the agent proposes. */
  commit?: string | undefined;
  /** What stops working for the project's users. */
  breaking?: string | undefined;
  decisions: { what: string; why: string }[];
  concerns: string[];
}

/** A draft of code: the tree that its author left. */
export interface CodeDraft extends Snapshot {
  claim?: AuthorClaim;
  /** @internal Findings about edits that cannot be committed, or that the author may not make. */
  findings?: Finding[];
}
