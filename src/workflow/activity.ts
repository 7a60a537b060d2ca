import { setImmediate } from 'node:timers';
import type { Meter } from '../core/announce.js';
import { currentFrame, type Frame, isLeftBehind } from './frame.js';

/**
 * Detects when a run can go no further. A branch that must wait is parked on a promise that does not settle, which no
 * `try/catch` can swallow. The run is idle once no work is in flight and every open checkpoint holds a parked branch.
 */
export class Activity {
  readonly #onIdle: () => void;
  readonly #meter: Meter;
  readonly #open = new Set<Frame>();
  #busy = 0;
  #parked = 0;
  #announced = 0;
  #isEnding = false;
  #isScheduled = false;

  /** `meter` counts the model calls that are made outside steps. */
  constructor(onIdle: () => void, meter: Meter) {
    this.#meter = meter;
    this.#onIdle = onIdle;
  }

  get isIdle(): boolean {
    if (this.#busy > 0) return false;
    for (const frame of this.#open) if (frame.parked === 0 && !isLeftBehind(frame)) return false;
    return true;
  }

  /** Whether library work that was passed to `announced`, outside any step, is still in flight. */
  get hasAnnounced(): boolean {
    return this.#announced > 0;
  }

  /** The path of the innermost checkpoint that the calling code is in. */
  get checkpoint(): string | undefined {
    return this.#current()?.path || undefined;
  }

  /** Call before a step, checkpoint or wait begins. Gives the path of the step that it would be inside, if any. */
  begin(): string | undefined {
    const frame = this.#current();
    // Release the checkpoint's concurrency slot, since holding it could starve the steps inside.
    frame?.yieldSlot?.();
    return frame && !frame.waitFor ? frame.path : undefined;
  }

  /** Keeps the run from being idle until `work`, which is the engine's own, settles. */
  async busy<T>(work: () => Promise<T>): Promise<T> {
    this.#busy++;
    try {
      return await currentFrame.run(undefined, work);
    } finally {
      this.#busy--;
      this.recheck();
    }
  }

  inRun<T>(work: () => T): T {
    return currentFrame.run(this.#frameAt('', undefined), work);
  }

  inStep<T>(path: string, meter: Meter, work: () => T): T {
    return currentFrame.run({ owner: this, parent: undefined, path, meter, parked: 0 }, work);
  }

  async inCheckpoint<T>(path: string, yieldSlot: () => void, work: () => T | Promise<T>): Promise<T> {
    const frame: Frame = { ...this.#frameAt(path, this.#current()), yieldSlot };
    this.#open.add(frame);
    try {
      const result = await currentFrame.run(frame, work);
      frame.hasReturned = true;
      return result;
    } finally {
      yieldSlot();
      this.#open.delete(frame);
      this.recheck();
    }
  }

  /** Parks the calling branch. `keep` is given the function that wakes it; without `keep`, nothing ever does. */
  park<T = never>(keep?: (wake: (value: T) => void) => void): Promise<T> {
    const innermost = this.#current();
    const count = (change: number) => {
      this.#parked += change;
      for (let frame = innermost; frame; frame = frame.parent) frame.parked += change;
      this.recheck();
    };
    count(1);
    return new Promise((resolve) =>
      keep?.((value) => {
        count(-1);
        resolve(value);
      }),
    );
  }

  /** From now on, reports idleness even when no branch is parked or `announced` work is still in flight. */
  end(): void {
    this.#isEnding = true;
    this.recheck();
  }

  /** Checks for idleness on the next turn of the event loop, by which time any branch with a next step has begun it. */
  recheck(): void {
    if (this.#isScheduled || !this.#matters()) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      if (this.#matters()) this.#onIdle();
    });
  }

  readonly #waitFor = (work: Promise<unknown>): void => {
    const done = () => {
      this.#announced--;
      this.recheck();
    };
    this.#announced++;
    work.then(done, done);
  };

  #frameAt(path: string, parent: Frame | undefined): Frame {
    return { owner: this, parent, path, waitFor: this.#waitFor, meter: this.#meter, parked: 0 };
  }

  #matters(): boolean {
    return (this.#isEnding || (this.#parked > 0 && !this.hasAnnounced)) && this.isIdle;
  }

  #current(): Frame | undefined {
    const frame = currentFrame.getStore();
    return frame?.owner === this ? frame : undefined;
  }
}
