import { ascending, keyOf, newestFirst, parseRecord, put, remove } from '../store/records.js';
import type { Store } from '../store/store.js';
import { rewrite } from './rewrite.js';

type Request = Record<'id' | 'status' | 'requestedAt' | 'summary', string> &
  Partial<Record<'runId' | 'workflow' | 'author', string>> & { decision?: { reviewer: string; decidedAt: string } };

/**
 * Builds the indexes that format 2 adds. The keys of both formats are hard-coded, so that later changes do not affect
 * them. Each write is idempotent, so a crash or a concurrent upgrade is harmless.
 */
export async function upgradeFormat1(store: Store): Promise<void> {
  await rewrite(store, 'approval/', (record) => {
    const { request } = parseRecord<{ request: Request }>(record).value;
    const { id, runId, status, requestedAt, decision, summary, workflow, author } = request;
    const text = [id, summary.slice(0, 300), workflow, runId, author, decision?.reviewer].join(' ').toLowerCase();
    return [
      // A process that has finished upgrading may decide the request meanwhile.
      { type: 'check', key: record.key, expect: record.version },
      put(keyOf('approvals', status, ascending(Date.parse(requestedAt)), id), text),
      ...(decision ? [put(keyOf('approvals', 'decisions', newestFirst(decision.decidedAt), id), text)] : []),
      ...(runId === undefined ? [] : [put(keyOf('approvals', 'run', runId, id), id)]),
    ];
  });
  await rewrite(store, 'runs/', (record) => {
    const listing = parseRecord<{ status: string }>(record).value;
    const key = record.key.replace('runs/', keyOf('runs-by', listing.status, ''));
    return [{ type: 'check', key: record.key, expect: record.version }, put(key, listing)];
  });
  await rewrite(store, 'ready/', (record) => {
    const { id, at: time } = parseRecord<{ id: string; at?: string }>(record).value;
    if (!time) return [];
    const at = Date.parse(time);
    const workflow = decodeURIComponent(record.key.split('/')[1] ?? '');
    return [put(keyOf('timers', workflow, ascending(at), id), { id, at }), remove(record.key, record.version)];
  });
}
