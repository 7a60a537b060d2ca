import type { LimitFunction } from 'p-limit';
import { delay } from '../core/delay.js';
import { messageOf } from '../core/errors.js';
import { observe } from '../core/observe.js';
import { expectOption } from '../core/options.js';
import { warn } from '../core/warn.js';
import type { Store } from '../store/store.js';
import type { WorkerOptions } from './options.js';
import { duePrefixes, placeOf } from './prefix-store.js';
import { type ReadyRecord, readyRecords, resumeIfReady } from './ready.js';
import type { Run } from './run.js';
import { takeSlots } from './slots.js';
import { isOwnRun } from './versions.js';
import type { AnyWorkflow } from './workflow.js';

/** The polling interval, which doubles while there is nothing to do. */
const POLL = { leastMs: 10, mostMs: 1000 };
/** The doubling delay before retrying a run that could not be resumed, or a store that could not be read. */
const RETRY = { leastMs: 1000, mostMs: 60_000 };
/**
 * In a rolling deploy another worker may have a run's version, so the run is marked as refused only once the retry
 * delay is this long.
 */
const OTHER_WORKERS_MS = 16_000;
/** How many of one tenant's runs are started before the next has its turn. */
const TURN = 8;

type Settings = Pick<WorkerOptions, 'tenants' | 'onRun' | 'onError'> & { signal: AbortSignal; slots: LimitFunction };
/** A tenant's prefix, or nothing for the store itself. */
type Prefix = string | undefined;

class UnknownVersion extends Error {}

/**
 * Dispatches the ready runs of one workflow, across its versions and tenants, to the worker's concurrency slots. It
 * requests one slot at a time, so that workflows take turns.
 */
export class Dispatcher {
  readonly #name: string;
  readonly #base: Store;
  readonly #given = new Map<Prefix, AnyWorkflow[]>();
  /** The tenants whose ready runs are being iterated. */
  readonly #queues = new Map<Prefix, { versions: AnyWorkflow[]; records: AsyncGenerator<ReadyRecord> }>();
  readonly #inProgress = new Map<string, Promise<void>>();
  /** The backoff for each run that could not be resumed and each tenant that could not be read, keyed by `markOf`. */
  readonly #stuck = new Map<string, { until: number; pauseMs: number }>();
  #nextTimerAt = Infinity;
  #pauseMs = POLL.leastMs;
  #endPause = () => {};

  /** Each of `workflows` is named `name`, and uses the store `base` or a prefix of it. */
  constructor(
    { name, base, workflows }: { name: string; base: Store; workflows: readonly AnyWorkflow[] },
    private readonly settings: Settings,
  ) {
    this.#name = name;
    this.#base = base;
    for (const each of workflows) {
      const { prefix } = placeOf(each.store);
      this.#given.set(prefix, [...(this.#given.get(prefix) ?? []), each]);
    }
  }

