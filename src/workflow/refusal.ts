import type { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import type { RunEvent } from './events.js';
import { leasedJournal } from './leased-journal.js';
import { hasEnded, type RunState, type RunWait } from './run.js';
import { countEvents, expectRun } from './run-records.js';
import { suspension } from './transitions.js';

/**
 * Adds the reason for a refused resume to the run's waits. It uses a fresh journal, so that no event buffered by the
 * refused code is stored. `seen` has the waits from before that code ran, and the usage from after.
 */
export async function markRefused(
  store: Store,
  lease: Lease,
  seen: Pick<RunState, 'id' | 'waiting' | 'usage' | 'isNotified'>,
  message: string,
  onEvent: (event: RunEvent) => void,
): Promise<void> {
  const blobs = new Blobs(store, seen.id);
  const { state: stored } = await expectRun(store, seen.id, blobs);
  if (hasEnded(stored.status) || (stored.waiting[0]?.message === message && stored.usage.calls === seen.usage.calls))
    return;
  const waiting: RunWait[] = [
    { reason: 'refused', message },
    ...seen.waiting.filter(({ reason }) => reason !== 'refused'),
  ];
  const state = { ...stored, usage: seen.usage, isNotified: seen.isNotified };
  const lastSeq = await countEvents(store, seen.id);
  await new Promise((resolve, onBroken) =>
    leasedJournal(lease, { blobs, state, lastSeq, onEvent, onBroken })
      .transact(() => suspension(waiting))
      .then(resolve),
  );
}
