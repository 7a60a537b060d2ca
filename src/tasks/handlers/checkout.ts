import type { Start } from '../../change/options.js';
import { siteOf } from '../../change/start.js';
import { Checkout } from '../../checkout/checkout.js';
import { shelve, syncIndex } from '../../checkout/commit.js';
import { findCommit } from '../../checkout/history.js';
import { branchOf, headTree } from '../../checkout/repository.js';
import { noteUserEdits } from '../../checkout/turn/left.js';
import { commit, keyOf, put, read, remove } from '../../store/records.js';
import { holdingCheckout } from '../../workflow/checkout-lease.js';
import type { Task } from '../task.js';
import type { TaskBoard } from '../task-board.js';
import type { Job } from './job.js';

export const changeIdOf = ({ id, createdAt }: Task) => `task-${id}-${createdAt}`;
export const shelfOf = ({ id }: Task) => `task-${id}/${Date.now()}`;

export async function logShelved(board: TaskBoard, id: number, ref: string): Promise<string> {
  const message = `The checkout's uncommitted edits were moved to ${ref}`;
  await board.log(id, message, { level: 'warning' });
  return message;
}

/**
 * Edits that were cut short go to a ref, so that they reach no other task. From `beginEditing` until its result is
 * called, a mark in the store says that there may be some, for the next worker to see if this one dies.
 */
export function withCheckout<T>(
  { board, dir, task, signal, checkoutOptions }: Job,
  work: (
    checkout: Checkout,
    signal: AbortSignal,
    beginEditing: (start: Start) => Promise<() => Promise<unknown>>,
  ) => Promise<T>,
): Promise<T> {
  const { store } = board;
  return holdingCheckout(store, dir, async (lost, id) => {
    const [key, branchKey] = [keyOf('tasks', 'editing', id), keyOf('tasks', 'branch', id)];
    const unmark = () => commit(store, [remove(key), remove(branchKey)]);

    async function setAside(isAfterCrash = false): Promise<void> {
      const marked = (await read<number>(store, key))?.value;
      if (!marked || lost.aborted) return;
      const owner = await board.get(marked);
      // Once a person has dealt with the task, what is in the checkout is theirs.
      const ref =
        owner &&
        /^(?:running|pending)$/.test(owner.status) &&
        (await shelveEdits(dir, owner, (await read<string>(store, branchKey))?.value));
      const message = ref && (await logShelved(board, marked, ref));
      if (message && isAfterCrash)
        process.emitWarning(`The worker of task ${marked} died. ${message}`, 'CountersignWarning');
      await unmark();
    }

    async function beginEditing({ branch }: Start) {
      await commit(store, [put(key, task.id), put(branchKey, branch)]);
      return unmark;
    }

    const checkout = await Checkout.open(dir, checkoutOptions);
    await setAside(true);
    return work(checkout, AbortSignal.any([signal, lost]), beginEditing).finally(setAside);
  });
}

async function shelveEdits(dir: string, task: Task, branch: string | undefined): Promise<string | undefined> {
  // What is uncommitted on another branch is not known to be the task's.
  if (branch && branch !== (await branchOf(dir))) return undefined;
  const made = await findCommit(dir, changeIdOf(task));
  if (made) return void (await syncIndex(dir, made));
  const start = { ...siteOf(dir, changeIdOf(task)), tree: await headTree(dir) };
  await noteUserEdits(start, [start.tree]);
  return (await shelve(start, { name: shelfOf(task), onto: start.tree })).ref;
}
