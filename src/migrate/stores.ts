import type { Store } from '../store/store.js';

/** The upgrade from each earlier format to the next. Each is loaded only for a store that needs it. */
export const UPGRADES = new Map<unknown, (store: Store) => Promise<void>>([
  [1, async (store) => (await import('./store-1.js')).upgradeFormat1(store)],
  [2, async (store) => (await import('./store-2.js')).upgradeFormat2(store)],
]);
