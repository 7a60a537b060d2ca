import type { Start } from '../change/round.js';
import { joinPath } from '../core/scope.js';
import { NO_USAGE, type UsageTotals } from '../core/usage.js';
import type { RunEvent } from '../workflow/events.js';
import type { Progress } from './deliver-item.js';
import type { Opening } from './opening.js';
import { faultsIn, type ItemResult, type PlanResult } from './result.js';
import { usageOf } from './usage.js';

/** The step that reads the plan, and the scope that has one scope for each item. */
export const OPEN = 'open';
export const ITEMS = 'items';

/** Where an item that has begun stands. */
export interface ItemProgress {
  /** The scope of the item's steps. */
  path: string;
  phase: string;
  usage: UsageTotals;
  /** The `seq` of the event that began the item's phase. Items land in that order. */
  phaseSeq: number;
  /** The errors that have sent the item's drafts back so far. */
  caught: ItemResult['caught'];
  /** Present once the item has ended. */
  result?: ItemResult;
  /** The time spent on the item, up to its last event. */
  ms: number;
  /** The time of the item's last event. Absent if the item has ended or the run has stopped since. */
  activeAt?: number;
}

/** A delivery's progress, rebuilt from its events, for a run that has no result yet. */
export class PlanProgress {
  /** The `seq` of the last event added. */
  seq = 0;
  /** The project, once an item has begun. */
  dir: string | undefined;
  /** Keyed by step path. A chain has one opening for each epic that has begun. */
  readonly #openings = new Map<string, Opening>();
  readonly #byScope = new Map<string, ItemProgress>();

  constructor(events: Iterable<RunEvent> = []) {
    for (const event of events) this.add(event);
  }

  get openings(): Opening[] {
    return [...this.#openings.values()];
  }

  /** Absent for an item that has not begun. */
  of(id: string): ItemProgress | undefined {
    return this.#byScope.get(joinPath('', id));
  }

  add(event: RunEvent): void {
    this.seq = event.seq;
    if (!('path' in event)) {
      for (const item of this.#byScope.values()) item.activeAt = undefined;
      return;
    }
    const [top, scope, round, ...inRound] = withinPlan(event.path);
    // The plan has changed, and the id may now be another item's.
    if (event.type === 'steps-cleared' && top === ITEMS && scope && !round) this.#byScope.delete(scope);
    const opening = event.type === 'step-completed' && top === OPEN ? (event.result as Partial<Opening>) : undefined;
    if (opening?.passedOver) this.#openings.set(event.path, opening as Opening);
    if (top !== ITEMS || !scope || !/^\d+$/.test(round ?? '')) return;

    const item = this.#byScope.get(scope) ?? {
      phase: 'start',
      phaseSeq: 0,
      caught: [],
      usage: NO_USAGE,
      ms: 0,
      path: '',
    };
    item.path = event.path
      .split('/')
      .slice(0, -1 - inRound.length)
      .join('/');
    this.#byScope.set(scope, item);
    const at = Date.parse(event.at);
    item.ms += at - (item.activeAt ?? at);
    item.activeAt = at;
    item.usage = usageOf([event], item.usage);
    if (event.type === 'step-started')
      Object.assign(item, { phase: phaseIn(inRound), phaseSeq: event.seq, result: undefined });
    if (event.type === 'step-completed' && inRound.join('/') === 'start')
      this.dir = (event.result as Partial<Start> | undefined)?.draft?.dir ?? this.dir;
    if (event.type === 'gate-checked' && event.verdict.status === 'failed')
      item.caught = [...item.caught, ...faultsIn(event.gate, event.verdict)];
    if (event.type !== 'checkpoint-completed' || inRound.length > 0) return;
    const { result, mergeFailure } = event.result as Progress;
    item.caught = result.caught;
    if (!mergeFailure) Object.assign(item, { result, activeAt: undefined });
  }
}

/** The last interim result, which a delivery reports when it is only waiting for people. */
export function interimResult(events: readonly RunEvent[]): PlanResult | undefined {
  const report = events.findLast(
    (event) => event.type === 'step-completed' && /^report \d+\/(?:result|summarised)$/.test(event.path),
  );
  return report && 'result' in report ? (report.result as PlanResult) : undefined;
}

/** The parts of a path, without the scope that a chain has for each epic. */
export function withinPlan(path: string): string[] {
  return path.replace(/^epic-[^/]+\/delivery\//, '').split('/');
}

/** The phase that a step's path is in. The gates share one loop, whose paths are `verify…/<draft number>/<gate>`. */
function phaseIn([phase = '', , gate = '']: readonly string[]): string {
  if (!phase.startsWith('verify') || !gate) return phase;
  return gate === '(draft)' ? 'fix' : gate;
}
