import type { Check } from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import type { RunEvent, RunEventData } from './events.js';
import type { StoredError } from './stored-error.js';

type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;
const BEGINNINGS = ['sleep-started', 'signal-awaited', 'child-started'] as const;
/** The latest event at a path: how the work there ended, or that its wait has begun. */
export type Outcome = EventOf<
  | (typeof BEGINNINGS)[number]
  | 'step-completed'
  | 'step-failed'
  | 'checkpoint-completed'
  | 'sleep-ended'
  | 'signal-received'
  | 'signal-timed-out'
  | 'child-ended'
>;

const isBeginning = ({ type }: Outcome) => BEGINNINGS.some((each) => each === type);

/** A path that an earlier execution reached, and the number of the event that records it. */
export interface Landmark {
  path: string;
  seq: number;
}

/** The state that a run's earlier executions left, folded from its journal. */
export class History {
  readonly outcomes = new Map<string, Outcome>();
  /** The paths of the checkpoints that threw, which a replay enters again. */
  readonly thrown = new Set<string>();
  readonly pins = new Map<string, EventOf<'list-pinned'>>();
  /** The last request at each path. */
  readonly requests = new Map<string, EventOf<'approval-requested'>>();
  /** The ids of the children that have no `child-ended` event. */
  readonly unfinishedChildren = new Set<string>();
  /** The `child-started` events, by child run id. */
  readonly children = new Map<string, EventOf<'child-started'>>();
  /** How many values each wait for a signal has refused. */
  readonly refusedValues = new Map<string, number>();
  /** The decisions by approval id, which is a hash of the path and the content that was shown. */
  readonly decisions = new Map<string, EventOf<'approval-decided'>>();
  /** The requests whose decision is not journalled yet, by id. */
  readonly asking = new Map<string, EventOf<'approval-requested'> & { escalatedAt?: string }>();
  /** How often each emitted event has been recorded, by its fingerprint. */
  readonly #emitted = new Map<string, number>();
  /** By path, the number of the event with which a child ended on a person's rejection. */
  readonly #rejectedChildren = new Map<string, number>();
  /** The ranges of event numbers that followed work which has since been redone. */
  readonly #outdated: { from: number; to: number }[] = [];
  /** Whether an earlier replay did not reach part of the journal. */
  hasGaps = false;
  /** Whether work has been redone since the run last suspended, so that the code may take a different path. */
  isRedoing = false;
  /** Whether the run has been migrated to another version since it last suspended. */
  isMigrating = false;
  /** The number of the event with which the run last failed. */
  failedSeq = 0;
  lastSeq = 0;

  add(event: RunEvent): void {
    this.lastSeq = event.seq;
    switch (event.type) {
      case 'run-started':
        this.hasGaps ||= event.hasGaps === true;
        if (event.hadFailed) this.failedSeq = event.seq;
        break;
      case 'run-failed':
        this.failedSeq = event.seq;
        // The run's children failed with it.
        for (const { path } of this.runningChildren()) this.outcomes.delete(path);
        break;
      case 'run-suspended':
        this.isRedoing = false;
        this.isMigrating = false;
        break;
      case 'run-migrated':
        this.migrate(event.results, event.hasChanges);
        break;
      case 'child-started':
        this.children.set(event.childId, event);
        this.unfinishedChildren.add(event.childId);
        this.#settle(event);
        break;
      case 'child-ended':
        this.unfinishedChildren.delete(event.childId);
        if (isRejection(event.error)) this.#rejectedChildren.set(event.path, event.seq);
        else this.#rejectedChildren.delete(event.path);
        this.#settle(event);
        break;
      case 'signal-refused':
        this.refusedValues.set(event.path, (this.refusedValues.get(event.path) ?? 0) + 1);
        break;
      case 'step-completed':
      case 'step-failed':
      case 'checkpoint-completed':
      case 'sleep-started':
      case 'sleep-ended':
      case 'signal-awaited':
      case 'signal-received':
      case 'signal-timed-out':
        this.#settle(event);
        break;
      case 'checkpoint-failed':
        this.thrown.add(event.path);
        break;
      case 'steps-cleared':
        this.clear(event.path);
        break;
      case 'list-pinned':
        this.pins.set(event.path, event);
        break;
      case 'approval-requested':
        this.asking.set(event.approvalId, event);
        this.requests.set(event.path, event);
        break;
      case 'approval-reminded':
      case 'approval-escalated': {
        const asked = this.asking.get(event.approvalId);
        if (asked) this.asking.set(event.approvalId, { ...asked, dueAt: event.dueAt, escalatedAt: event.escalatedAt });
        break;
      }
      case 'approval-decided':
        this.decisions.set(event.approvalId, event);
        this.asking.delete(event.approvalId);
        break;
      case 'approval-withdrawn':
        this.asking.delete(event.approvalId);
        break;
      case 'gate-checked':
      case 'artifact-produced':
      case 'progress': {
        const { runId: _runId, seq: _seq, at: _at, ...data } = event;
        const identity = fingerprint(data);
        this.#emitted.set(identity, (this.#emitted.get(identity) ?? 0) + 1);
      }
    }
  }

