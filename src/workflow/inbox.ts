import { CountersignError } from '../core/errors.js';
import { fingerprint, hash } from '../core/hash.js';
import { commit, put, read, remove, synced } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { keys } from './keys.js';
import type { RunState } from './run.js';
import { expectRun } from './run-records.js';

const MAX_VALUES = 100;
const MAX_LENGTH = 1_000_000;

/** A value that was sent to a run. `at` is in milliseconds since 1970. */
export interface Sent {
  value?: unknown;
  at: number;
}

const wakeKey = (run: RunState, name: string) => keys.wake(run, `signal-${hash(name)}`);
const awaitedBy = ({ waiting }: RunState) =>
  waiting.flatMap((wait) => (wait.reason === 'signal' && !wait.runId ? wait.name : []));

/** The values sent under one name, oldest first. The sender has no schema, so the run picks the first that fits. */
export function readInbox(store: Store, runId: string, name: string) {
  return read<Sent[]>(store, keys.signal(runId, name));
}

/** False if the run has this value already, or has ended for good. */
export async function send(store: Store, id: string, name: string, value: unknown): Promise<boolean> {
  if (JSON.stringify([value]).length > MAX_LENGTH)
    throw new CountersignError(
      'limit-exceeded',
      `The value of "${name}" has more than ${MAX_LENGTH} characters of JSON.`,
    );
  for (;;) {
    const [run, inbox] = await Promise.all([expectRun(store, id), readInbox(store, id, name)]);
    const { state } = run;
    const before = inbox?.value ?? [];
    if (state.status === 'completed' || state.status === 'cancelled') return false;
    if (before.some((sent) => fingerprint(sent.value) === fingerprint(value))) return false;
    if (before.length >= MAX_VALUES)
      throw new CountersignError(
        'limit-exceeded',
        `The run "${id}" has been sent ${MAX_VALUES} values for "${name}", which is the most.`,
      );
    const isStored = await commit(store, [
      synced(put(keys.signal(id, name), [...before, { value, at: Date.now() }], inbox?.version ?? 0)),
      // A suspending run checks the inbox's version likewise, so a send and a suspension cannot miss each other.
      { type: 'check', key: keys.run(id), expect: run.version },
      ...(awaitedBy(state).includes(name) ? [put(wakeKey(state, name), { id })] : []),
    ]);
    if (isStored) return true;
  }
}

/** Removes a run's signal wake records. Include these writes in the commit in which it stops being suspended. */
export function clearSignalWakes(before: RunState): StoreWrite[] {
  return [...new Set(awaitedBy(before))].map((name) => remove(wakeKey(before, name)));
}
