import { AsyncLocalStorage } from 'node:async_hooks';

/** The part of a run that the calling code is in. The engine lies above this folder, and keeps more in it. */
export const currentRun = new AsyncLocalStorage<{ waitFor?(work: Promise<unknown>): void } | undefined>();

/**
 * Has the run whose code calls this, outside any step, wait for `work` before it suspends. It is for the library's own
 * work that has no result to journal, such as loading a module or preparing a worktree.
 */
export function announced<T>(work: Promise<T>): Promise<T> {
  currentRun.getStore()?.waitFor?.(work);
  return work;
}
