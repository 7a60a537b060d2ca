import { CountersignError, invalid } from '../core/errors.js';
import { mergeCommits } from './branch.js';
import { askGit, git, gitList } from './git.js';
import { headOf, resolveRevision, treeOf } from './repository.js';
import { listChanges } from './trees.js';

/** Limits on how many of a branch's files, and of the commits touching them, are searched for its squash commit. */
const SQUASH_SEARCH = { files: 200, commits: 30 };

async function log(dir: string, args: readonly string[]): Promise<string[]> {
  const head = await headOf(dir);
  return head ? (await git(dir, ['log', '--no-show-signature', head, ...args])).split('\n').filter(Boolean) : [];
}

/** The tree just before the first commit whose message has one of `phrases`, or else that touched `file`. */
export async function treeBeforeFirst(dir: string, phrases: readonly string[], file: string): Promise<string> {
  const oldestFirst = ['--reverse', '--format=%H %P'];
  const naming = await log(dir, [...oldestFirst, '--fixed-strings', '-i', ...phrases.map((each) => `--grep=${each}`)]);
  const first = naming[0] ?? (await log(dir, [...oldestFirst, '--', file]))[0];
  const [, parent] = first?.trim().split(' ') ?? [];
  if (!parent) await expectWholeHistory(dir);
  return treeOf(dir, parent);
}

/** The tree of the last commit before a time. */
export async function treeAt(dir: string, time: string): Promise<string> {
  const [commit] = await log(dir, ['-1', '--format=%H', `--before=${time}`]);
  if (!commit) await expectWholeHistory(dir);
  return treeOf(dir, commit);
}

export async function isAncestor(dir: string, commit: string, of: string): Promise<boolean> {
  return (await askGit(dir, ['merge-base', '--is-ancestor', commit, of])) !== undefined;
}

/** The newest commit that `commit` shares with any of `others`. */
export function forkPoint(dir: string, commit: string, others: readonly (string | undefined)[]) {
  const known = others.flatMap((other) => other ?? []);
  return known.length > 0 ? askGit(dir, ['merge-base', commit, ...known]) : undefined;
}

/**
 * The commit that brought all of `tip`'s changes into `head`: `tip` itself after a merge, or else its squash commit or
 * last rebased commit. Those two are found by content, as the first commit that merging `tip` would not change.
 */
export async function mergedAs(root: string, tip: string, head: string): Promise<string | undefined> {
  const fork = await forkPoint(root, tip, [head]);
  if (fork === tip) return tip;
  if (!fork || fork === head) return undefined;
  const files = (await listChanges(root, fork, tip)).slice(0, SQUASH_SEARCH.files).map(({ path }) => path);
  if (files.length === 0) return undefined;
  const touching = await git(root, ['rev-list', '--first-parent', '--reverse', `${fork}..${head}`, '--', ...files]);
  for (const commit of touching.match(/\w+/g)?.slice(0, SQUASH_SEARCH.commits) ?? [])
    if ((await mergeCommits(root, commit, tip)).tree === (await treeOf(root, commit))) return commit;
  return undefined;
}

async function isShallow(dir: string): Promise<boolean> {
  return (await git(dir, ['rev-parse', '--is-shallow-repository'])) === 'true';
}

/** Throws in a shallow clone, whose oldest commit would appear to add the whole project in one change. */
async function expectWholeHistory(dir: string): Promise<void> {
  if (!(await isShallow(dir))) return;
  throw new CountersignError(
    'inconclusive',
    'This shallow clone lacks the commit that the work started from. Run `git fetch --unshallow`.',
  );
}

/** The commit that a branch or a pull request started from. */
export async function mergeBase(dir: string, revision: string): Promise<string> {
  const commit = await resolveRevision(dir, `${revision}^{commit}`);
  const fetch = 'In CI, fetch the whole history, as with `fetch-depth: 0`.';
  if (!commit) throw invalid(`"${revision}" is not a commit of this repository. ${fetch}`);
  const base = await askGit(dir, ['merge-base', commit, (await headOf(dir)) ?? 'HEAD']);
  if (!base) throw invalid(`"${revision}" and HEAD have no commit in common here. ${fetch}`);
  return base;
}

/** The commits since `from` whose author is not the user. */
export async function commitsByOthers(dir: string, from: string): Promise<string[]> {
  if (!(await resolveRevision(dir, `${from}^{commit}`))) return [];
  const own = process.env.GIT_AUTHOR_EMAIL ?? (await askGit(dir, ['config', 'user.email']));
  const commits = (await log(dir, ['--format=%h %ae', `^${from}`])).map((line) => line.split(' '));
  return commits.flatMap(([id = '', email]) => (email === own ? [] : id));
}

/** The commits up to `head` whose messages hold one of these phrases, newest first. `seconds` is when each was committed. */
export async function commitsSaying(dir: string, head: string, phrases: readonly string[]) {
  const search = ['--fixed-strings', ...phrases.map((phrase) => `--grep=${phrase}`)];
  const entries = await gitList(dir, [
    'log',
    '--no-show-signature',
    '-z',
    '--format=%H %ct%n%B',
    ...search,
    head,
    '--',
  ]);
  return entries.map((entry) => {
    const [commit = '', seconds] = entry.split(/\s/, 2);
    return { commit, seconds: Number(seconds), message: entry.slice(entry.indexOf('\n') + 1) };
  });
}
