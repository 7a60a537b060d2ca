import { type ApprovalRequest, idsOfRun, readRequest } from '../approval/request.js';
import type { Store } from '../store/store.js';
import { childrenOf } from './run-records.js';

/** All the requests of a run and its descendants. */
export async function requestsBelow(store: Store, runId: string): Promise<ApprovalRequest[]> {
  const own = await readRequests(store, await idsOfRun(store, runId));
  const below = await Promise.all((await childrenOf(store, runId)).map((id) => requestsBelow(store, id)));
  return [...own, ...below.flat()];
}

export async function readRequests(store: Store, ids: Iterable<string>): Promise<ApprovalRequest[]> {
  const stored = await Promise.all(Array.from(ids, (id) => readRequest(store, id)));
  return stored.flatMap((each) => each?.value.request ?? []);
}
