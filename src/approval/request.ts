import type { ApprovalPolicy, Choice, Decision, Question } from '../core/decision.js';
import { keyOf, put, read, remove, scan, synced, type Versioned } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import { listingKeys } from './listing.js';

/** `withdrawn` means that the question no longer stands: its run ended, or its content changed. */
export type ApprovalStatus = 'pending' | 'decided' | 'withdrawn';

/** A question in the queue. The id is tied to the content: other content gets another id. */
export interface ApprovalRequest extends Question {
  id: string;
  status: ApprovalStatus;
  kind: 'sign-off' | 'escalation';
  choices: readonly Choice[];
  /** ISO 8601. */
  requestedAt: string;
  decision?: Decision;
  /** When `onTimeout` takes effect, and when the reminder is due. ISO 8601. */
  deadline?: string;
  remindAt?: string;
  /** When a missed deadline escalated the request to its current approvers. */
  escalatedAt?: string;
  /** The request's policy before it was escalated. */
  escalatedFrom?: ApprovalPolicy;
  /** The run that waits for the answer, and that run's metadata. */
  runId?: string;
  metadata?: Record<string, string>;
  /** The task that waits for the answer, if a task asked instead of a run. */
  taskId?: number;
  workflow?: string;
  /** Where in that run the question was asked. */
  path?: string;
}

export interface StoredRequest {
  request: ApprovalRequest;
  /** The key to put, in the commit that records the decision, so that whoever waits is found and resumed. */
  wake: string;
  /** Set by a person's answer. It tells apart two people's decisions that are otherwise the same. */
  nonce?: string;
  /** In milliseconds, with a fraction that orders the decisions which one process makes in the same millisecond. */
  decidedAt?: number;
}

export const APPROVAL_STATUSES: readonly ApprovalStatus[] = ['pending', 'decided', 'withdrawn'];

const recordKey = (id: string) => keyOf('approval', id);
/** The key of a reviewer's unsent answer. A `reviewer` of `''` gives the prefix of all the request's drafts. */
export const draftKey = (id: string, reviewer: string) => keyOf('approvals', 'draft', id, reviewer);

const runPrefix = (runId: string) => keyOf('approvals', 'run', runId, '');
const runKeys = ({ runId, id }: ApprovalRequest) => (runId === undefined ? [] : [runPrefix(runId) + id]);

/** The ids of all the requests that a run has made. */
export async function idsOfRun(store: Store, runId: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const { key } of scan(store, runPrefix(runId))) ids.push(key.slice(runPrefix(runId).length));
  return ids;
}

export function readRequest(store: Store, id: string): Promise<Versioned<StoredRequest> | undefined> {
  return read<StoredRequest>(store, recordKey(id));
}

/** The writes that update a request and its indexes. They conflict if it has changed since `before` was read. */
export function saveRequest(after: StoredRequest, before?: Versioned<StoredRequest>): StoreWrite[] {
  const { request } = after;
  const [indexed, stale] = [listingKeys(request), before ? listingKeys(before.value.request) : []];
  const record = put(recordKey(request.id), after, before?.version ?? 0);
  return [
    after.nonce ? synced(record) : record,
    ...indexed.flatMap((key) => (stale.includes(key) ? [] : put(key, 1))),
    ...stale.flatMap((key) => (indexed.includes(key) ? [] : remove(key))),
    ...(before ? [] : runKeys(request).map((key) => put(key, request.id))),
  ];
}

/** Withdraws a request that is still pending. A decision that was already made is kept, but wakes nobody. */
export function withdrawRequest(stored: Versioned<StoredRequest>): StoreWrite[] {
  const { request, wake } = stored.value;
  if (request.status !== 'pending') return [remove(wake)];
  return saveRequest({ request: { ...request, status: 'withdrawn' }, wake }, stored);
}

export async function deleteRequest(store: Store, { key, value }: Versioned<StoredRequest>): Promise<StoreWrite[]> {
  const { request, wake } = value;
  const keys = [key, wake, ...listingKeys(request), ...runKeys(request)];
  for await (const draft of scan(store, draftKey(request.id, ''))) keys.push(draft.key);
  return keys.map((each) => remove(each));
}