  async run(): Promise<void> {
    const { signal } = this.settings;
    for (let outageMs = 0; !signal.aborted; ) {
      try {
        await this.#feed();
        outageMs = 0;
      } catch (error) {
        this.#report(error);
        outageMs = doubled(outageMs, RETRY);
      }
      if (this.#queues.size > 0 && outageMs === 0) continue;
      const pauseMs = outageMs || Math.max(0, Math.min(this.#pauseMs, this.#nextTimerAt - Date.now()));
      this.#nextTimerAt = Infinity;
      this.#pauseMs = doubled(this.#pauseMs, POLL);
      await this.#pause(pauseMs);
    }
    await Promise.all(this.#inProgress.values());
    await this.#given.get(undefined)?.[0]?.executor?.sendNotifications();
  }

  /** Ends early when this worker finishes with a run, since that run may have begun a short sleep. */
  async #pause(ms: number): Promise<void> {
    const { signal } = this.settings;
    const ending = new AbortController();
    const end = () => ending.abort();
    this.#endPause = end;
    signal.addEventListener('abort', end);
    if (!signal.aborted) await Promise.all([delay(POLL.leastMs), delay(ms, ending.signal).catch(() => {})]);
    signal.removeEventListener('abort', end);
  }

  /** Gives each tenant that has work one turn. */
  async #feed(): Promise<void> {
    const { signal, tenants } = this.settings;
    const hasTenants = tenants || this.#given.size > Number(this.#given.has(undefined));
    const due = hasTenants ? await duePrefixes(this.#base, this.#name, this.#onNextTimer) : [];
    for (const prefix of new Set([undefined, ...this.#queues.keys(), ...due])) {
      const mark = markOf(prefix, '');
      if (signal.aborted || this.#isStuck(mark)) continue;
      await this.#takeTurn(prefix).catch((error) => {
        this.#queues.delete(prefix);
        // One tenant's fault must not hold up the others.
        if (prefix === undefined) throw error;
        this.#backOff(mark);
        this.#report(new Error(`The tenant "${prefix}": ${messageOf(error)}`, { cause: error }));
      });
    }
    for (const [mark, { until }] of this.#stuck) if (until + RETRY.mostMs < Date.now()) this.#stuck.delete(mark);
  }

  async #takeTurn(prefix: Prefix): Promise<void> {
    const { slots, signal } = this.settings;
    const queue = this.#queues.get(prefix) ?? (await this.#open(prefix));
    if (!queue) return;
    this.#queues.set(prefix, queue);
    for (let started = 0; started < TURN && !signal.aborted; ) {
      const { done, value: record } = await queue.records.next();
      if (done) {
        this.#queues.delete(prefix);
        return void queue.versions[0]?.executor?.sendNotifications();
      }
      const [run, mark] = [markOf(prefix, record.id), markOf(prefix, record.key)];
      if (this.#inProgress.has(run) || this.#isStuck(mark)) continue;
      const free = await takeSlots([slots]);
      const resuming = this.#resume(queue.versions, record.id, mark).finally(() => {
        this.#inProgress.delete(run);
        free();
      });
      this.#inProgress.set(run, resuming);
      started++;
    }
  }

  async #open(prefix: Prefix) {
    const more = prefix === undefined || this.#given.has(prefix) ? [] : ((await this.settings.tenants?.(prefix)) ?? []);
    const versions = this.#given.get(prefix) ?? [more].flat().filter(({ name }) => name === this.#name);
    const [first] = versions;
    for (const { store } of versions)
      expectOption(
        placeOf(store).prefix === prefix,
        'tenants',
        `workflows on the prefix "${prefix}"`,
        placeOf(store).prefix,
      );
    return first && { versions, records: readyRecords(first.store, this.#name, this.#onNextTimer) };
  }

  async #resume(versions: readonly AnyWorkflow[], id: string, mark: string): Promise<void> {
    const { signal, onRun } = this.settings;
    const pauseMs = this.#stuck.get(mark)?.pauseMs ?? 0;
    function expectKnown(run: Run, { executor }: AnyWorkflow): void {
      const isKnown = !executor || executor.options.migrate || isOwnRun(executor.options, run);
      if (!isKnown && pauseMs < OTHER_WORKERS_MS)
        throw new UnknownVersion(
          `The run "${id}" has version ${run.version}, which this worker lacks. Run that version too, or give this one a \`migrate\`.`,
        );
    }
    try {
      const run = await resumeIfReady(versions, id, signal, expectKnown);
      if (!run) return;
      this.#stuck.delete(mark);
      observe('`onRun`', () => onRun?.(run));
      this.#pauseMs = POLL.leastMs;
      this.#endPause();
    } catch (error) {
      this.#backOff(mark);
      if (!(error instanceof UnknownVersion)) this.#report(error, id);
      else if (pauseMs === 0) warn('version-unknown', error.message, { workflow: this.#name, runId: id });
    }
  }

  readonly #onNextTimer = (at: number): void => {
    this.#nextTimerAt = Math.min(this.#nextTimerAt, at);
  };

  #isStuck(mark: string): boolean {
    return (this.#stuck.get(mark)?.until ?? 0) > Date.now();
  }

  #backOff(mark: string): void {
    const pauseMs = doubled(this.#stuck.get(mark)?.pauseMs ?? 0, RETRY);
    this.#stuck.set(mark, { pauseMs, until: Date.now() + pauseMs });
  }

  #report(error: unknown, runId?: string): void {
    const { onError } = this.settings;
    const about = { workflow: this.#name, runId };
    if (onError) observe('`onError`', () => onError(error, runId));
    else if (runId === undefined)
      warn('store-unreadable', `The runs of "${this.#name}" could not be read: ${messageOf(error)}`, about);
    else warn('resume-failed', `The run "${runId}" could not be resumed: ${messageOf(error)}`, about);
  }
}

const markOf = (prefix: Prefix, key: string) => JSON.stringify([prefix, key]);

function doubled(ms: number, { leastMs, mostMs }: typeof POLL): number {
  return Math.min(Math.max(ms * 2, leastMs), mostMs);
}
