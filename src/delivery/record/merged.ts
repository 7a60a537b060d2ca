import { commitsOn } from '../../git/branch.js';
import { commitsSaying, mergedAs } from '../../git/history.js';
import { resolveRevision } from '../../git/repository.js';
import type { BranchRecord, Merged } from './branch-record.js';
import { nameIn } from './digest.js';

/**
 * The items merged into `head` and not reverted, newest first. A squash usually keeps its commits' trailers, and the
 * record covers a squash that does not.
 */
export async function mergedItems(dir: string, head: string | undefined, record: BranchRecord | undefined) {
  const entries = head ? await commitsSaying(dir, head, ['Countersign-Digest: ', 'This reverts commit ']) : [];
  const reverted = new Set<string>();
  const found: Merged[] = [];
  // Newest first, so that a revert which was itself reverted counts for nothing.
  for (const { commit, seconds, message } of entries) {
    if (reverted.has(commit)) continue;
    for (const [, id = ''] of message.matchAll(/This reverts commit (\w+)/g)) reverted.add(id);
    for (const [, digest = ''] of message.matchAll(/^\s*Countersign-Digest: (.*)/gm))
      found.push({ digest: digest.trim(), commit, at: seconds * 1000 + 999 });
  }
  const noted = (record?.values('merged') ?? []).filter(({ commit }) => !reverted.has(commit));
  return noted.length > 0 ? [...found, ...noted].sort((a, b) => b.at - a.at) : found;
}

/** Whether `head` has all of a branch's work, which is then noted as merged. The branch may have been deleted. */
export async function noteIfMerged(
  root: string,
  tip: string | undefined,
  head: string | undefined,
  record: BranchRecord,
) {
  const landed = record.values('try').findLast(({ result }) => result?.commit)?.result?.commit;
  const last = tip ?? (landed && (await resolveRevision(root, `${landed}^{commit}`)));
  const commit = last && head && (await mergedAs(root, last, head));
  if (!commit) return false;
  for (const {
    trailers: { Digest },
  } of (await commitsOn(root, [last], [head])).reverse())
    if (Digest) await record.set('merged', nameIn(Digest), { digest: Digest, commit, at: Date.now() });
  return true;
}

/** Clears the record of a deleted branch, except for the tries and questions of work that has been merged. */
export async function forgetUnmerged(root: string, head: string | undefined, record: BranchRecord): Promise<void> {
  if (record.all('try').length + record.all('read').length === 0) return;
  const merged = new Set((await mergedItems(root, head, record)).map(({ digest }) => nameIn(digest)));
  const isMerged = (digest: string) => merged.has(nameIn(digest));
  await record.delete('try', ({ digest }) => !isMerged(digest));
  await record.delete('question', ({ digests }) => !digests.some(isMerged));
  await record.delete('read');
}
