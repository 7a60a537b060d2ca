import type { ApprovalRequest } from '../approval/request.js';
import { isApproval } from '../core/decision.js';
import type { Store } from '../store/store.js';
import type { History } from './history.js';
import { readRequests, requestsBelow } from './requests-below.js';

/** Tracks which of a run's work people have decided on. Changed code may keep that work, but never silently redo it. */
export class DecidedWork {
  #latest: Promise<number> | undefined;

  constructor(
    private readonly store: Store,
    private readonly history: History,
  ) {}

  /** Whether anyone has answered a question asked after the event `seq`, even if the answer is not journalled yet. */
  async covers(seq: number): Promise<boolean> {
    if (this.history.isOutdated(seq)) return false;
    this.#latest ??= this.#findLatest();
    return (await this.#latest) >= seq;
  }

  isAwaitedAfter(seq: number): boolean {
    return [...this.history.asking.values(), ...this.history.runningChildren()].some((event) => event.seq > seq);
  }

  /** Whether the journal holds an approval of a sign-off that was requested after the event `seq`. */
  isSignedOffAfter(seq: number): boolean {
    const { requests, decisions } = this.history;
    const isSignedOff = [...requests.values()].some(
      (request) =>
        request.seq > seq && request.kind === 'sign-off' && isApproval(decisions.get(request.approvalId)?.decision),
    );
    return isSignedOff && !this.history.isOutdated(seq);
  }

  async #findLatest(): Promise<number> {
    const { requests, children } = this.history;
    for (const event of [...requests.values(), ...children.values()].sort((a, b) => b.seq - a.seq)) {
      const asked =
        'childId' in event ? requestsBelow(this.store, event.childId) : readRequests(this.store, [event.approvalId]);
      if ((await asked).some(isAnswered)) return event.seq;
    }
    return 0;
  }
}

export type Answers = Pick<ApprovalRequest, 'decision' | 'votes'>;

export function isAnswered(request: Answers | undefined): boolean {
  return Boolean(request?.decision ?? request?.votes?.length);
}
