import { CountersignError, invalid } from '../core/errors.js';
import { oneLine } from '../core/text.js';
import { createInternalCommit } from './commit.js';
import { askGit, git, gitList } from './git.js';
import { listRefs } from './refs.js';
import { resolveRevision, treeOf } from './repository.js';

/** A commit with its `Countersign-*` trailers, keyed by name without that prefix. */
export interface MarkedCommit {
  commit: string;
  tree: string;
  parents: string[];
  subject: string;
  trailers: Partial<Record<string, string>>;
}

export const branchRef = (name: string) => `refs/heads/${name}`;

export const branchName = (ref: string) => ref.replace(/^refs\/heads\//, '');

export function tipOf(dir: string, name: string): Promise<string | undefined> {
  return resolveRevision(dir, `${branchRef(name)}^{commit}`);
}

/** Refuses a name that git could not give a branch. */
export async function expectBranchName(dir: string, name: string): Promise<void> {
  const ref = branchRef(name);
  const [isName, refs] = await Promise.all([
    askGit(dir, ['check-ref-format', ref]),
    listRefs(dir, branchRef(name.split('/')[0] ?? '')),
  ]);
  if (isName === undefined || /^(?:-|HEAD$)/.test(name)) throw invalid(`"${name}" cannot be the name of a branch.`);
  const clash = refs.find((other) => ref.startsWith(`${other}/`) || other.startsWith(`${ref}/`));
  if (clash) throw invalid(`Git cannot have a branch ${name} beside ${clash}. Choose another name.`);
}

/** The folder in which a branch is checked out, if it is. */
export async function checkedOutIn(dir: string, name: string): Promise<string | undefined> {
  const entries = (await git(dir, ['worktree', 'list', '--porcelain'])).split('\n\n');
  return /^worktree (.*)/.exec(
    entries.find((entry) => entry.split('\n').includes(`branch ${branchRef(name)}`)) ?? '',
  )?.[1];
}

/** Throws if the branch is checked out anywhere, since moving its ref would leave that working tree out of date. */
export async function expectMovable(dir: string, name: string): Promise<void> {
  const folder = await checkedOutIn(dir, name);
  if (folder)
    throw invalid(
      `The branch ${name} is checked out in ${folder}, whose files would not follow it. Run \`git switch --detach\` there, or choose another branch.`,
    );
}

/** The commits reachable from `tips` but not from `others`, newest first. `more` holds extra `git log` options. */
export async function commitsOn(
  dir: string,
  tips: readonly (string | undefined)[],
  others: readonly (string | undefined)[],
  more: readonly string[] = [],
): Promise<MarkedCommit[]> {
  const range = [...tips.flatMap((tip) => tip ?? []), ...others.flatMap((other) => (other ? `^${other}` : []))];
  const flags = ['--ignore-missing', '--topo-order', '--no-show-signature', '-z', '--format=%H %T %P%n%B', ...more];
  const entries = tips.some(Boolean) ? await gitList(dir, ['log', ...flags, ...range, '--']) : [];
  return entries.map((entry) => {
    const [ids = '', subject = ''] = entry.split('\n', 2);
    const [commit = '', tree = '', ...parents] = ids.trim().split(' ');
    const trailers = Array.from(entry.matchAll(/^Countersign-(\w+):(.*(?:\n .*)*)/gm), ([, key, value = '']) => [
      key,
      oneLine(value),
    ]);
    return { commit, tree, parents, subject, trailers: Object.fromEntries(trailers) };
  });
}

/** Leaves out the commits that a merge brought into a branch. */
export const FIRST_PARENT = ['--first-parent'];

export async function expectMerges(dir: string): Promise<void> {
  const version = /\d+\.\d+/.exec(await git(dir, ['version']))?.[0] ?? '';
  if (version.localeCompare('2.38', 'en', { numeric: true }) < 0)
    throw new CountersignError('missing-dependency', `Merging items needs git 2.38 or later, and this is ${version}.`);
}

/** Merges two trees derived from the commit `base`, without a working tree. Conflicted files get conflict markers. */
export async function mergeTrees(root: string, base: string | undefined, ours: string, theirs: string) {
  const side = (tree: string, parent?: string) => createInternalCommit(root, { tree, parent, message: 'A side' });
  const parent = base ?? (await side(await treeOf(root, undefined)));
  return mergeCommits(root, ...(await Promise.all([side(ours, parent), side(theirs, parent)])));
}

/** Like {@link mergeTrees}, for two commits and their merge base. */
export async function mergeCommits(root: string, ours: string, theirs: string) {
  const merge = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const [tree = '', ...conflicts] = (await git(root, merge, { mayConflict: true })).split('\0').filter(Boolean);
  return { tree, conflicts };
}

/** Moves a ref if it is still at `from`, or creates it if `from` is absent. Runs the `reference-transaction` hook. */
export async function moveRef(dir: string, ref: string, to: string, from: string | undefined, why: string) {
  await git(dir, ['update-ref', '-m', `countersign: ${why}`, ref, to, from ?? ''], { runsHooks: true });
}
