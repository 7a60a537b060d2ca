import { invalid } from '../core/errors.js';
import { branchRef, commitsOn, type MarkedCommit } from '../git/branch.js';
import { asTrailer } from '../git/commit.js';
import { findRepository, headOf } from '../git/repository.js';
import { withDigests } from '../migrate/branch-files-2.js';
import { isFinished, isHeld, isOpen, sameId } from '../plan/bmad/ids.js';
import type { CheckedItem, CheckedPlan } from '../plan/read-plan.js';
import type { BranchRecord } from './record/branch-record.js';
import { asRewording, covers, digestsOf, nameIn, wordsOf } from './record/digest.js';
import { mergedItems } from './record/merged.js';

/** A plan, and what is left to do of it on its branch. Lists of pairs begin with an item's id. */
export interface Backlog {
  plan: CheckedPlan;
  branch: string;
  /** Identifies the plan in its commits' `Plan` trailer. */
  mark: string;
  /** The items that are on the branch already, as they are worded now. */
  landed: [id: string, commit: string][];
  /** The items that the user has merged. */
  merged?: [id: string, commit: string][];
  /** The ids of the items that have been reworded since they were delivered. */
  reworded?: string[];
  /** For each item whose title has changed, its former name in the branch's record. */
  formerNames?: [id: string, name: string][];
  /** The names of all the items on the branch, of whatever plan. */
  onBranch?: string[];
  /** The items to skip, each with the reason and whether its dependents may still start. */
  passedOver: [id: string, why: { reason: string; isMet: boolean }][];
  warnings: string[];
}

/** Which of a plan's items a run is to take. */
export interface Selection extends Pick<Backlog, 'branch' | 'mark'> {
  /** The id or key of the first item to take. */
  startFrom?: string | undefined;
  /** Whether to check items that are done again. */
  rechecksDone?: boolean;
  /** Whether to skip items found in the user's git history. An epic relies on its stories' statuses instead. */
  skipsMerged?: boolean;
  record?: BranchRecord | undefined;
}

/** Works out which of a plan's items are left to deliver. It writes nothing. */
export async function backlogOf(dir: string, plan: CheckedPlan, selection: Selection): Promise<Backlog> {
  const { branch, mark, record, skipsMerged } = selection;
  const digests = digestsOf(plan, mark);
  const isInGit = await findRepository(dir);
  const head = isInGit && (await headOf(dir));
  const all = isInGit ? await commitsOn(dir, [branchRef(branch)], [head]) : [];
  const commits = withDigests(
    all.filter(({ trailers }) => trailers.Plan === asTrailer(mark)),
    plan,
    digests,
  );
  const history = skipsMerged ? await mergedItems(dir, head, record) : [];
  const formerNames = record ? findFormerNames(plan, digests, record, mark) : new Map<string, string>();

  // Only an item's last commit counts, since that may have undone what an earlier wording asked for.
  const newest = new Map<string, { digest: string; commit: string; isMerged: boolean }>();
  const note = (digest: string, commit: string, isMerged: boolean) =>
    newest.has(nameIn(digest)) || newest.set(nameIn(digest), { digest, commit, isMerged });
  for (const { commit, trailers } of commits) if (trailers.Digest) note(trailers.Digest, commit, false);
  for (const { digest, commit } of history) note(digest, commit, true);

  const found = { landed: [] as Backlog['landed'], merged: [] as Backlog['landed'], reworded: [] as string[] };
  for (const { id, status } of plan.items) {
    const digest = digests.get(id) ?? '';
    const last = newest.get(nameIn(digest)) ?? newest.get(formerNames.get(id) ?? '');
    if (!last || (last.isMerged && !isOpen(status))) continue;
    if (isOpen(status) && !covers(last.digest, digest)) found.reworded.push(id);
    else found[last.isMerged ? 'merged' : 'landed'].push([id, last.commit]);
  }
  const names = new Set([...[...digests.values()].map(nameIn), ...formerNames.values()]);
  const warnings = [
    ...found.reworded.map((id) => `Item ${id} has changed since it was delivered, so it is delivered again.`),
    // Dropped items are reported only for a plan in files, since a tracker may list only open items, and only with the
    // record, without which a reworded item would look dropped.
    ...(record && plan.files?.length ? describeDropped(commits, names, record) : []),
  ];
  const left = passedOver(plan, found, selection);
  const onBranch = all.flatMap(({ trailers }) => (trailers.Digest ? nameIn(trailers.Digest) : []));
  return { plan, branch, mark, ...found, formerNames: [...formerNames], onBranch, passedOver: left, warnings };
}

function findFormerNames(plan: CheckedPlan, digests: ReadonlyMap<string, string>, record: BranchRecord, mark: string) {
  const tries = record.values('try').filter((each) => each.plan === mark);
  const gone = new Map(tries.map(({ digest, words }) => [nameIn(digest), words]));
  const unknown = plan.items.filter(({ id }) => !gone.delete(nameIn(digests.get(id) ?? '')));
  for (const { formerName } of tries) gone.delete(formerName ?? '');
  const names = new Map<string, string>();
  const pairs = (gone.size > 0 ? unknown : []).flatMap((item) => {
    const words = wordsOf(item);
    return Array.from(gone, ([name, old]) => ({ id: item.id, name, score: asRewording(old, words) })).filter(
      ({ score }) => score > 0,
    );
  });
  // Match the most similar pair first, so that no item takes a name that fits another better.
  for (const { id, name } of pairs.sort((a, b) => b.score - a.score))
    if (!names.has(id) && gone.delete(name)) names.set(id, name);
  return names;
}

function describeDropped(commits: readonly MarkedCommit[], names: Set<string>, record: BranchRecord | undefined) {
  for (const { formerName } of record?.values('try') ?? []) if (formerName) names.add(formerName);
  return commits.flatMap(({ commit, subject, trailers: { Digest } }) =>
    Digest && !names.has(nameIn(Digest))
      ? `The plan no longer has the item of ${commit.slice(0, 10)} (${subject}). That commit stays on the branch.`
      : [],
  );
}

export function passedOver(
  { items }: CheckedPlan,
  { landed, merged = [] }: Pick<Backlog, 'landed' | 'merged'>,
  { startFrom, rechecksDone }: Pick<Selection, 'startFrom' | 'rechecksDone'>,
): Backlog['passedOver'] {
  const first = startFrom ? items.findIndex(({ id, key }) => key === startFrom || sameId(id, startFrom)) : 0;
  if (first < 0)
    throw invalid(`There is no item "${startFrom}" to start from. There are: ${items.map(({ id }) => id).join(', ')}.`);
  const [onBranch, inHistory] = [new Map(landed), new Map(merged)];
  const reasonFor = ({ id, status }: CheckedItem, index: number) => {
    if (onBranch.has(id)) return { reason: 'It is on the branch already.', isMet: true };
    const commit = inHistory.get(id)?.slice(0, 10);
    if (commit) return { reason: `It was merged in ${commit}. To have it done again, reword it.`, isMet: true };
    if (isHeld(status) || (isFinished(status) && !(rechecksDone && status === 'done')))
      return { reason: `The plan has it as ${status}.`, isMet: isFinished(status) };
    return index < first ? { reason: `It comes before ${startFrom}.`, isMet: true } : undefined;
  };
  return items.flatMap((item, index): Backlog['passedOver'] => {
    const why = reasonFor(item, index);
    return why ? [[item.id, why]] : [];
  });
}
