import type { LimitFunction } from 'p-limit';

/** Where in the run something happens. */
export interface Place {
  path: string;
  /** A hash of what was declared as input here and in the scopes above. */
  input: string | undefined;
  /** The concurrency limits that apply here, innermost first. */
  limits: readonly LimitFunction[];
  /** The enclosing checkpoints. */
  checkpoints: readonly { hasReturned: boolean }[];
}

/** Whether an enclosing checkpoint has already returned, as for the loser of a race. No replay reaches such a place. */
export function hasOutlived({ checkpoints }: Place): boolean {
  return checkpoints.some(({ hasReturned }) => hasReturned);
}
