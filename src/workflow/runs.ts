import { delay } from '../core/delay.js';
import { cloneJson } from '../core/json.js';
import { type Metadata, matcherFor } from '../core/metadata.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { expectStore, openFormat } from '../store/format.js';
import { commit, parseRecord, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import { type Budget, checkBudget } from './budget.js';
import { cancel, deletion } from './end-run.js';
import type { RunEvent } from './events.js';
import { handBack } from './hand-back.js';
import { send } from './inbox.js';
import { keys, type Listing } from './keys.js';
import { hasEnded, publicRun, RUN_STATUSES, type Run, type RunStatus } from './run.js';
import { noSuchRun, readLog, readRun } from './run-records.js';

/** The polling interval of `watch`, which doubles while nothing happens. */
const WATCH = { leastMs: 10, mostMs: 250 };
const EVENTS_PER_PAGE = 500;

/** Which runs to list. */
export interface RunFilter {
  workflow?: string;
  status?: RunStatus;
  /** Only the runs whose metadata has each of these values. */
  metadata?: Metadata;
  limit?: number;
  /** Start after this run, to read the next page. */
  after?: Run;
}

/** Reads and manages the runs in a store, from any process and without their workflows' code. */
export class Runs {
  readonly #store: Store;

  constructor(store: Store) {
    expectStore(store);
    this.#store = store;
  }

  /** The run with this id, if there is one. */
  async get(id: string): Promise<Run | undefined> {
    expectName('id', id);
    await openFormat(this.#store);
    const found = await readRun(this.#store, id);
    return found && publicRun(found.state);
  }

  /** The newest first. */
  async list(filter: RunFilter = {}): Promise<Run[]> {
    expectKeys('runs.list', filter, 'workflow status metadata limit after');
    const { status, limit = Infinity } = filter;
    const isWanted = matcherFor(filter);
    expectOption(!status || RUN_STATUSES.includes(status), 'status', `one of ${RUN_STATUSES.join(', ')}`, status);
    expectCount('limit', limit);
    const runs: Run[] = [];
    for await (const listing of this.#listings(filter)) {
      const run = await this.get(listing.id);
      if (run && isWanted(run) && run.status === (status ?? run.status) && runs.push(run) >= limit) break;
    }
    return runs;
  }

  /** A run's events in order. Pass the `seq` of the last one that you saw as `after`. */
  async events(id: string, options: { after?: number; limit?: number } = {}): Promise<RunEvent[]> {
    expectKeys('runs.events', options, 'after limit');
    const { after = 0, limit = Infinity } = options;
    expectCount('after', after, 0);
    expectCount('limit', limit);
    const run = await this.get(id);
    if (!run) throw noSuchRun(id);

    const events: RunEvent[] = [];
    let reachedCursor = after === 0;
    for await (const event of readLog(this.#store, id, new Blobs(this.#store, id), Math.max(0, after - 1))) {
      if (event.seq === after) reachedCursor = true;
      else if (events.push(event) >= limit) return events;
    }
    // Cancelling does not write to the journal, so the last event is derived from the run's status.
    if (run.status === 'cancelled' && reachedCursor) {
      events.push({ type: 'run-cancelled', runId: id, seq: after + events.length + 1, at: run.updatedAt });
    }
    return events;
  }

  /**
   * A run's events as they are stored, by any process. It ends after the last one of a run that has ended, or quietly
   * when `signal` aborts. While nothing happens, it polls the store four times a second.
   */
  async *watch(id: string, options: { after?: number; signal?: AbortSignal } = {}): AsyncGenerator<RunEvent, void> {
    expectKeys('runs.watch', options, 'after signal');
    let { after = 0 } = options;
    const { signal } = options;
    expectName('id', id);
    for (let pauseMs = 0; !signal?.aborted; ) {
      // The status is read first, so that no event can follow the end that it shows.
      const run = await this.get(id);
      if (!run) throw noSuchRun(id);
      const mayHaveMore =
        pauseMs === 0 ||
        hasEnded(run.status) ||
        (await this.#store.list({ prefix: keys.log(id), after: keys.log(id, after), limit: 1 })).length > 0;
      const events = mayHaveMore ? await this.events(id, { after, limit: EVENTS_PER_PAGE }) : [];
      for (const event of events) {
        if (signal?.aborted) return;
        after = event.seq;
        yield event;
      }
      if (hasEnded(run.status) && events.length < EVENTS_PER_PAGE) return;
      pauseMs = events.length > 0 ? 0 : Math.min(pauseMs * 2 || WATCH.leastMs, WATCH.mostMs);
      if (pauseMs > 0) await delay(pauseMs, signal).catch(() => {});
    }
  }

  /**
   * Gives a JSON value to the run's `ctx.waitFor(name)`, which may not have begun yet. It is on the disk when this
   * resolves, and a worker resumes the run. False means that the run has this value already, or has completed or been
   * cancelled. A name takes up to 100 values, each of up to a million characters of JSON.
   */
  async send(id: string, name: string, value?: unknown): Promise<boolean> {
    expectName('id', id);
    expectName('name', name);
    await openFormat(this.#store);
    return send(this.#store, id, name, cloneJson(value, `The value of "${name}"`));
  }

  /**
   * Hands a failed or suspended run back to the workers, with a higher `budget` if that is what it lacks. One that has ended
   * for good is returned as it is. Throws `busy` while a process has the run.
   */
  async retry(id: string, options: { budget?: Budget } = {}): Promise<Run> {
    expectName('id', id);
    expectKeys('runs.retry', options, 'budget');
    await openFormat(this.#store);
    return publicRun(await handBack(this.#store, id, checkBudget(options.budget)));
  }

  /**
   * Cancels a run and its children for good, withdraws their pending approvals, and aborts their running steps in
   * whichever process has them. A run that has already ended is returned as it is. Another process notices within about
   * a second.
   */
  async cancel(id: string): Promise<Run> {
    expectName('id', id);
    await openFormat(this.#store);
    return publicRun(await cancel(this.#store, id));
  }

  /**
   * Deletes the runs that ended before a time, with their journals, approvals and children, and resolves to their ids.
   * Work that a delivery has shelved in its repository stays.
   */
  async prune(options: { before: Date; workflow?: string }): Promise<string[]> {
    expectKeys('runs.prune', options, 'before workflow');
    const { before, workflow } = options;
    expectOption(before instanceof Date && !Number.isNaN(before.getTime()), 'before', 'a valid Date', before);
    const pruned: string[] = [];
    for await (const { id, status } of this.#listings({ workflow })) {
      const found = hasEnded(status) ? await readRun(this.#store, id) : undefined;
      if (!found || !hasEnded(found.state.status) || Date.parse(found.state.updatedAt) >= before.getTime()) continue;
      // One commit, so that a crash leaves the run whole or gone. It fails if the run was resumed meanwhile.
      if (!found.state.parent && (await commit(this.#store, await deletion(this.#store, found)))) pruned.push(id);
    }
    return pruned;
  }

  /** With a metadata filter, listings come from the metadata index, which holds each run's status at creation. */
  async *#listings({ workflow, status, metadata = {}, after, limit = Infinity }: RunFilter): AsyncGenerator<Listing> {
    const [entry] = Object.entries(metadata);
    const keyFor = (run?: Run) =>
      entry ? keys.byMetadata(entry, run) : status ? keys.byStatus(status, run) : keys.listing(run);
    await openFormat(this.#store);
    for await (const record of scan(this.#store, keyFor(), after && keyFor(after), Math.min(limit, 200))) {
      const listing = parseRecord<Listing>(record).value;
      if (!workflow || listing.workflow === workflow) yield listing;
    }
  }
}

/** The run that is resumed in place of this one: itself, unless it is a child. */
export async function rootOf(runs: Runs, id: string): Promise<Run | undefined> {
  const run = await runs.get(id);
  return run?.parent ? rootOf(runs, run.parent.id) : run;
}
