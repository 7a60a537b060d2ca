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
  /** When a deadline handed it to the people who are asked now. */
  escalatedAt?: string;
  /** The policy that it had before that. */
  escalatedFrom?: ApprovalPolicy;
  /** The run that waits for the answer, and that run's metadata. */
  runId?: string;
  metadata?: Record<string, string>;
  /** Or the task that does. */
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
  /** In milliseconds, with a fraction that orders the decisions which one process makes within the same one. */
  decidedAt?: number;
}

export const APPROVAL_STATUSES: readonly ApprovalStatus[] = ['pending', 'decided', 'withdrawn'];

const recordKey = (id: string) => keyOf('approval', id);
/** What a reviewer has typed and not yet sent. A last part of `''` makes the prefix of a request's. */
export const draftKey = (id: string, reviewer: string) => keyOf('approvals', 'draft', id, reviewer);

const runPrefix = (runId: string) => keyOf('approvals', 'run', runId, '');
const runKeys = ({ runId, id }: ApprovalRequest) => (runId === undefined ? [] : [runPrefix(runId) + id]);

/** The ids of all that a run has asked. */
export async function idsOfRun(store: Store, runId: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const { key } of scan(store, runPrefix(runId))) ids.push(key.slice(runPrefix(runId).length));
  return ids;
}

export function readRequest(store: Store, id: string): Promise<Versioned<StoredRequest> | undefined> {
  return read<StoredRequest>(store, recordKey(id));
}

/** Moves a request from `before` to `after`, index and all, unless someone else has changed it meanwhile. */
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
