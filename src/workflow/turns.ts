import { setImmediate } from 'node:timers';

/** Steps on a synchronous store never yield to the event loop, so a yield is forced this often. */
const YIELD_MS = 10;
/** Captured at import, so that a test's fake timers do not stall every run. */
const { nextTick } = process;
const settled = Promise.resolve();
let yieldedAt = 0;

/** Calls back once the microtask queue has drained. */
function whenQuiet(callback: () => void): void {
  if (performance.now() - yieldedAt < YIELD_MS) return void settled.then(() => nextTick(callback));
  setImmediate(() => {
    yieldedAt = performance.now();
    callback();
  });
}

/**
 * Hands results to the workflow's code one at a time, in the journal's order, and lets the code run as far as it can
 * between them. The first execution and every replay go through here, so a race has the same winner in each.
 */
export class Turns {
  readonly #mayGo: (seq: number | undefined) => boolean;
  /** Sorted from `#head` on. */
  #waiting: { seq: number; deliver: () => void }[] = [];
  #head = 0;
  #isScheduled = false;

  /** `mayGo` is called before each turn, with `undefined` if none is queued. After a false, call `poke` to retry. */
  constructor(mayGo: (seq: number | undefined) => boolean) {
    this.#mayGo = mayGo;
  }

  /** Resolves when it is the turn of the journal's event with this number. */
  take(seq: number): Promise<void> {
    return new Promise((deliver) => {
      let index = this.#waiting.length;
      while (index > this.#head && (this.#waiting[index - 1]?.seq ?? 0) > seq) index--;
      this.#waiting.splice(index, 0, { seq, deliver });
      this.poke();
    });
  }

  poke(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    whenQuiet(this.#next);
  }

  readonly #next = (): void => {
    this.#isScheduled = false;
    const turn = this.#waiting[this.#head];
    if (!this.#mayGo(turn?.seq) || !turn) return;
    turn.deliver();
    if (++this.#head * 2 >= this.#waiting.length) {
      this.#waiting = this.#waiting.slice(this.#head);
      this.#head = 0;
    }
    if (this.#waiting.length > 0) this.poke();
  };
}
