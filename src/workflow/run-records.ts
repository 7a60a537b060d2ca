import { readRequest, withdrawRequest } from '../approval/request.js';
import { CountersignError, invalid } from '../core/errors.js';
import { parseRecord, put, remove, scan } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { Blobs } from './blobs.js';
import type { RunEvent, RunEventData } from './events.js';
import { History } from './history.js';
import { keys, type Listing, type Ready } from './keys.js';
import { hasEnded, type RunState, waitsFor } from './run.js';
import { waitKeys, wordKeys } from './run-listing.js';

/** An event as it is stored. Its run and its number are in the key. */
export type LogEntry = RunEventData & { at: string };

/** The most events in one record, which bounds how far before a cursor a reader has to start. */
export const EVENTS_PER_RECORD = 64;

export async function readRun(store: Store, id: string, blobs = new Blobs(store, id)) {
  const record = await store.get(keys.run(id));
  if (!record) return undefined;
  return { state: await blobs.unpack<RunState>(record), version: record.version };
}

export async function expectRun(store: Store, id: string, blobs?: Blobs) {
  const found = await readRun(store, id, blobs);
  if (!found) throw noSuchRun(id);
  return found;
}

export function noSuchRun(id: string): CountersignError {
  return new CountersignError('not-found', `There is no run "${id}".`);
}

/** The id of the one run whose id is, or begins with, what was given. */
export async function completeRunId(store: Store, start: string): Promise<string> {
  const [first, second] = await store.list({ prefix: keys.run(start), limit: 2 });
  if (!start || !first || first.key === keys.run(start)) return start;
  if (second) throw invalid(`Several runs have an id that begins with "${start}". Give more of it.`);
  return decodeURIComponent(first.key.slice(keys.run('').length));
}

/** The number of a run's last event, found by exponential and binary search, since a store lists only forward. */
export async function countEvents(store: Store, runId: string): Promise<number> {
  const from = async (seq: number) =>
    (await store.list({ prefix: keys.log(runId), after: keys.log(runId, seq - 1), limit: 1 }))[0];
  let last = await from(1);
  for (
    let step = EVENTS_PER_RECORD, isGrowing = true;
    last && step >= 1;
    step = isGrowing ? step * 4 : Math.floor(step / 2)
  ) {
    const later = await from(Number(last.key.slice(keys.log(runId).length)) + step);
    isGrowing &&= later !== undefined;
    last = later ?? last;
  }
  return last ? Number(last.key.slice(keys.log(runId).length)) + parseRecord<unknown[]>(last).value.length - 1 : 0;
}

export function saveState(state: RunState, blobs: Blobs, expect?: number): StoreWrite {
  return { type: 'put', key: keys.run(state.id), value: blobs.pack(state), expect };
}

/** Brings the indexes into line with the run's status. */
export function saveIndexes(state: RunState, before?: RunState): StoreWrite[] {
  const { id, workflow, status } = state;
  // A child needs no timer: its parent has all of the child's waits, and resumes it.
  const [at, earlier] = state.parent ? [] : [wakeTimeOf(state), before && wakeTimeOf(before)];
  const [waits, waited] = [waitKeys(state), before ? waitKeys(before) : []];
  return [
    ...[...waits, ...(before ? [] : wordKeys(state))].map((key) => put(key, 1)),
    ...waited.flatMap((key) => (waits.includes(key) ? [] : remove(key))),
    ...[keys.listing(state), keys.byStatus(status, state), ...(before ? [] : metadataKeys(state))].map((key) =>
      put(key, { id, workflow, status } satisfies Listing),
    ),
    ...(before && before.status !== status ? [remove(keys.byStatus(before.status, state))] : []),
    isListedAsReady(state) ? put(keys.ready(state), { id } satisfies Ready) : remove(keys.ready(state)),
    ...(at === undefined ? [] : [put(keys.timer(state, at), { id, at } satisfies Ready)]),
    ...(earlier === undefined || earlier === at ? [] : [remove(keys.timer(state, earlier))]),
  ];
}

export function metadataKeys(run: RunState): string[] {
  return Object.entries(run.metadata).map((entry) => keys.byMetadata(entry, run));
}

/**
 * A running run stays in the ready index, so that it is found again if its process dies. So does a refused run, for
 * code that can resume it, and an ended run, until the memory has recorded it.
 */
function isListedAsReady(run: RunState): boolean {
  if (hasEnded(run.status)) return run.isRemembered === true;
  return !run.parent && (run.status !== 'suspended' || waitsFor(run, 'interrupted', 'refused'));
}

export async function childrenOf(store: Store, id: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const { key } of scan(store, keys.child(id))) ids.push(key.slice(keys.child(id).length));
  return ids;
}

/** The earliest time at which one of a run's sleeps ends, a quota resets, or a reminder or deadline is due. */
export function wakeTimeOf({ waiting }: Pick<RunState, 'waiting'>): number | undefined {
  const [at] = waiting.flatMap((wait) => ('resumeAt' in wait && wait.resumeAt) || []).sort();
  return at === undefined ? undefined : Date.parse(at);
}

export async function withdrawAll(store: Store, ids: readonly string[]): Promise<StoreWrite[]> {
  const requests = await Promise.all(ids.map((id) => readRequest(store, id)));
  return requests.flatMap((request) => (request ? withdrawRequest(request) : []));
}

export async function readHistory(store: Store, runId: string, blobs = new Blobs(store, runId)): Promise<History> {
  const history = new History();
  // Drop each suspension's list of waits, which is costly to load and unused by a replay.
  const trim = (entry: LogEntry) => (entry.type === 'run-suspended' ? { ...entry, waiting: [] } : entry);
  for await (const event of readLog(store, runId, blobs, 0, (entries) => entries.map(trim))) history.add(event);
  return history;
}

export async function* readLog(
  store: Store,
  runId: string,
  blobs: Blobs,
  after = 0,
  trim?: (entries: LogEntry[]) => LogEntry[],
): AsyncGenerator<RunEvent> {
  const prefix = keys.log(runId);
  const start = Math.max(0, after - EVENTS_PER_RECORD);
  let seq = start === 0 ? 1 : undefined;
  for await (const record of scan(store, prefix, keys.log(runId, start))) {
    const first = Number(record.key.slice(prefix.length));
    if (seq !== undefined && first !== seq) {
      throw new CountersignError('store', `The store is damaged: the journal of run "${runId}" lacks event ${seq}.`);
    }
    seq = first;
    for (const entry of await blobs.unpack<LogEntry[]>(record, trim)) {
      if (seq > after) yield { ...entry, runId, seq };
      seq++;
    }
  }
}
