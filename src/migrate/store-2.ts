import { listingKeys } from '../approval/listing.js';
import type { StoredRequest } from '../approval/request.js';
import { hasCode } from '../core/errors.js';
import { hash } from '../core/hash.js';
import { keyOf, newestFirst, parseRecord, put, read, remove, scan } from '../store/records.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';
import { Blobs } from '../workflow/blobs.js';
import type { RunFields } from '../workflow/run.js';
import { waitKeys, wordKeys } from '../workflow/run-listing.js';
import { upgradeInput, upgradeOutput } from './results-2.js';
import { rewrite } from './rewrite.js';

const DELIVERIES = ['deliver', 'epic', 'chain', 'uat'];

/** Marks a delivery whose journal an earlier engine wrote. Its next resume, which has the repository, upgrades it. */
export const formerEngineKey = (runId: string) => keyOf('journal', runId, 'former-engine');

type Run = Record<'id' | 'workflow' | 'status' | 'createdAt', string> & { metadata?: Record<string, string> } & Partial<
    Record<'input' | 'output' | 'checkoutId' | 'asking', unknown>
  >;

/**
 * Upgrades a store from format 2 to format 3. Keys are hard-coded, so that later changes do not affect them, except for
 * those of the search indexes.
 */
export async function upgradeFormat2(store: Store): Promise<void> {
  // Delete the `late` keys, which named the steps that a parallel branch reached after its run had suspended.
  await rewrite(store, 'ready/', ({ key }) => (/^ready\/[^/]+\/[^/]+\/late$/.test(key) ? [remove(key)] : []));
  // One damaged run must not keep the store from opening. Reading that run later reports the damage.
  const unlessDamaged = (error: Error) =>
    hasCode(error, 'store') && /damaged/.test(error.message) ? [] : Promise.reject(error);
  for (const upgrade of [upgradeRun, indexMetadata, indexForSearch])
    await rewrite(store, 'run/', (record) => upgrade(store, record).catch(unlessDamaged));
  await rewrite(store, 'approval/', (record) => indexRequest(record).catch(unlessDamaged));
}

/** Fails the commit if the record has changed. A process that has finished upgrading may change it meanwhile. */
const unchanged = ({ key, version }: StoreRecord): StoreWrite => ({ type: 'check', key, expect: version });

async function indexRequest(record: StoreRecord): Promise<StoreWrite[]> {
  return [
    unchanged(record),
    ...listingKeys(parseRecord<StoredRequest>(record).value.request).map((key) => put(key, 1)),
  ];
}

/**
 * Indexes a run by its words and by what it waits for. Also lists a delivery as failed if its work failed, since format
 * 2 marked those completed.
 */
async function indexForSearch(store: Store, record: StoreRecord): Promise<StoreWrite[]> {
  const run = await new Blobs(store, parseRecord<Run>(record).value.id).unpack<RunFields>(record);
  const { id, workflow, status, createdAt } = run;
  const output = run.output as { status?: string; verdict?: { status?: string } } | undefined;
  const hasFailed = DELIVERIES.includes(workflow) && (output?.verdict?.status ?? output?.status) === 'failed';
  return [
    unchanged(record),
    ...[...wordKeys(run), ...waitKeys(run)].map((key) => put(key, 1)),
    ...(hasFailed ? [put(keyOf('runs-by', 'failed', newestFirst(createdAt), id), { id, workflow, status })] : []),
  ];
}

/** Indexes a run by its metadata, and copies the metadata to its approval requests. */
async function indexMetadata(store: Store, record: StoreRecord): Promise<StoreWrite[]> {
  const {
    id,
    workflow,
    status,
    createdAt,
    metadata = {},
  } = await new Blobs(store, parseRecord<Run>(record).value.id).unpack<Run>(record);
  const writes = Object.entries(metadata).map((entry) =>
    put(keyOf('runs-with', hash(JSON.stringify(entry)), newestFirst(createdAt), id), { id, workflow, status }),
  );
  if (writes.length === 0) return [];
  for await (const entry of scan(store, keyOf('approvals', 'run', id, ''))) {
    const stored = await read<{ request: object }>(store, keyOf('approval', parseRecord<string>(entry).value));
    if (stored)
      writes.push(put(stored.key, { ...stored.value, request: { ...stored.value.request, metadata } }, stored.version));
  }
  return writes;
}

async function upgradeRun(store: Store, record: StoreRecord): Promise<StoreWrite[]> {
  const packed = parseRecord<Run>(record).value;
  const isDelivery = DELIVERIES.includes(packed.workflow);
  if (!isDelivery && !('asking' in packed)) return [];
  const blobs = new Blobs(store, packed.id);
  // Format 1 kept a run's open requests here as well as in its journal.
  const { asking: _, checkoutId, ...run } = await blobs.unpack<Run>(record);
  const upgraded = isDelivery
    ? { affinity: checkoutId, ...run, input: upgradeInput(run.input), output: upgradeOutput(run.output) }
    : run;
  const isUnfinished = isDelivery && !['completed', 'cancelled'].includes(run.status);
  return [
    { type: 'put', key: record.key, value: blobs.pack(upgraded), expect: record.version },
    ...blobs.writes(),
    ...(isUnfinished ? [put(formerEngineKey(run.id), true)] : []),
  ];
}
