import { randomUUID } from 'node:crypto';
import { describeDecision } from '../core/decision.js';
import { CountersignError } from '../core/errors.js';
import { matcherFor } from '../core/metadata.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { expectStore, openFormat } from '../store/format.js';
import { commit, put, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { type Answer, withAnswer } from './answer.js';
import { pastDeadline } from './deadline.js';
import { idIn, indexPrefix } from './listing.js';
import {
  APPROVAL_STATUSES,
  type ApprovalRequest,
  type ApprovalStatus,
  idsOfRun,
  readRequest,
  saveRequest,
} from './request.js';

/** Which requests to list. */
export interface ApprovalFilter {
  status?: ApprovalStatus;
  runId?: string;
  /** Only the requests whose run's metadata has each of these values. */
  metadata?: Readonly<Record<string, string>>;
  limit?: number;
}

let lastDecidedAt = 0;

/** The queue of questions that wait for a person. Any process with the same store sees the same queue. */
export class Approvals {
  readonly #store: Store;

  constructor(store: Store) {
    expectStore(store);
    this.#store = store;
  }

  /** The request with this id, if there is one. */
  async get(id: string): Promise<ApprovalRequest | undefined> {
    expectName('id', id);
    await openFormat(this.#store);
    return (await readRequest(this.#store, id))?.value.request;
  }

  /** Pending requests, then decided ones, then withdrawn ones; within each, the oldest first. */
  async list(filter: ApprovalFilter = {}): Promise<ApprovalRequest[]> {
    expectKeys('approvals.list', filter, 'status runId metadata limit');
    const { status, runId, limit = Infinity } = filter;
    if (runId !== undefined) expectName('runId', runId);
    const isWanted = matcherFor(filter);
    expectOption(!status || APPROVAL_STATUSES.includes(status), 'status', APPROVAL_STATUSES.join(' or '), status);
    expectCount('limit', limit);
    await openFormat(this.#store);
    if (runId) {
      const ids = await idsOfRun(this.#store, runId);
      const requests = await Promise.all(ids.map((id) => this.get(id)));
      return requests
        .flatMap((request) =>
          request && isWanted(request) && request.status === (status ?? request.status) ? request : [],
        )
        .sort(inQueueOrder)
        .slice(0, limit);
    }
    const found: ApprovalRequest[] = [];
    for (const wanted of status ? [status] : APPROVAL_STATUSES) {
      for await (const entry of scan(this.#store, indexPrefix(wanted))) {
        const request = await this.get(idIn(entry.key));
        if (request?.status === wanted && isWanted(request)) found.push(request);
        if (found.length >= limit) return found;
      }
    }
    return found;
  }

  /**
   * Records a decision and marks its run or task as ready, in one commit. It does not resume the run. When two people decide
   * at once, or one does as the deadline passes, one wins and the other gets an error with the code `already-decided`.
   * An approval that is short of the quorum is added to `votes`, and leaves the request pending.
   */
  async decide(id: string, answer: Answer): Promise<ApprovalRequest> {
    expectName('id', id);
    await openFormat(this.#store);
    for (;;) {
      const stored = await readRequest(this.#store, id);
      if (!stored) throw new CountersignError('not-found', `There is no approval request "${id}".`);
      const { request, wake } = stored.value;
      if (request.status !== 'pending') throw new CountersignError('already-decided', describeClosed(request));

      const now = Date.now();
      // The deadline applies even if no worker has processed it yet.
      const current = pastDeadline(request, now);
      const answered = current.decision ? current : withAnswer(current, answer);
      lastDecidedAt = Math.floor(lastDecidedAt) === now ? lastDecidedAt + 0.001 : now;
      const decidedAt = answered.decision && !current.decision ? lastDecidedAt : undefined;
      const writes = saveRequest({ request: answered, wake, nonce: randomUUID(), decidedAt }, stored);
      if (answered.decision || current !== request) writes.push(put(wake, { id: request.runId }));
      if (!(await commit(this.#store, writes))) continue;
      if (current.decision) throw new CountersignError('already-decided', describeClosed(current));
      return answered;
    }
  }
}

function inQueueOrder(a: ApprovalRequest, b: ApprovalRequest): number {
  const byStatus = APPROVAL_STATUSES.indexOf(a.status) - APPROVAL_STATUSES.indexOf(b.status);
  return byStatus || Date.parse(a.requestedAt) - Date.parse(b.requestedAt);
}

function describeClosed({ id, decision }: ApprovalRequest): string {
  return decision
    ? `The request "${id}" was already decided at ${decision.decidedAt}. ${describeDecision(decision)}`
    : `The request "${id}" was withdrawn, because its run ended or its content changed.`;
}
