import { checkoutId } from '../checkout/repository.js';
import { Lease } from '../store/lease.js';
import { keyOf } from '../store/records.js';
import type { Store } from '../store/store.js';

/** Throws `busy` while another run or task has the checkout. `key` names it in the store. */
export async function holdingCheckout<T>(
  store: Store,
  dir: string,
  work: (lost: AbortSignal, key: string) => Promise<T>,
): Promise<T> {
  const key = await checkoutId(dir);
  const lease = await Lease.acquire(store, keyOf('lease', 'checkout', key), `The checkout ${dir}`);
  try {
    return await work(lease.lost, key);
  } finally {
    await lease.abandon();
  }
}
