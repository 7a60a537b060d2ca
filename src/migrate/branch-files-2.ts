import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { readJsonIfPresent, readTextIfPresent } from '../core/files.js';
import { addUsage, NO_USAGE } from '../core/usage.js';
import { branchFolder } from '../delivery/branch-names.js';
import type { BranchRecord } from '../delivery/record/branch-record.js';
import { dueCriteria, nameFor } from '../delivery/record/digest.js';
import type { ItemResult } from '../delivery/result.js';
import { branchRef, commitsOn, type MarkedCommit } from '../git/branch.js';
import { headOf, type Repository } from '../git/repository.js';
import type { CheckedItem, CheckedPlan } from '../plan/read-plan.js';
import { upgradeItem } from './results-2.js';

/**
 * Imports a branch's record from the files that format 2 kept in the git directory. The files stay, since another store
 * may still need them.
 */
export async function importBranchFiles(record: BranchRecord, repository: Repository, branch: string): Promise<void> {
  const folder = branchFolder(repository, branch);
  const [isOurs, lastRun] = [existsSync(join(folder, 'made-here')), await readTextIfPresent(join(folder, 'run'))];
  if (!isOurs && !lastRun) return;
  const commits = await commitsOn(repository.root, [branchRef(branch)], [await headOf(repository.root)]);
  const planOf = (found: MarkedCommit | undefined) =>
    (found ?? commits.find(({ trailers }) => trailers.Plan))?.trailers.Plan ?? '';

  const results = [
    ...(await readAll<ItemResult[]>(join(folder, 'attempts'), /^\w+$/)).flat(),
    ...(await readAll<ItemResult>(folder, /^\w+\.json$/)),
  ].map(upgradeItem);
  for (const [at, result] of results.entries()) {
    const found = commits.find(({ commit }) => commit === result.commit);
    const [plan, shelves] = [planOf(found), result.shelved ? [result.shelved] : []];
    const known = { runId: '', at, plan, digest: nameFor(plan, result.title), words: result.title, shelves };
    await record.set('try', `format-2-${at}`, { ...known, step: found?.trailers.Step, result });
  }
  await record.set(
    'usage',
    'format-2',
    results.reduce((sum, { usage }) => addUsage(sum, usage), NO_USAGE),
  );
  await record.set('head', '', { isOurs, lastRun });
}

async function readAll<T>(folder: string, pattern: RegExp): Promise<T[]> {
  const names = existsSync(folder) ? (await readdir(folder)).filter((name) => pattern.test(name)) : [];
  const files = await Promise.all(names.map((name) => readJsonIfPresent<T>(join(folder, name))));
  return files.filter((each) => each !== undefined);
}

/**
 * Adds a digest to format 2 commits, which have only their item's title and size. Such a commit counts as delivering
 * the item unless the item has grown.
 */
export function withDigests(commits: readonly MarkedCommit[], plan: CheckedPlan, digests: ReadonlyMap<string, string>) {
  const sizeOf = (item: CheckedItem) => [item.tasks.length, dueCriteria(item, plan.items).length];
  return commits.map((commit): MarkedCommit => {
    const { Title, Item, Size, Plan = '' } = commit.trailers;
    if (!Title) return commit;
    const titled = plan.items.filter(({ title }) => title === Title);
    const item = titled.length === 1 ? titled[0] : titled.find(({ id }) => id === Item);
    const before = Size?.split(' ').map(Number) ?? [];
    const fits = item && sizeOf(item).every((count, index) => count <= (before[index] ?? count));
    return { ...commit, trailers: { ...commit.trailers, Digest: fits ? digests.get(item.id) : nameFor(Plan, Title) } };
  });
}
