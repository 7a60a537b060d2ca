import { expectOption, LONGEST_TIMER_MS, LONGEST_WAIT_MS } from '../core/options.js';
import type { Arrival } from './questions.js';
import type { RunWait } from './run.js';

interface Sleep {
  input: string | undefined;
  /** ISO 8601. */
  until: string;
  timer: NodeJS.Timeout;
  /** Called with the number of the `sleep-ended` event, or with `undefined` when the sleep is cancelled. */
  wake(seq?: number): void;
}

/** The sleeping branches of a run. Their timers matter only while other work keeps the run in this process. */
export class Sleeps {
  readonly #open = new Map<string, Sleep>();
  readonly #onDue: () => void;

  constructor(onDue: () => void) {
    this.#onDue = onDue;
  }

  add(path: string, sleep: Omit<Sleep, 'timer'>): void {
    // A timer may fire a millisecond before the clock says so.
    const ms = Math.min(Math.max(0, Date.parse(sleep.until) - Date.now() + 1), LONGEST_TIMER_MS);
    this.#open.set(path, { ...sleep, timer: setTimeout(this.#onDue, ms) });
  }

  get waits(): RunWait[] {
    return Array.from(this.#open, ([path, { until }]) => ({
      reason: 'sleep',
      path,
      message: `"${path}" sleeps until ${until}.`,
      resumeAt: until,
    }));
  }

  dueAt(now: number): Arrival[] {
    return [...this.#open].flatMap(([path, { input, until }]): Arrival[] => {
      const at = Date.parse(until);
      if (at > now) return [];
      return [{ at, events: [{ type: 'sleep-ended', path, input }], onStored: (seq) => this.#close(path, seq) }];
    });
  }

  callOff(which: (path: string) => boolean): void {
    for (const path of this.#open.keys()) if (which(path)) this.#close(path);
  }

  #close(path: string, seq?: number): void {
    const sleep = this.#open.get(path);
    this.#open.delete(path);
    clearTimeout(sleep?.timer);
    sleep?.wake(seq);
  }
}

/** The time at which a sleep that begins now ends. */
export function wakeTime(duration: number | Date): string {
  const ms = duration instanceof Date ? Math.max(0, duration.getTime()) - Date.now() : duration;
  const isValid = typeof ms === 'number' && (ms >= 0 || duration instanceof Date) && ms <= LONGEST_WAIT_MS;
  expectOption(isValid, 'duration', 'a number of milliseconds or a Date, at most 100 years from now', duration);
  return new Date(
    duration instanceof Date ? Math.max(0, duration.getTime()) : Date.now() + Math.ceil(ms),
  ).toISOString();
}
