import type { Change } from '../../checkout/trees.js';

/** A changed file, with its text on each side where it has one. */
export interface FileRevision extends Change {
  before: string | undefined;
  now: string | undefined;
}
