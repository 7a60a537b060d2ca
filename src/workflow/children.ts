import { remove } from '../store/records.js';
import type { Store } from '../store/store.js';
import { cancelledKey, ending, type Fate } from './end-run.js';
import type { History } from './history.js';
import type { Transaction } from './journal.js';
import type { Arrival } from './questions.js';
import { isReady } from './ready.js';
import type { RunState, RunWait } from './run.js';

interface Suspended {
  child: RunState;
  /** Is given false when it has been called off. */
  wake(isReady: boolean): void;
}

/** The branches of a run that wait for a suspended child. */
export class Children {
  /** The ids of those whose end the journal does not hold. */
  readonly unfinished: Set<string>;
  /** By id, the number of the event with which each of the others ended. */
  readonly ended: Map<string, number>;
  readonly #open = new Map<string, Suspended>();

  constructor(
    private readonly store: Store,
    history: History,
  ) {
    this.unfinished = new Set(history.unfinishedChildren);
    this.ended = new Map(
      [...history.outcomes.values()].flatMap((each) => (each.type === 'child-ended' ? [[each.childId, each.seq]] : [])),
    );
  }

  add(path: string, suspended: Suspended): void {
    this.#open.set(path, suspended);
  }

  /** A run waits for all that its children wait for. */
  get waits(): RunWait[] {
    return [...this.#open].flatMap(([path, { child }]) =>
      child.waiting.map((wait) => ({
        runId: child.id,
        ...wait,
        ...('path' in wait && { path: `${path}/${wait.path}` }),
      })),
    );
  }

  /** Those that can go on. Whatever wakes a child later wakes its parent too, so the others need no checks. */
  async survey(at: number): Promise<Arrival[]> {
    const arrivals: Arrival[] = [];
    for (const [path, { child }] of [...this.#open])
      if (await isReady(this.store, child)) arrivals.push({ at, events: [], onStored: () => this.#close(path, true) });
    return arrivals;
  }

  callOff(which: (path: string) => boolean): void {
    for (const path of this.#open.keys()) if (which(path)) this.#close(path, false);
  }

  /** Ends the unfinished ones: all of them, or only those that no branch waits for. None is executing when its parent closes. */
  async end(fate: Fate, which: 'all' | 'abandoned'): Promise<Transaction> {
    const awaited = new Set(which === 'all' ? [] : Array.from(this.#open.values(), ({ child }) => child.id));
    const ends = await Promise.all(
      [...this.unfinished].flatMap((id) => (awaited.has(id) ? [] : ending(this.store, id, fate))),
    );
    return { events: [], writes: ends.flatMap(({ state, writes }) => [...writes, remove(cancelledKey(state))]) };
  }

  #close(path: string, isReady: boolean): void {
    const suspended = this.#open.get(path);
    this.#open.delete(path);
    suspended?.wake(isReady);
  }
}
