import type { ChainResult } from '../../delivery/chain/result.js';
import type { PlanProgress } from '../../delivery/progress.js';
import { type ItemResult, type PlanResult, untouched } from '../../delivery/result.js';
import { TOGETHER } from '../../delivery/together.js';
import { UPDATE } from '../../delivery/update.js';
import type { CheckedItem } from '../../plan/read-plan.js';

/** An item of a plan, as the dashboard shows it. */
export interface Item extends Omit<ItemResult, 'status'> {
  status: string;
  /** While it is being worked on: the scope of its steps, and its phase. */
  path?: string;
  phase?: string;
}

/** The state of each item of a delivery, and the problems that belong to no item. */
export interface Work {
  items: Item[];
  problems: string[];
}

export type Output = Partial<Omit<ChainResult, 'status'> & Omit<PlanResult, 'status'> & { issues: string[] }>;

const ROUNDS = [
  { id: UPDATE, title: 'Bring the branch up to date' },
  { id: TOGETHER, title: 'Test the items together' },
];

export function workIn(output: Output): Work {
  const { epics = [] } = output;
  const results: Output[] = [...epics.flatMap(({ delivery }) => delivery ?? []), output];
  const links = epics.flatMap(({ epic, status, reason = '' }) =>
    status === 'passed' ? [] : `Epic ${epic}: ${status}. ${reason}`,
  );
  return {
    items: results.flatMap(({ items = [], update, together }) => [...items, update ?? [], together ?? []].flat()),
    problems: [
      ...new Set([...links, ...results.flatMap(({ issues = [], warnings = [] }) => [...issues, ...warnings])]),
    ],
  };
}

/** `isAlive` says that a process is working on the run. */
export function workSoFar(progress: PlanProgress, isAlive: boolean): Work {
  const { openings } = progress;
  const passed = new Map(openings.flatMap(({ passedOver }) => passedOver));
  const onBranch = new Map(openings.flatMap(({ landed = [] }) => landed));
  const planned: Pick<CheckedItem, 'id' | 'title' | 'obstacle'>[] = [
    ...openings.flatMap(({ plan }) => plan.items),
    ...ROUNDS.filter(({ id }) => progress.of(id)),
  ];
  const inQueue = planned.flatMap(({ id }) => {
    const { phase, result, phaseSeq = 0 } = progress.of(id) ?? {};
    return phase === 'land' && !result ? phaseSeq : [];
  });
  const items = planned.map((item): Item => {
    const begun = progress.of(item.id);
    const commit = onBranch.get(item.id);
    if (!begun) {
      const [left, obstacle] = [passed.get(item.id)?.reason, item.obstacle];
      if (commit) return { ...untouched(item, 'landed'), commit };
      return {
        ...untouched(item, 'skipped', left ?? obstacle),
        status: left ? 'skipped' : obstacle ? 'blocked' : 'pending',
      };
    }
    const { result, phase, phaseSeq, usage, path, caught } = begun;
    if (result) return { ...result, usage };
    const active = phase !== 'land' ? 'running' : phaseSeq === Math.min(...inQueue) ? 'landing' : 'queued';
    return { ...untouched(item, 'skipped'), status: isAlive ? active : 'interrupted', phase, path, usage, caught };
  });
  return { items, problems: openings.flatMap(({ warnings }) => warnings) };
}
