import { hostname } from 'node:os';
import { hash } from '../core/hash.js';
import { Lease } from '../store/lease.js';
import { keyOf } from '../store/records.js';
import type { Store } from '../store/store.js';
import { git } from '../system/git.js';

/** Throws `busy` while another run or task has the checkout. `key` names it in the store. */
export async function holdingCheckout<T>(
  store: Store,
  dir: string,
  work: (lost: AbortSignal, key: string) => Promise<T>,
): Promise<T> {
  const top = await git(dir, ['rev-parse', '--show-toplevel']);
  // Two machines may each have a checkout at the same path.
  const key = hash(`${hostname()}:${top}`);
  const lease = await Lease.acquire(store, keyOf('lease', 'checkout', key), `The checkout ${top}`);
  try {
    return await work(lease.lost, key);
  } finally {
    await lease.abandon();
  }
}