  #settle(event: Outcome): void {
    const before = this.outcomes.get(event.path);
    this.outcomes.set(event.path, event);
    if (!before || (isBeginning(before) && !isBeginning(event))) return;
    this.isRedoing = true;
    this.outdate(before.seq, event.seq - 1);
  }

  /** Marks the events from `from` as outdated: that work is being redone, so whatever followed it may change. */
  outdate(from: number, to = this.lastSeq): void {
    this.#outdated.push({ from, to });
  }

  isOutdated(seq: number): boolean {
    return this.#outdated.some(({ from, to }) => from <= seq && seq <= to);
  }

  /** With `hasChanges`, checkpoints that hold a decision are entered again, to see whether it was on the same content. */
  migrate(results: Record<string, unknown> = {}, hasChanges = false): void {
    this.isRedoing = true;
    this.isMigrating = true;
    for (const scope of hasChanges ? [...this.decisions.values()].flatMap(({ path }) => scopesAbove(path)) : [])
      if (!Object.hasOwn(results, scope) && this.outcomes.get(scope)?.type === 'checkpoint-completed')
        this.outcomes.delete(scope);
    for (const [path, result] of Object.entries(results)) {
      const outcome = this.outcomes.get(path);
      if (outcome && hasResult(outcome)) this.outcomes.set(path, { ...outcome, result });
    }
  }

  /**
   * The paths at which a replay meets each rejection still in force. The code must reach them, even after the run has
   * failed.
   */
  rejections(): string[] {
    const own = [...this.decisions.values()].filter(
      ({ kind, decision, path, approvalId }) =>
        kind === 'sign-off' && decision.decision === 'rejected' && this.requests.get(path)?.approvalId === approvalId,
    );
    // Retrying a child outdates the journal from its `child-ended` event on, so test the event before that one.
    const all = [...own, ...Array.from(this.#rejectedChildren, ([path, seq]) => ({ path, seq: seq - 1 }))];
    const isDone = (scope: string) => this.outcomes.get(scope)?.type === 'checkpoint-completed';
    return all.flatMap(({ path, seq }) => (this.isOutdated(seq) ? [] : (scopesAbove(path).find(isDone) ?? path)));
  }

  runningChildren(): EventOf<'child-started'>[] {
    return [...this.children.values()].filter((event) => this.outcomes.get(event.path) === event);
  }

  /** The outcome of a step, or all those in a scope. */
  within(path: string): Outcome[] {
    const own = this.outcomes.get(path);
    if (own && own.type !== 'checkpoint-completed') return [own];
    return [...this.outcomes.values()].filter((outcome) => isWithin(outcome.path, path));
  }

  clear(path: string): void {
    this.isRedoing = true;
    for (const outcome of this.within(path)) {
      this.outcomes.delete(outcome.path);
      this.outdate(outcome.seq);
    }
    for (const pin of this.pins.keys()) if (isWithin(pin, path)) this.pins.delete(pin);
  }

  /** The landmarks that a replay should reach, in order. Those inside a completed checkpoint are left out. */
  landmarks(): Landmark[] {
    const latest = new Map<string, Landmark & { outlived?: boolean }>();
    for (const events of [this.outcomes, this.decisions, this.asking])
      for (const event of events.values())
        if (event.seq > (latest.get(event.path)?.seq ?? 0)) latest.set(event.path, event);
    return [...latest.values()].filter((each) => !each.outlived && !this.isSealed(each)).sort((a, b) => a.seq - b.seq);
  }

  /** Whether the landmark is inside a checkpoint that completed after it. */
  isSealed({ path, seq }: Landmark): boolean {
    return scopesAbove(path).some((scope) => {
      const outcome = this.outcomes.get(scope);
      return outcome?.type === 'checkpoint-completed' && outcome.seq > seq;
    });
  }

  /** Consumes one earlier record of this event. True means that the event is a replay and is already journalled. */
  takeEmitted(event: RunEventData): boolean {
    if (this.#emitted.size === 0) return false;
    const identity = fingerprint(event);
    const count = this.#emitted.get(identity) ?? 0;
    if (count > 0) this.#emitted.set(identity, count - 1);
    return count > 0;
  }
}

function isRejection(error: StoredError | undefined): boolean {
  const last = (error?.checks as Check[] | undefined)?.at?.(-1);
  return error?.code === 'rejected' || last?.verdict?.decision?.decision === 'rejected';
}

export function hasResult(
  outcome: Outcome,
): outcome is EventOf<'step-completed' | 'checkpoint-completed' | 'child-ended'> {
  return outcome.type.endsWith('-completed') || (outcome.type === 'child-ended' && !outcome.error);
}

export function isWithin(path: string, ancestor: string): boolean {
  return path === ancestor || path.startsWith(`${ancestor}/`);
}

export function scopesAbove(path: string): string[] {
  const scopes: string[] = [];
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) scopes.push(path.slice(0, end));
  return scopes;
}
