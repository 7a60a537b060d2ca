import { dueAt, pastDue } from '../approval/deadline.js';
import { reopened, underTerms } from '../approval/new-terms.js';
import { approversOf } from '../approval/policy.js';
import { type ApprovalRequest, readRequest, saveRequest } from '../approval/request.js';
import type { Decision } from '../core/decision.js';
import type { Artifact } from '../core/gate.js';
import { remove } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import type { RunEventData, StillWaiting } from './events.js';
import type { History } from './history.js';
import { type Journal, merge, type Transaction } from './journal.js';
import { keys } from './keys.js';
import type { RunWait } from './run.js';
import { withdrawAll } from './run-records.js';

/** Something that happened outside the run, and that a parked branch waits for. */
export interface Arrival extends Transaction {
  /** In milliseconds since 1970. Arrivals are journalled in this order, whenever they are noticed. */
  at: number;
}

/** A decision, and the number of the event that holds it. */
export type Answered = { decision: Decision; seq: number };

export type Decided = Extract<RunEventData, { type: 'approval-decided' }> & Answered;

/** Called with `undefined` when the question is withdrawn. */
type Wake = (answer?: Answered) => void;

/** Some stores take a lock for each key of a commit, and have a limited number of locks. */
const REQUESTS_PER_COMMIT = 100;

/** Sends a run's requests to the approval queue, and collects their decisions. */
export class Questions {
  /** Everyone whose approval the run has journalled. */
  readonly approvers: Set<string>;
  /** The journalled decisions, by request id. */
  readonly decisions: Map<string, Decided>;
  /** The requests whose decision is not journalled yet, by id. */
  readonly #open = new Map<string, Omit<StillWaiting, 'approvalId'>>();
  /** The id of each request that an earlier execution left open, by path. */
  readonly #earlier = new Map<string, string>();
  readonly #unsent = new Map<string, ApprovalRequest & { path: string }>();
  /** The requests that branches await, as the current code defines them, by id. */
  readonly #waiting = new Map<string, { request: ApprovalRequest; wake: Wake }>();

  constructor(
    private readonly store: Store,
    private readonly journal: Journal,
    history: History,
  ) {
    this.approvers = new Set([...history.decisions.values()].flatMap(({ decision }) => approversOf(decision)));
    this.decisions = new Map(history.decisions);
    for (const [id, event] of history.asking) {
      this.#open.set(id, event);
      this.#earlier.set(event.path, id);
    }
  }

  isOpen(id: string): boolean {
    return this.#open.has(id);
  }

  wasAskedAt(path: string): boolean {
    return this.#earlier.has(path);
  }

  isAwaited(id: string): boolean {
    return this.#waiting.has(id);
  }

  await(request: ApprovalRequest, wake: Wake): void {
    this.#waiting.set(request.id, { request, wake });
  }

