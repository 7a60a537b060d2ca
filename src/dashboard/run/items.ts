import type { UsageTotals } from '../../core/usage.js';
import type { ChainResult } from '../../delivery/chain/result.js';
import { PlanProgress } from '../../delivery/progress.js';
import { type ItemResult, labelOf, type PlanResult } from '../../delivery/result.js';
import type { RunEvent } from '../../workflow/events.js';
import type { Run } from '../../workflow/run.js';

/** An item of a plan, as a page tells of it. */
export interface Item
  extends Partial<
    Pick<
      ItemResult,
      'reason' | 'commit' | 'shelved' | 'testsAdded' | 'proofs' | 'caught' | 'unverified' | 'waivers' | 'checks'
    >
  > {
  label: string;
  status: string;
  /** While it is being worked on: the scope of its steps, and its phase. */
  path?: string;
  phase?: string;
  usage?: UsageTotals;
}

type Output = Partial<Omit<ChainResult, 'status'> & Omit<PlanResult, 'status'> & { issues: string[] }>;

/** What a delivery has made of each piece of its work, and what went wrong outside any of them. */
export function itemsOf(run: Run, events: readonly RunEvent[]): { items: Item[]; problems: string[] } {
  const output = run.output as Output | undefined;
  if (!output) return itemsSoFar(run, new PlanProgress(events));
  const { epics = [] } = output;
  const results: Output[] = [...epics.flatMap(({ delivery }) => delivery ?? []), output];
  const links = epics.flatMap(({ epic, status, reason = '' }) =>
    status === 'passed' ? [] : `Epic ${epic}: ${status}. ${reason}`,
  );
  return {
    items: results.flatMap(({ items = [] }) => items.map((item) => ({ ...item, label: labelOf(item) }))),
    problems: [
      ...new Set([...links, ...results.flatMap(({ issues = [], warnings = [] }) => [...issues, ...warnings])]),
    ],
  };
}

function itemsSoFar(run: Run, progress: PlanProgress): ReturnType<typeof itemsOf> {
  const { openings } = progress;
  const passed = new Map(openings.flatMap(({ passedOver }) => passedOver));
  const items = openings
    .flatMap(({ plan }) => plan.items)
    .map((item): Item => {
      const { result, phase, usage, path } = progress.of(item.id) ?? {};
      const reason = passed.get(item.id)?.reason ?? item.obstacle;
      const status = phase ? (run.status === 'running' ? 'running' : 'interrupted') : reason ? 'skipped' : 'pending';
      return { ...(result ?? { status, reason, phase, path }), label: labelOf(item), usage };
    });
  return { items, problems: openings.flatMap(({ warnings }) => warnings) };
}
