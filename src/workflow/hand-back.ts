import { Lease } from '../store/lease.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import type { Budget } from './budget.js';
import { clearSignalWakes } from './inbox.js';
import { keys } from './keys.js';
import type { RunState } from './run.js';
import { expectRun, saveIndexes, saveState } from './run-records.js';

/** Makes a run `pending` again, for a worker to resume. For a child, raises its budget and does this to its root. */
export async function handBack(store: Store, id: string, budget: Budget): Promise<RunState> {
  await expectRun(store, id);
  const lease = await Lease.acquire(store, keys.lease(id), `The run "${id}"`);
  try {
    const blobs = new Blobs(store, id);
    const { state: before } = await expectRun(store, id, blobs);
    if (before.status === 'completed' || before.status === 'cancelled' || before.output !== undefined) return before;
    const raised = { ...before, budget: { ...before.budget, ...budget }, updatedAt: new Date().toISOString() };
    const state: RunState = before.parent ? raised : { ...raised, status: 'pending', waiting: [], error: undefined };
    const moved = before.parent ? [] : [...saveIndexes(state, before), ...clearSignalWakes(before)];
    await lease.release([saveState(state, blobs), ...blobs.writes(), ...moved]);
    if (before.parent) await handBack(store, before.parent.id, {});
    return state;
  } finally {
    await lease.abandon();
  }
}