  get waits(): Extract<RunWait, { reason: 'approval' }>[] {
    return Array.from(this.#open, ([approvalId, { path, summary, dueAt: resumeAt }]) => ({
      reason: 'approval',
      path,
      message: summary,
      approvalId,
      ...(resumeAt && { resumeAt }),
    }));
  }

  /** Queues a request, batched with other unsent ones. It replaces an open request with other content at its path. */
  async send(request: ApprovalRequest & { path: string }): Promise<void> {
    this.#unsent.set(request.id, request);
    await this.journal.transact(async () => {
      const parts: Promise<Transaction>[] = [];
      for (const each of this.#unsent.values()) if (parts.push(this.#request(each)) === REQUESTS_PER_COMMIT) break;
      return parts.length > 0 ? merge(...(await Promise.all(parts))) : undefined;
    });
  }

  /** Returns the new decisions, reminders and escalations, and version checks for the other awaited requests. */
  async survey(now: number): Promise<{ arrivals: Arrival[]; checks: StoreWrite[] }> {
    const arrivals: Arrival[] = [];
    const checks: StoreWrite[] = [];
    const ids = [...this.#waiting.keys()].filter((id) => this.#open.has(id));
    for (const stored of await Promise.all(ids.map((id) => readRequest(this.store, id)))) {
      if (!stored) continue;
      const { request: found, wake, decidedAt } = stored.value;
      const wanted = this.#waiting.get(found.id)?.request ?? found;
      // When a parent fails, its child's requests are withdrawn with no event in the child's journal.
      const current = found.status === 'withdrawn' ? reopened(found, wanted) : underTerms(found, wanted, now);
      if (current !== found && !current.decision) {
        const writes = [...saveRequest({ request: current, wake }, stored), remove(wake)];
        arrivals.push({ ...this.#asking(current, found.decision), at: now, writes });
        continue;
      }
      const request = current.status === 'pending' ? pastDue(current, now) : current;
      // This fails if a person has decided since it was read, so a deadline and a decision cannot both win.
      const saved: StoreWrite[] =
        request === found
          ? [{ type: 'check', key: stored.key, expect: stored.version }]
          : saveRequest({ request, wake }, stored);
      const arrival = request.decision
        ? this.#decided(request, request.decision, decidedAt)
        : this.#stillWaiting(request, now);
      // The event is journalled and its wake record deleted in one commit, so that a crash can lose neither.
      if (arrival) arrivals.push({ ...arrival, writes: [...(found.decision ? [] : saved), remove(wake)] });
      else checks.push(...saved);
    }
    return { arrivals, checks };
  }

  #decided(
    { id: approvalId, path = '', kind, subject }: ApprovalRequest,
    decision: Decision,
    at: number | undefined,
  ): Arrival {
    const name = (subject as Partial<Artifact> | undefined)?.name;
    const event = { type: 'approval-decided', path, approvalId, kind, decision, subject: name } as const;
    const onStored = (seq: number) => {
      this.decisions.set(approvalId, { ...event, seq });
      this.#close(approvalId, { decision, seq });
    };
    return { at: at ?? Date.parse(decision.decidedAt), events: [event], onStored };
  }

  /** The event for a reminder or an escalation that is not journalled yet, if there is one. */
  #stillWaiting(request: ApprovalRequest, at: number): Arrival | undefined {
    const { id: approvalId, path = '', summary, escalatedAt } = request;
    const [known, now] = [this.#open.get(approvalId), { path, summary, dueAt: dueAt(request), escalatedAt }];
    if (known?.dueAt === now.dueAt && known?.escalatedAt === escalatedAt) return undefined;
    const type = known?.escalatedAt === escalatedAt ? 'approval-reminded' : 'approval-escalated';
    return { at, events: [{ type, approvalId, ...now }], onStored: () => this.#open.set(approvalId, now) };
  }

  /** Withdraws the open requests that `which` picks. */
  withdrawal(which: (path: string, id: string) => boolean): Promise<Transaction> {
    return this.#withdraw([...this.#open].flatMap(([id, { path }]) => (which(path, id) ? { id, path } : [])));
  }

  async #withdraw(requests: { id: string; path: string }[]): Promise<Transaction> {
    const ids = requests.map(({ id }) => id);
    return {
      events: requests.map(({ id, path }) => ({ type: 'approval-withdrawn', path, approvalId: id })),
      writes: await withdrawAll(this.store, ids),
      onStored: () => {
        for (const id of ids) this.#close(id);
      },
    };
  }

  async #request(request: ApprovalRequest & { path: string }): Promise<Transaction> {
    const { id, path } = request;
    const earlier = this.#earlier.get(path);
    const stored = await readRequest(this.store, id);
    const last = earlier && earlier !== id ? (await readRequest(this.store, earlier))?.value.request : undefined;
    request.before ??= last?.subject;
    const wake = keys.wake(this.journal.state, id);
    const before = stored?.value.request;
    const writes = before?.decision
      ? []
      : saveRequest({ request: before ? reopened(before, request) : request, wake }, stored);
    const replaced = earlier && this.#open.has(earlier) ? await this.#withdraw([{ id: earlier, path }]) : undefined;
    return merge(replaced, { ...this.#asking(request), writes });
  }

  #asking(request: ApprovalRequest, setAside?: Decision): Transaction {
    const { id, path = '', kind, summary } = request;
    return {
      events: [{ type: 'approval-requested', path, approvalId: id, kind, summary, dueAt: dueAt(request), setAside }],
      // Bump the state's version, so that a concurrent cancel conflicts, retries and sees this request.
      state: {},
      onStored: () => {
        this.#unsent.delete(id);
        this.#open.set(id, { path, summary, dueAt: dueAt(request) });
      },
    };
  }

  #close(id: string, answer?: Answered): void {
    for (const name of approversOf(answer?.decision)) this.approvers.add(name);
    this.#open.delete(id);
    this.#waiting.get(id)?.wake(answer);
    this.#waiting.delete(id);
  }
}
