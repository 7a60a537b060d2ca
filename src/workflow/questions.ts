import { type ApprovalRequest, readRequest, saveRequest } from '../approval/request.js';
import { type Decision, type Question, SIGN_OFF_CHOICES } from '../core/decision.js';
import type { Artifact } from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import { cloneJson } from '../core/json.js';
import { expectName } from '../core/options.js';
import { remove } from '../store/records.js';
import type { Store, StoreWrite } from '../store/store.js';
import type { Activity } from './activity.js';
import type { RunEventData } from './events.js';
import type { History } from './history.js';
import type { Journal, Transaction } from './journal.js';
import { keys } from './keys.js';
import type { RunWait } from './run.js';
import { withdrawAll } from './run-records.js';

interface Waiting {
  path: string;
  summary: string;
  wake(decision: Decision): void;
}

/** A run's dealings with the approval queue. */
export class Questions {
  readonly #waiting = new Map<string, Waiting>();

  constructor(
    private readonly store: Store,
    private readonly journal: Journal,
    private readonly history: History,
    private readonly activity: Activity,
  ) {}

  /** The request for a question. Its id covers the content, so a decision never carries over to other content. */
  describe(path: string, question: Question): ApprovalRequest {
    expectName('summary', question?.summary);
    const { kind = 'sign-off', choices = SIGN_OFF_CHOICES, summary, subject, checks, author, needsNotes } = question;
    const shown = cloneJson({ kind, choices, summary, subject, checks, author, needsNotes }, `The question "${path}"`);
    const { id: runId, workflow, createdAt } = this.journal.state;
    // An escalation's summary is our own wording, which a later release may improve.
    const id = fingerprint([runId, createdAt, path, kind === 'sign-off' && summary, shown.subject]).slice(0, 12);
    return { id, status: 'pending', requestedAt: new Date().toISOString(), runId, workflow, path, ...shown };
  }

  /** The decision that an earlier execution took in, if any. */
  recall({ id }: ApprovalRequest): Decision | undefined {
    return structuredClone(this.history.decisions.get(id));
  }

  async ask(path: string, request: ApprovalRequest): Promise<Decision> {
    const decision = await this.activity.busy(async () => {
      await this.journal.transact(() => this.#open(path, request));
      return this.#takeDecision(path, request.id);
    });
    return decision ?? this.activity.park((wake) => this.#waiting.set(request.id, { path, ...request, wake }));
  }

  /** Wakes the branches whose questions have been answered since they parked, and says whether there were any. */
  async collect(): Promise<boolean> {
    let woke = false;
    for (const [id, { path, wake }] of this.#waiting) {
      const decision = await this.#takeDecision(path, id);
      if (decision && this.#waiting.delete(id)) {
        wake(decision);
        woke = true;
      }
    }
    return woke;
  }

  get waits(): RunWait[] {
    return Array.from(this.#waiting, ([approvalId, { path, summary }]) => ({
      reason: 'approval',
      path,
      message: summary,
      approvalId,
    }));
  }

  /** Checks that each awaited request is still pending, or `undefined` if one is not. */
  async stillPending(): Promise<StoreWrite[] | undefined> {
    const checks: StoreWrite[] = [];
    for (const id of this.#waiting.keys()) {
      const stored = await readRequest(this.store, id);
      if (stored?.value.request.decision) return undefined;
      if (stored) checks.push({ type: 'check', key: stored.key, expect: stored.version });
    }
    return checks;
  }

  /** Withdraws the open requests that `which` picks. */
  async withdrawal(which: (path: string, id: string) => boolean): Promise<Required<Omit<Transaction, 'last'>>> {
    const { asking } = this.journal.state;
    const withdrawn = asking.filter(([path, id]) => which(path, id));
    return {
      events: withdrawn.map(([path, approvalId]): RunEventData => ({ type: 'approval-withdrawn', path, approvalId })),
      writes: await withdrawAll(this.store, withdrawn),
      state: { asking: asking.filter((entry) => !withdrawn.includes(entry)) },
    };
  }

  isAwaited(id: string): boolean {
    return this.#waiting.has(id);
  }

  async #open(path: string, request: ApprovalRequest): Promise<Transaction | undefined> {
    const { id, kind, summary } = request;
    const run = this.journal.state;
    if (run.asking.some(([, asked]) => asked === id)) return undefined;

    const { events, writes, state } = await this.withdrawal((asked) => asked === path);
    const stored = await readRequest(this.store, id);
    if (!stored?.value.request.decision) writes.push(...saveRequest({ request, wake: keys.wake(run, id) }, stored));
    events.push({ type: 'approval-requested', path, approvalId: id, kind, summary });
    return { events, writes, state: { asking: [...(state.asking ?? []), [path, id]] } };
  }

  /** Journals the decision and deletes its wake record in one commit, so that a crash can lose neither. */
  async #takeDecision(path: string, approvalId: string): Promise<Decision | undefined> {
    const stored = (await readRequest(this.store, approvalId))?.value;
    const decision = stored?.request.decision;
    if (!decision) return undefined;
    await this.journal.transact(() => {
      const { asking } = this.journal.state;
      if (!asking.some(([, id]) => id === approvalId)) return undefined;
      return {
        events: [
          {
            type: 'approval-decided',
            path,
            approvalId,
            kind: stored.request.kind,
            decision,
            subject: (stored.request.subject as Partial<Artifact> | undefined)?.name,
          },
        ],
        writes: [remove(stored.wake)],
        state: { asking: asking.filter(([, id]) => id !== approvalId) },
      };
    });
    return structuredClone(decision);
  }
}
