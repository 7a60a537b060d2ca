import { CountersignError } from '../core/errors.js';
import { expectOption } from '../core/options.js';
import { UPGRADES } from '../migrate/stores.js';
import { commit, put, read } from './records.js';
import type { Store } from './store.js';

/** The layout of the records, which ARCHITECTURE.md describes. A change to it needs a new number and a migration. */
export const FORMAT = 3;
const KEY = 'format';

const opened = new WeakSet<Store>();

export function expectStore(store: Store): void {
  const ok = [store?.get, store?.list, store?.commit].every((method) => typeof method === 'function');
  const hint = store instanceof Promise ? ' (is an `await` missing?)' : '';
  expectOption(ok, 'store', `a Store, with get, list and commit methods${hint}`, store);
}

/** Reads the store's format stamp, without writing. Throws if this release can neither read nor upgrade that format. */
export async function readFormat(store: Store) {
  const stamp = await read<unknown>(store, KEY);
  if (!stamp || stamp.value === FORMAT || UPGRADES.has(stamp.value)) return stamp;
  const found = JSON.stringify(stamp.value);
  const message = `The store has format ${found}, and this release reads format ${FORMAT}. Upgrade countersign.`;
  throw new CountersignError('store', message);
}

/**
 * Stamps a new store, upgrades an older one, and refuses one in any other format before anything is written to it.
 * Damage to any other record is found only when that record is read.
 */
export async function openFormat(store: Store): Promise<void> {
  while (!opened.has(store)) {
    const stamp = await readFormat(store);
    const upgrade = UPGRADES.get(stamp?.value);
    if (stamp && upgrade) {
      await upgrade(store);
      await commit(store, [put(KEY, Number(stamp.value) + 1, stamp.version)]);
      continue;
    }
    // Another process may stamp the store and write to it at any moment, so the stamp is read again afterwards.
    if (!stamp && (await holdsRecords(store)) && !(await store.get(KEY))) {
      throw new CountersignError(
        'store',
        'The store is damaged: it has records, and none says which format they are in.',
      );
    }
    if (stamp || (await commit(store, [put(KEY, FORMAT, 0)]))) opened.add(store);
  }
}

async function holdsRecords(store: Store): Promise<boolean> {
  const pages = await Promise.all(['run/', 'tasks/', 'memory/'].map((prefix) => store.list({ prefix, limit: 1 })));
  return pages.some((page) => page.length > 0);
}
