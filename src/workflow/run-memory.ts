import { messageOf } from '../core/errors.js';
import type { Metadata } from '../core/metadata.js';
import { warn } from '../core/warn.js';
import type { RunEvent } from './events.js';
import type { Run, RunFields } from './run.js';

/** What advice is wanted for. */
export interface AdviceQuery {
  /** The kind of artifact, such as `prd` or `code`. */
  type: string;
  /** The author's role. */
  role?: string;
  /** The task, or other words to rank by. */
  context?: string;
  /**
   * The metadata of the run that asks, if it has any. `WorkflowMemory` ignores it, but your own memory may part lessons
   * by it.
   */
  metadata?: Metadata;
}

/** Lessons from earlier runs, one to a line. */
export interface Advice {
  author: string[];
  reviewers: string[];
  /** The ids of the patterns that the lessons came from, for measuring later whether they helped. */
  patterns: string[];
}

/** What a workflow needs of a memory. {@link WorkflowMemory} is one. */
export interface RunMemory {
  advise(query: AdviceQuery): Promise<Advice>;
  /** Called when a run has ended. It may be called again for the same run, and must not count it twice. */
  recordRun(run: Run, events: readonly RunEvent[]): Promise<unknown>;
}

export const NO_ADVICE: Advice = { author: [], reviewers: [], patterns: [] };

/** A run can do without lessons, so a memory that fails gives none. */
export async function adviceFrom(
  memory: RunMemory,
  query: AdviceQuery,
  { id, workflow, metadata }: RunFields,
): Promise<Advice> {
  try {
    const { author, reviewers, patterns } = await memory.advise({
      ...query,
      ...(Object.keys(metadata).length > 0 && { metadata }),
    });
    return { author: [...author], reviewers: [...reviewers], patterns: [...patterns] };
  } catch (error) {
    warn('memory-failed', `The memory gave no advice: ${messageOf(error)}`, { workflow, runId: id });
    return NO_ADVICE;
  }
}

/** `docs/PRD.md` and `prd-2.md` are both of the type `prd`, and `1.2.sign-in.md` is a story. */
export function typeOf(name: string): string {
  const base = (name.split(/[\\/]/).at(-1) ?? name).toLowerCase();
  return /^(?:story[-_ ])?\d+[.-]\d/.test(base) ? 'story' : (/\p{L}+/u.exec(base)?.[0] ?? 'document');
}
