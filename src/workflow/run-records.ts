import { readRequest, withdrawRequest } from '../approval/request.js';
import { CountersignError } from '../core/errors.js';
import { parseRecord, put, remove, scan } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { Blobs } from './blobs.js';
import type { RunEvent, RunEventData } from './events.js';
import { keys, type Listing, type Ready } from './keys.js';
import { hasEnded, type RunState } from './run.js';

/** An event as it is stored. Its run and its number are in the key. */
export type LogEntry = RunEventData & { at: string };

/** The most events in one record, which bounds how far before a cursor a reader has to start. */
export const EVENTS_PER_RECORD = 64;

export async function readRun(store: Store, id: string, blobs = new Blobs(store, id)) {
  const record = await store.get(keys.run(id));
  return record && { state: await blobs.unpack<RunState>(record), version: record.version };
}

export function noSuchRun(id: string): CountersignError {
  return new CountersignError('not-found', `There is no run "${id}".`);
}

export function saveState(state: RunState, blobs: Blobs, expect?: number): StoreWrite {
  return { type: 'put', key: keys.run(state.id), value: blobs.pack(state), expect };
}

/** Brings the indexes into line with the run's status. */
export function saveIndexes(state: RunState): StoreWrite[] {
  const { id, workflow, status } = state;
  const ready = readiness(state);
  return [
    put(keys.listing(state), { id, workflow, status } satisfies Listing),
    ready ? put(keys.ready(state), ready) : remove(keys.ready(state)),
  ];
}

/** A running run stays in the index, so that it is found again if its process dies. So does an ended one, until it is remembered. */
function readiness({ id, status, waiting, isRemembered }: RunState): Ready | undefined {
  if (isRemembered && hasEnded(status)) return { id };
  if (status === 'pending' || status === 'running' || waiting.some((wait) => wait.reason === 'interrupted')) {
    return { id };
  }
  const [at] = waiting.flatMap((wait) => (wait.reason === 'quota' && wait.resumeAt) || []).sort();
  return at ? { id, at } : undefined;
}

export async function withdrawAll(store: Store, asking: RunState['asking']): Promise<StoreWrite[]> {
  const requests = await Promise.all(asking.map(([, id]) => readRequest(store, id)));
  return requests.flatMap((request) => (request ? withdrawRequest(request) : []));
}

export async function* readLog(store: Store, runId: string, blobs: Blobs, after = 0): AsyncGenerator<RunEvent> {
  const prefix = keys.log(runId);
  const start = Math.max(0, after - EVENTS_PER_RECORD);
  let seq = start === 0 ? 1 : undefined;
  for await (const record of scan(store, prefix, keys.log(runId, start))) {
    const first = Number(record.key.slice(prefix.length));
    if (seq !== undefined && first !== seq) {
      throw new CountersignError('store', `The store is damaged: the journal of run "${runId}" lacks event ${seq}.`);
    }
    seq = first;
    for (const entry of await blobs.unpack<LogEntry[]>(record)) {
      if (seq > after) yield { ...entry, runId, seq };
      seq++;
    }
  }
}

/** Why runs of a workflow, or one of them, can make progress now. A `mark` changes when its record is written again. */
export async function* readyRecords(
  store: Store,
  workflow: string,
  only?: string,
): AsyncGenerator<{ id: string; mark: string }> {
  for await (const record of scan(
    store,
    only === undefined ? keys.readyRuns(workflow) : keys.ready({ workflow, id: only }),
  )) {
    const { id, at } = parseRecord<Ready>(record).value;
    if ((only ?? id) === id && (!at || Date.parse(at) <= Date.now()))
      yield { id, mark: `${record.key} ${record.version} ${at}` };
  }
}
