import { originsOf } from '../core/scope.js';
import type { History, Landmark } from './history.js';
import type { RunState } from './run.js';

/** What failed a run. */
export type Failure = Pick<RunState, 'escaped' | 'wasCollected'>;

/** Which failures to retry besides the uncaught ones: none, those after the first uncaught one, or all. */
export type Others = 'none' | 'later' | 'all';

/** The parts of a journal that an execution does again. */
export class Retry {
  readonly #history: History;
  readonly #cleared: string[];
  /** The number of the event that failed the run, if what followed from it was cleanup. */
  readonly #failedAt: number;

  /** Clears the failures from `history`, and whatever is `outdated`. */
  constructor(history: History, { escaped, wasCollected }: Failure, others: Others, outdated: readonly string[]) {
    const ends = wasCollected ? [] : escaped.flatMap((path) => lastSeqWithin(history, path) ?? []);
    this.#history = history;
    this.#failedAt = ends.reduce((a, b) => Math.min(a, b), Infinity);
    const after = { none: Infinity, later: this.#failedAt, all: 0 }[others];
    const more = [...history.outcomes.values()].flatMap((outcome) =>
      'error' in outcome && outcome.seq > after ? outcome.path : [],
    );
    this.#cleared = [...new Set([...escaped, ...more, ...outdated])];
    for (const path of this.#cleared) history.clear(path);
  }

  /**
   * Clears the unreached steps that followed the failure. They ran in a `catch` or a `finally`, and must run again
   * after the retry. Returns all the cleared paths.
   */
  clearCleanup(unreached: readonly Landmark[]): string[] {
    const cleanup = unreached.flatMap(({ path, seq }) =>
      seq > this.#failedAt && this.#history.outcomes.has(path) ? path : [],
    );
    for (const path of cleanup) this.#history.clear(path);
    return [...this.#cleared, ...cleanup];
  }
}

export function failureOf(error: unknown): Failure {
  return { escaped: originsOf(error), wasCollected: isCollected(error) || undefined };
}

/** Whether one of the causes is from before the run last failed, and so was only replayed. */
export function isUntried({ escaped }: Failure, history: History): boolean {
  return escaped.some((path) => (lastSeqWithin(history, path) ?? Infinity) < history.failedSeq);
}

function lastSeqWithin(history: History, path: string): number | undefined {
  return history.within(path).reduce<number | undefined>((last, { seq }) => Math.max(last ?? 0, seq), undefined);
}

/** Whether the code collected errors and threw them at the end, after more real work. `Promise.any` does not count. */
function isCollected(error: unknown, depth = 0): boolean {
  if (error instanceof AggregateError) return error.message !== 'All promises were rejected';
  return error instanceof Error && depth < 16 && isCollected(error.cause, depth + 1);
}
