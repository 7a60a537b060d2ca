import { deleteRequest, idsOfRun, readRequest } from '../approval/request.js';
import { Lease } from '../store/lease.js';
import { put, remove, scan } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { Blobs } from './blobs.js';
import { clearSignalWakes } from './inbox.js';
import { keys } from './keys.js';
import { newsOf, notice } from './notices.js';
import { hasEnded, type RunState } from './run.js';
import { wordKeys } from './run-listing.js';
import { childrenOf, expectRun, metadataKeys, saveIndexes, saveState, withdrawAll } from './run-records.js';

/** The final status and error of a run that is ended from outside. */
export type Fate = Pick<RunState, 'status' | 'error'>;

export const CANCELLED: Fate = { status: 'cancelled' };

/** Tells a parent that its child was cancelled. */
export const cancelledKey = (child: RunState) => keys.wake(child, 'cancelled');

/** The writes that end a run and its descendants without using their journals, and the leases to revoke with them. */
export async function ending(store: Store, id: string, fate: Fate) {
  const blobs = new Blobs(store, id);
  const { state: before, version } = await expectRun(store, id, blobs);
  const writes: StoreWrite[] = [];
  const leases: string[] = [];
  if (hasEnded(before.status)) return { state: before, writes, leases };

  const state: RunState = { ...before, ...fate, waiting: [], updatedAt: new Date().toISOString() };
  writes.push(
    saveState(state, blobs, version),
    ...blobs.writes(),
    ...saveIndexes(state, before),
    ...clearSignalWakes(before),
  );
  leases.push(keys.lease(id));
  const news = state.isNotified && state.status === 'cancelled' && newsOf({ type: 'run-cancelled' }, state, []);
  if (news) writes.push(notice(state, 'cancelled', news));
  // A run whose journal is damaged can still be cancelled, so its requests are found by their own index.
  for (const write of await withdrawAll(store, await idsOfRun(store, id))) writes.push(write);
  for (const childId of await childrenOf(store, id)) {
    const below = await ending(store, childId, fate);
    for (const write of [...below.writes, remove(cancelledKey(below.state))]) writes.push(write);
    leases.push(...below.leases);
  }
  return { state, writes, leases };
}

export async function cancel(store: Store, id: string): Promise<RunState> {
  for (;;) {
    const { state, writes, leases } = await ending(store, id, CANCELLED);
    if (writes.length === 0) return state;
    if (state.parent) writes.push(put(cancelledKey(state), { id }));
    if (await Lease.revoke(store, leases, writes)) return state;
  }
}

/** The writes that delete an ended run and its descendants. They conflict if any of those runs changes meanwhile. */
export async function deletion(
  store: Store,
  { state: run, version }: { state: RunState; version: number },
): Promise<StoreWrite[]> {
  const indexed = [
    keys.listing(run),
    // A delivery that failed under an earlier store format is `completed`, but is also indexed as `failed`.
    ...new Set([run.status, 'failed'].map((status) => keys.byStatus(status, run))),
    ...wordKeys(run),
    ...metadataKeys(run),
    keys.ready(run),
    keys.lease(run.id),
  ];
  const writes = [remove(keys.run(run.id), version), ...indexed.map((key) => remove(key))];
  for (const id of await idsOfRun(store, run.id)) {
    const request = await readRequest(store, id);
    if (request) writes.push(...(await deleteRequest(store, request)));
  }
  for await (const { key } of scan(store, keys.journal(run.id))) writes.push(remove(key));
  for (const id of await childrenOf(store, run.id))
    for (const write of await deletion(store, await expectRun(store, id))) writes.push(write);
  return writes;
}
