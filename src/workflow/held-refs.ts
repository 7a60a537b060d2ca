import { freeMentioned, mentionsIn } from '../checkout/refs.js';
import { isSnapshot } from '../checkout/snapshot.js';
import { scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { RunEvent } from './events.js';
import { keys } from './keys.js';

/** The git refs of runs that are being pruned. A run holds whatever its journal names, so nothing else need be kept in step. */
export class HeldRefs {
  readonly #store: Store;
  readonly #dirs = new Set<string>();
  readonly #mentions = new Set<string>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Call before the run is deleted. */
  async add(id: string, events: readonly RunEvent[]): Promise<void> {
    const dirs = dirsIn(events);
    if (dirs.length === 0) return;
    for (const dir of dirs) this.#dirs.add(dir);
    for await (const { value } of scan(this.#store, keys.journal(id)))
      for (const mention of mentionsIn(value)) this.#mentions.add(mention);
  }

  /** Frees those that nothing left in the store names. */
  async free(): Promise<void> {
    if (this.#dirs.size === 0) return;
    for (const prefix of ['journal/', 'run/', 'approval/', 'tasks/'])
      for await (const { value } of scan(this.#store, prefix))
        for (const mention of mentionsIn(value)) this.#mentions.delete(mention);
    for (const dir of this.#dirs) await freeMentioned(dir, this.#mentions);
  }
}

function dirsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return isSnapshot(value) && typeof value.dir === 'string' ? [value.dir] : Object.values(value).flatMap(dirsIn);
}
