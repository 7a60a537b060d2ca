import { invalid } from '../core/errors.js';
import { listed } from '../core/text.js';
import { branchRef, commitsOn } from '../git/branch.js';
import { findRepository, headOf } from '../git/repository.js';
import { isBehind, isHeld, isOpen, sameId } from '../plan/bmad/ids.js';
import type { CheckedItem, CheckedPlan } from '../plan/read-plan.js';

/** A plan, and what is left to do of it on its branch. */
export interface Backlog {
  plan: CheckedPlan;
  branch: string;
  /** Names the plan in its commits. */
  mark: string;
  /** The commits of the items that are on the branch already, as pairs of an id and a commit. */
  landed: [id: string, commit: string][];
  /** The items that are not to be delivered, with why, and whether those that need them can go ahead. */
  passedOver: [id: string, why: { reason: string; isMet: boolean }][];
  warnings: string[];
}

/** Which of a plan's items a run is to take. */
export interface Selection extends Pick<Backlog, 'branch' | 'mark'> {
  /** The id or the key of the first. */
  startFrom?: string | undefined;
  /** Whether to check those that are done again. */
  rechecksDone?: boolean;
}

/** It writes nothing. */
export async function backlogOf(dir: string, plan: CheckedPlan, selection: Selection): Promise<Backlog> {
  const { branch, mark } = selection;
  const commits = (await findRepository(dir)) ? await commitsOn(dir, [branchRef(branch)], [await headOf(dir)]) : [];
  const ours = commits.filter(({ trailers }) => trailers.Plan === mark);
  const titles = new Map<string, number>();
  for (const { title } of plan.items) titles.set(title, (titles.get(title) ?? 0) + 1);
  const warnings: string[] = [];
  const landed = plan.items.flatMap((item): Backlog['landed'] => {
    const { id, title } = item;
    // An id may be a mere position, which a new item above it changes.
    const found = ours.find(
      ({ trailers }) => trailers.Title === title && (trailers.Item === id || titles.get(title) === 1),
    );
    if (!found) return [];
    const before = found.trailers.Size?.split(' ').map(Number) ?? [];
    if (!isOpen(item.status) || !sizeOf(item, plan).some((count, index) => count > (before[index] ?? count)))
      return [[id, found.commit]];
    warnings.push(`Item ${id} has gained tasks or criteria since it landed, so it is delivered again.`);
    return [];
  });

  const others = new Set(
    commits.flatMap(({ trailers }) => (trailers.Item && trailers.Plan !== mark ? (trailers.Plan ?? []) : [])),
  );
  if (others.size > 0)
    warnings.push(
      `The branch ${branch} also has work of ${listed([...others])}, which this pull request's text leaves out.`,
    );
  return { plan, branch, mark, landed, passedOver: passedOver(plan, landed, selection), warnings };
}

/** How many tasks and criteria an item has to itself. Rewording one is no reason to deliver it again, and adding one is. */
export function sizeOf(item: CheckedItem, plan: CheckedPlan): number[] {
  return [item.tasks.length, dueCriteria(item, plan.items).length];
}

export function passedOver(
  { items }: CheckedPlan,
  landed: Backlog['landed'],
  { startFrom, rechecksDone }: Pick<Selection, 'startFrom' | 'rechecksDone'>,
): Backlog['passedOver'] {
  const first = startFrom ? items.findIndex(({ id, key }) => key === startFrom || sameId(id, startFrom)) : 0;
  if (first < 0)
    throw invalid(`There is no item "${startFrom}" to start from. There are: ${items.map(({ id }) => id).join(', ')}.`);
  const onBranch = new Set(landed.map(([id]) => id));
  const reasonFor = ({ id, status }: CheckedItem, index: number) => {
    if (onBranch.has(id)) return { reason: 'It is on the branch already.', isMet: true };
    if (isHeld(status) || (isBehind(status) && !(rechecksDone && status === 'done')))
      return { reason: `The plan has it as ${status}.`, isMet: isBehind(status) };
    return index < first ? { reason: `It comes before ${startFrom}.`, isMet: true } : undefined;
  };
  return items.flatMap((item, index): Backlog['passedOver'] => {
    const why = reasonFor(item, index);
    return why ? [[item.id, why]] : [];
  });
}

/** An item's criteria, without those that a later one of `open` shares: only that one can complete them. */
export function dueCriteria(item: CheckedItem, open: readonly CheckedItem[]): string[] {
  const dependents = new Map<string, CheckedItem[]>();
  for (const other of open)
    for (const need of other.needs) if (!dependents.get(need)?.push(other)) dependents.set(need, [other]);
  const later = new Set(dependents.get(item.id));
  for (const each of later) for (const next of dependents.get(each.id) ?? []) later.add(next);
  const shared = new Set([...later].flatMap(({ criteria }) => criteria));
  return item.criteria.filter((criterion) => !shared.has(criterion));
}
