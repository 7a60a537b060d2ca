import type { ZodType } from 'zod';
import { conform } from '../core/conform.js';
import { messageOf } from '../core/errors.js';
import { warn } from '../core/warn.js';
import type { Store, StoreWrite } from '../store/store.js';
import type { RunEventData } from './events.js';
import { readInbox, type Sent } from './inbox.js';
import { keys } from './keys.js';
import type { Arrival } from './questions.js';
import type { RunWait } from './run.js';

/** How {@link WorkflowContext.waitFor} waits. */
export interface WaitForOptions<T = unknown> {
  /** A value that does not fit is skipped with a warning, and the wait continues. */
  schema?: ZodType<T>;
  /** Counted from when the wait first begins. Default: for ever. */
  timeoutMs?: number;
}

type Ending = Extract<RunEventData, { type: 'signal-received' | 'signal-timed-out' }>;
export type SignalEnding = Ending & { seq: number };

interface Wait {
  name: string;
  input: string | undefined;
  schema: ZodType | undefined;
  /** ISO 8601. */
  until: string | undefined;
  /** How many of the inbox's values it has refused. */
  refused: number;
  /** Called with `undefined` when the wait is cancelled. */
  wake(ending?: SignalEnding): void;
}

/** The branches of a run that wait for a value from outside. */
export class Signals {
  readonly #open = new Map<string, Wait>();

  constructor(
    private readonly store: Store,
    private readonly run: { id: string; workflow: string },
  ) {}

  add(path: string, wait: Wait): void {
    this.#open.set(path, wait);
  }

  get waits(): RunWait[] {
    return Array.from(this.#open, ([path, { name, until }]) => ({
      reason: 'signal',
      path,
      name,
      message: `"${path}" waits for the signal "${name}"${until ? ` until ${until}` : ''}.`,
      ...(until && { resumeAt: until }),
    }));
  }

  /** Returns the signals that have arrived or timed out, and version checks that fail if an inbox changes meanwhile. */
  async survey(now: number): Promise<{ arrivals: Arrival[]; checks: StoreWrite[] }> {
    const arrivals: Arrival[] = [];
    const checks: StoreWrite[] = [];
    const open = [...this.#open];
    for (const name of new Set(open.map(([, wait]) => wait.name))) {
      const inbox = await readInbox(this.store, this.run.id, name);
      checks.push({ type: 'check', key: keys.signal(this.run.id, name), expect: inbox?.version ?? 0 });
      for (const [path, wait] of open) {
        if (wait.name === name) arrivals.push(...(await this.#arrivalsAt(path, wait, inbox?.value ?? [], now)));
      }
    }
    return { arrivals, checks };
  }

  callOff(which: (path: string) => boolean): void {
    for (const path of this.#open.keys()) if (which(path)) this.#close(path);
  }

  /** The deadline is compared with the time that a value was sent, however late the run is resumed. */
  async #arrivalsAt(path: string, wait: Wait, inbox: readonly Sent[], now: number): Promise<Arrival[]> {
    const { name, input, schema, until } = wait;
    const deadline = until ? Date.parse(until) : Infinity;
    const arrivals: Arrival[] = [];
    const endWith = (at: number, event: Ending): Arrival[] => [
      ...arrivals,
      { at, events: [event], onStored: (seq) => this.#close(path, { ...event, seq }) },
    ];
    for (const { value, at } of inbox.slice(wait.refused).filter((sent) => sent.at <= deadline)) {
      const complaint = `A value for the signal "${name}" does not match its schema`;
      const message = await conform(schema, value, complaint).then(() => undefined, messageOf);
      if (message === undefined) return endWith(at, { type: 'signal-received', path, input, name, value });
      const onStored = () => {
        wait.refused++;
        warn('signal-refused', message, { workflow: this.run.workflow, runId: this.run.id });
      };
      arrivals.push({ at, events: [{ type: 'signal-refused', path, name, message }], onStored });
    }
    return deadline <= now ? endWith(deadline, { type: 'signal-timed-out', path, input, name }) : arrivals;
  }

  #close(path: string, ending?: SignalEnding): void {
    const wait = this.#open.get(path);
    this.#open.delete(path);
    wait?.wake(ending);
  }
}
