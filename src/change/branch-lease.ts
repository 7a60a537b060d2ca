import { checkoutId, type Repository } from '../git/repository.js';
import { Lease } from '../store/lease.js';
import { keyOf } from '../store/records.js';
import type { Store } from '../store/store.js';

/** Throws `busy` while another run is working on the branch. */
export async function holdingBranch<T>(
  store: Store,
  { root }: Repository,
  branch: string,
  work: (lost: AbortSignal) => Promise<T>,
): Promise<T> {
  const lease = await Lease.acquire(
    store,
    keyOf('lease', 'branch', await checkoutId(root), branch),
    `The branch ${branch}`,
  );
  try {
    return await work(lease.lost);
  } finally {
    await lease.abandon();
  }
}
