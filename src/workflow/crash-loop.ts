import pLimit from 'p-limit';
import { CountersignError } from '../core/errors.js';
import { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import { keys } from './keys.js';
import { takeSlots } from './slots.js';

/** Both limits count consecutive process deaths with no step finished in between. */
const MAX_DEATHS = 5;
const SUSPECT_DEATHS = 2;

const suspects = pLimit(1);

/**
 * A run that crashes its process also kills the other runs in it, and each counts a death. To find the culprit, runs
 * with two or more deaths execute one at a time, each until it finishes a step.
 */
export async function isolateIfCrashing<T>(
  store: Store,
  id: string,
  work: (onProgress: () => void) => Promise<T>,
): Promise<T> {
  const isSuspect = (await Lease.deathsOf(store, keys.lease(id))) >= SUSPECT_DEATHS;
  const free = await takeSlots(isSuspect ? [suspects] : []);
  return work(free).finally(free);
}

export function expectSurvivable(lease: Lease | undefined): void {
  if (!lease || lease.deaths < MAX_DEATHS) return;
  throw new CountersignError(
    'limit-exceeded',
    `The run was set aside: its process died ${lease.deaths} times in a row with no step finished in between, so the run may be what kills it. Find the cause, such as a step that runs out of memory, and resume it.`,
  );
}
