import { commit, keyOf, put, read, remove } from '../../store/records.js';
import { shelve, treeOf } from '../../system/checkout.js';
import { headOf } from '../../system/git.js';
import { holdingCheckout } from '../../workflow/checkout-lease.js';
import type { Job } from './job.js';

/**
 * Edits that were never committed go to a ref, so that they reach no other task. A mark in the store says that there
 * may be some, for the next worker to see if this one dies.
 */
export function withCheckout<T>(
  { board, dir, task, signal }: Job,
  work: (signal: AbortSignal, beginEditing: () => Promise<unknown>) => Promise<T>,
): Promise<T> {
  const { store } = board;
  return holdingCheckout(store, dir, async (lost, checkout) => {
    const key = keyOf('tasks', 'editing', checkout);
    async function setAside(isAfterCrash = false): Promise<void> {
      const id = (await read<number>(store, key))?.value;
      if (!id || lost.aborted) return;
      // Once a person has dealt with the task, what is in the checkout is theirs.
      const isUnfinished = /^(?:running|pending)$/.test((await board.get(id))?.status ?? '');
      const ref = isUnfinished && (await shelve(dir, `task-${id}/${Date.now()}`, await treeOf(dir, await headOf(dir))));
      if (ref) {
        const message = `The checkout's uncommitted edits were moved to ${ref}`;
        await board.log(id, message, { level: 'warning' });
        if (isAfterCrash) process.emitWarning(`The worker of task ${id} died. ${message}`, 'CountersignWarning');
      }
      await commit(store, [remove(key)]);
    }
    await setAside(true);
    return work(AbortSignal.any([signal, lost]), () => commit(store, [put(key, task.id)])).finally(setAside);
  });
}
