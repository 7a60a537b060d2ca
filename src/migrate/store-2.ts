import { hasCode } from '../core/errors.js';
import { keyOf, parseRecord, put, remove } from '../store/records.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';
import { Blobs } from '../workflow/blobs.js';
import { upgradeInput, upgradeOutput } from './results-2.js';
import { rewrite } from './rewrite.js';

const DELIVERIES = ['deliver', 'epic', 'chain', 'uat'];

/** Marks a delivery whose journal an earlier engine wrote. Its next resume, which has the repository, upgrades it. */
export const formerEngineKey = (runId: string) => keyOf('journal', runId, 'former-engine');

type Run = Record<'id' | 'workflow' | 'status', string> &
  Partial<Record<'input' | 'output' | 'checkoutId' | 'asking', unknown>>;

/** Takes a store from format 2 to format 3. It spells out the keys, which must not follow later changes. */
export async function upgradeFormat2(store: Store): Promise<void> {
  // These named the steps that a branch had come to after its run had suspended.
  await rewrite(store, 'ready/', ({ key }) => (/^ready\/[^/]+\/[^/]+\/late$/.test(key) ? [remove(key)] : []));
  // One damaged run must not keep the others from opening. Reading it says what is wrong.
  await rewrite(store, 'run/', (record) =>
    upgradeRun(store, record).catch((error) =>
      hasCode(error, 'store') && /damaged/.test(error.message) ? [] : Promise.reject(error),
    ),
  );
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
