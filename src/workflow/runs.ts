import { deleteRequest, idsOfRun, readRequest } from '../approval/request.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { expectStore, openFormat } from '../store/format.js';
import { Lease } from '../store/lease.js';
import { commit, parseRecord, remove, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { Blobs } from './blobs.js';
import type { RunEvent } from './events.js';
import { keys, type Listing } from './keys.js';
import { newsOf, notice } from './notices.js';
import { hasEnded, publicRun, RUN_STATUSES, type Run, type RunState, type RunStatus } from './run.js';
import { noSuchRun, readLog, readRun, saveIndexes, saveState, withdrawAll } from './run-records.js';

/** Which runs to list. */
export interface RunFilter {
  workflow?: string;
  status?: RunStatus;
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
    expectKeys('runs.list', filter, 'workflow status limit after');
    const { workflow, status, limit = Infinity, after } = filter;
    expectOption(!status || RUN_STATUSES.includes(status), 'status', `one of ${RUN_STATUSES.join(', ')}`, status);
    expectCount('limit', limit);
    const runs: Run[] = [];
    for await (const listing of this.#listings(workflow, after, status, limit)) {
      const run = await this.get(listing.id);
      if (run && runs.push(run) >= limit) break;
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
    // Whoever cancels does not hold the journal, so the run's status stands in for its last event.
    if (run.status === 'cancelled' && reachedCursor) {
      events.push({ type: 'run-cancelled', runId: id, seq: after + events.length + 1, at: run.updatedAt });
    }
    return events;
  }

  /**
   * Cancels a run for good, withdraws its pending approvals, and aborts its running steps in whichever process has
   * them. A run that has already ended is returned as it is.
   */
  async cancel(id: string): Promise<Run> {
    expectName('id', id);
    await openFormat(this.#store);
    for (;;) {
      const blobs = new Blobs(this.#store, id);
      const found = await readRun(this.#store, id, blobs);
      if (!found) throw noSuchRun(id);
      if (hasEnded(found.state.status)) return publicRun(found.state);

      const updatedAt = new Date().toISOString();
      const state: RunState = { ...found.state, status: 'cancelled', waiting: [], updatedAt };
      const writes = [saveState(state, blobs, found.version), ...blobs.writes(), ...saveIndexes(state, found.state)];
      const news = state.isNotified && newsOf({ type: 'run-cancelled' }, state, []);
      if (news) writes.push(notice(state, 'cancelled', news));
      // A run whose journal is damaged can still be cancelled, so its requests are found by their own index.
      const asked = await idsOfRun(this.#store, id);
      const all = writes.concat(await withdrawAll(this.#store, asked));
      if (await Lease.revoke(this.#store, keys.lease(id), all)) return publicRun(state);
    }
  }

  /** Deletes the runs that ended before a time, with their journals and their approvals, and resolves to their ids. */
  async prune(options: { before: Date; workflow?: string }): Promise<string[]> {
    expectKeys('runs.prune', options, 'before workflow');
    const { before, workflow } = options;
    expectOption(before instanceof Date && !Number.isNaN(before.getTime()), 'before', 'a valid Date', before);
    const pruned: string[] = [];
    for await (const { id, status } of this.#listings(workflow)) {
      const found = hasEnded(status) ? await readRun(this.#store, id) : undefined;
      if (!found || !hasEnded(found.state.status) || Date.parse(found.state.updatedAt) >= before.getTime()) continue;
      if (await this.#delete(found.state, found.version)) pruned.push(id);
    }
    return pruned;
  }

  /** One commit, so that a crash leaves the run whole or gone. It fails if the run was resumed meanwhile. */
  async #delete(run: RunState, version: number): Promise<boolean> {
    const store = this.#store;
    const writes = [
      remove(keys.run(run.id), version),
      remove(keys.listing(run)),
      remove(keys.byStatus(run.status, run)),
      remove(keys.ready(run)),
      remove(keys.lease(run.id)),
    ];
    for (const id of await idsOfRun(store, run.id)) {
      const request = await readRequest(store, id);
      if (request) writes.push(...(await deleteRequest(store, request)));
    }
    for await (const { key } of scan(store, keys.journal(run.id))) writes.push(remove(key));
    return commit(store, writes);
  }

  async *#listings(
    workflow: string | undefined,
    after?: Run,
    status?: RunStatus,
    wanted = Infinity,
  ): AsyncGenerator<Listing> {
    const keyFor = (run?: Run) => (status ? keys.byStatus(status, run) : keys.listing(run));
    await openFormat(this.#store);
    for await (const record of scan(this.#store, keyFor(), after && keyFor(after), Math.min(wanted, 200))) {
      const listing = parseRecord<Listing>(record).value;
      if (!workflow || listing.workflow === workflow) yield listing;
    }
  }
}
