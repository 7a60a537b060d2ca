import { type ApprovalRequest, idsOfRun, readRequest } from '../approval/request.js';
import type { Store } from '../store/store.js';
import type { History } from './history.js';
import { childrenOf } from './run-records.js';

/** Knows which of a run's work people have decided on, which changed code may keep and never silently do again. */
export class DecidedWork {
  #latest: Promise<number> | undefined;

  constructor(
    private readonly store: Store,
    private readonly history: History,
  ) {}

  /** Whether anyone has answered a question that was asked after the event `seq`. The run may not have taken that in yet. */
  async covers(seq: number): Promise<boolean> {
    if (this.history.isOutdated(seq)) return false;
    this.#latest ??= this.#findLatest();
    return (await this.#latest) >= seq;
  }

  isAwaitedAfter(seq: number): boolean {
    return [...this.history.asking.values(), ...this.history.runningChildren()].some((event) => event.seq > seq);
  }

  /** Whether the run has gone on from a sign-off that was asked for after the event `seq`. */
  isSignedOffAfter(seq: number): boolean {
    const { requests, decisions } = this.history;
    const isSignedOff = [...requests.values()].some(
      (request) => request.seq > seq && request.kind === 'sign-off' && decisions.has(request.approvalId),
    );
    return isSignedOff && !this.history.isOutdated(seq);
  }

  async #findLatest(): Promise<number> {
    const { requests, children } = this.history;
    for (const event of [...requests.values(), ...children.values()].sort((a, b) => b.seq - a.seq)) {
      const isDecided = 'childId' in event ? this.#isDecidedIn(event.childId) : this.#isDecided(event.approvalId);
      if (await isDecided) return event.seq;
    }
    return 0;
  }

  async #isDecided(approvalId: string): Promise<boolean> {
    return isAnswered((await readRequest(this.store, approvalId))?.value.request);
  }

  async #isDecidedIn(runId: string): Promise<boolean> {
    for (const id of await idsOfRun(this.store, runId)) if (await this.#isDecided(id)) return true;
    for (const id of await childrenOf(this.store, runId)) if (await this.#isDecidedIn(id)) return true;
    return false;
  }
}

export type Answers = Pick<ApprovalRequest, 'decision' | 'votes'>;

export function isAnswered(request: Answers | undefined): boolean {
  return Boolean(request?.decision ?? request?.votes?.length);
}
