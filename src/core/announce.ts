import { AsyncLocalStorage } from 'node:async_hooks';
import { sharedByCopies } from './copies.js';
import type { Usage } from './usage.js';

/** Reserves model calls from a run's budget, and resolves to the function that counts what they use. */
export type Meter = (calls: number) => Promise<(usage: Usage) => void>;

/** The part of a run that the calling code is in. The engine lies above this folder, and keeps more in it. */
export const currentRun = sharedByCopies(
  'currentRun',
  () => new AsyncLocalStorage<{ waitFor?(work: Promise<unknown>): void; meter?: Meter } | undefined>(),
);

/**
 * Has the run whose code calls this, outside any step, wait for `work` before it suspends. It is for the library's own
 * work that has no result to journal, such as loading a module or preparing a worktree.
 */
export function announced<T>(work: Promise<T>): Promise<T> {
  currentRun.getStore()?.waitFor?.(work);
  return work;
}
