import { commit, scan } from '../store/records.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';

const WRITES_PER_COMMIT = 200;

/** Commits `writesFor` each record under a prefix. The writes must be idempotent: a conflict or crash repeats them. */
export async function rewrite(
  store: Store,
  prefix: string,
  writesFor: (record: StoreRecord) => StoreWrite[] | Promise<StoreWrite[]>,
): Promise<void> {
  let writes: StoreWrite[] = [];
  for await (const record of scan(store, prefix)) {
    if (writes.push(...(await writesFor(record))) < WRITES_PER_COMMIT) continue;
    if (!(await commit(store, writes))) return rewrite(store, prefix, writesFor);
    writes = [];
  }
  if (writes.length > 0 && !(await commit(store, writes))) return rewrite(store, prefix, writesFor);
}
