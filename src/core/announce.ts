import { AsyncLocalStorage } from 'node:async_hooks';
import { sharedByCopies } from './copies.js';
import type { Usage } from './usage.js';

/** Reserves model calls from a run's budget, and resolves to the function that counts what they use. */
export type Meter = (calls: number) => Promise<(usage: Usage) => void>;

/** The run frame that the calling code is in. The workflow engine, in a higher layer, adds more fields to it. */
export const currentRun = sharedByCopies(
  'currentRun',
  () => new AsyncLocalStorage<{ waitFor?(work: Promise<unknown>): void; meter?: Meter } | undefined>(),
);

/**
 * Keeps the current run from suspending until `work` settles, when called outside a step. Use it for library work that
 * has no result to journal, such as loading a module or preparing a worktree.
 */
export function announced<T>(work: Promise<T>): Promise<T> {
  currentRun.getStore()?.waitFor?.(work);
  return work;
}
