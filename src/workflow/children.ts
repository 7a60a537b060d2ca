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
  /** Called with false when the wait is cancelled. */
  wake(isReady: boolean): void;
}

/** The branches of a run that wait for a suspended child. */
export class Children {
  /** The ids of the children that have no `child-ended` event in the journal. */
  readonly unfinished: Set<string>;
  /** The number of each ended child's `child-ended` event, by child id. */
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

  /** The waits of all suspended children, which the parent run reports as its own. */
  get waits(): RunWait[] {
    return [...this.#open].flatMap(([path, { child }]) =>
      child.waiting.map((wait) => ({
        runId: child.id,
        ...wait,
        ...('path' in wait && { path: `${path}/${wait.path}` }),
      })),
    );
  }

  /**
   * The children that can resume. Anything that wakes a child later also wakes its parent, so the rest need no version
   * checks.
   */
  async survey(at: number): Promise<Arrival[]> {
    const arrivals: Arrival[] = [];
    for (const [path, { child }] of [...this.#open])
      if (await isReady(this.store, child)) arrivals.push({ at, events: [], onStored: () => this.#close(path, true) });
    return arrivals;
  }

  callOff(which: (path: string) => boolean): void {
    for (const path of this.#open.keys()) if (which(path)) this.#close(path, false);
  }

  /** Ends all unfinished children, or only those that no branch awaits. None is executing when its parent closes. */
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
