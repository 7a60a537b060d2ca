import { clearTimeout, setTimeout } from 'node:timers';
import { isWithin, type Landmark } from './history.js';
import { Turns } from './turns.js';

/** How long a replay waits for a branch that awaits something outside a step. */
const GRACE_MS = 2000;
/** The shorter wait for when gaps are expected, since most missing landmarks will then never be reached. */
const SHORT_GRACE_MS = 100;
const POLL_MS = 5;

export interface ReplayOptions {
  /** The places that the journal says the code will reach, in order. */
  landmarks: readonly Landmark[];
  /** Whether some landmarks are known to follow work that must be redone, or to be gone from the code. */
  hasGaps: boolean;
  /** Whether `announced` library work is in flight. It always ends, so the grace period does not run meanwhile. */
  hasAnnounced(): boolean;
  isReached(path: string): boolean;
  onCaughtUp(): void;
}

/** Replays the journal to the code, in order, before any new work may start. */
export class Replay {
  readonly #options: ReplayOptions;
  readonly #turns = new Turns((seq): boolean => this.#isCaughtUp || this.#advance(seq));
  readonly #excused = new Set<Landmark>();
  readonly #held: (() => void)[] = [];
  #isCaughtUp: boolean;
  #isCutShort = false;
  #hasGaps: boolean;
  #next = 0;
  #stalledAt: number | undefined;
  #poll: NodeJS.Timeout | undefined;

  constructor(options: ReplayOptions) {
    this.#options = options;
    this.#hasGaps = options.hasGaps;
    this.#isCaughtUp = options.landmarks.length === 0;
  }

  get isCaughtUp(): boolean {
    return this.#isCaughtUp;
  }

  get isCutShort(): boolean {
    return this.#isCutShort;
  }

  /** The landmarks that the code did not reach. Empty if the replay was cut short or has not finished. */
  get unreached(): Landmark[] {
    return this.#isCutShort || !this.#isCaughtUp ? [] : this.#options.landmarks.filter((each) => this.#isMissing(each));
  }

  turn(seq: number): Promise<void> {
    const taken = this.#turns.take(seq);
    return this.#isCaughtUp ? taken : taken.then(() => this.#turns.poke());
  }

  /**
   * Resolves when the replay has caught up. The grace period for the next landmark runs only while this or a turn is
   * awaited.
   */
  caughtUp(): Promise<void> {
    if (this.#isCaughtUp) return Promise.resolve();
    this.#turns.poke();
    return new Promise((resolve) => this.#held.push(resolve));
  }

  expectGaps(): void {
    this.#hasGaps = true;
  }

  /** Stops expecting anything inside a scope that has ended. */
  excuse(scope: string): void {
    if (this.#isCaughtUp) return;
    for (const each of this.#options.landmarks) if (isWithin(each.path, scope)) this.#excused.add(each);
  }

  cutShort(): void {
    this.#isCutShort ||= !this.#isCaughtUp;
    this.#turns.poke();
  }

  #isMissing(landmark: Landmark): boolean {
    return !this.#options.isReached(landmark.path) && !this.#excused.has(landmark);
  }

  /** Advances past the landmarks up to the event `seq`, and returns whether it got that far. */
  #advance(seq: number | undefined): boolean {
    const { landmarks, onCaughtUp } = this.#options;
    clearTimeout(this.#poll);
    for (; this.#next < landmarks.length && !this.#isCutShort; this.#next++) {
      const landmark = landmarks[this.#next] as Landmark;
      if (seq !== undefined && seq < landmark.seq) break;
      if (!this.#isMissing(landmark)) this.#stalledAt = undefined;
      else if (seq === undefined && this.#held.length === 0) return false;
      else if (this.#mayStillCome()) {
        this.#poll = setTimeout(() => this.#turns.poke(), POLL_MS);
        return false;
      }
    }
    this.#stalledAt = undefined;
    if (seq !== undefined) return true;
    this.#isCaughtUp = true;
    onCaughtUp();
    for (const release of this.#held.splice(0)) release();
    return true;
  }

  #mayStillCome(): boolean {
    if (this.#stalledAt === undefined || this.#options.hasAnnounced()) this.#stalledAt = performance.now();
    if (performance.now() - this.#stalledAt < (this.#hasGaps ? SHORT_GRACE_MS : GRACE_MS)) return true;
    this.#hasGaps = true;
    return false;
  }
}
