import { PlanProgress } from '../../delivery/progress.js';
import type { Store } from '../../store/store.js';
import { placeOf } from '../../workflow/prefix-store.js';
import type { Run } from '../../workflow/run.js';
import type { Site } from '../site.js';

const RUNS_KEPT = 20;
const kept = new WeakMap<Store, Map<string, PlanProgress>>();

/** Computes a delivery's progress from its journal. Recent runs are cached, so a page reads only the new events. */
export async function progressOf({ store, runs }: Site, { id, createdAt }: Run): Promise<PlanProgress> {
  const { base, prefix } = placeOf(store);
  const known = kept.get(base) ?? new Map<string, PlanProgress>();
  const key = JSON.stringify([prefix, id, createdAt]);
  const progress = known.get(key) ?? new PlanProgress();
  known.delete(key);
  kept.set(base, known.set(key, progress));
  for (const oldest of [...known.keys()].slice(0, -RUNS_KEPT)) known.delete(oldest);
  // A concurrent request may have added some of these events during the read.
  for (const event of await runs.events(id, { after: progress.seq })) if (event.seq > progress.seq) progress.add(event);
  return progress;
}
