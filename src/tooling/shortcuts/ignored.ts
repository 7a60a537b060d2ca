import { copyFile, mkdir, rm } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { listed } from '../../core/text.js';
import { worktreeAt } from '../../git/open-worktrees.js';
import { isBuildOutput, isOurState, isToolState, stampOf, statOf } from '../../git/paths.js';
import { repositoryOf } from '../../git/repository.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding } from '../../git/trees.js';
import { listUntracked } from '../../git/untracked.js';
import type { Baseline } from '../baseline.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { byIdentity, type TestCase } from '../reports/test-case.js';
import { isCode } from '../tampering/paths.js';
import { mayBeConfig } from '../tampering/rule-files.js';
import { inTestWorktree, type TestWorktree, type TestWorktreeOptions } from '../test-worktree.js';

/** The `stampOf` of each edited file that git ignores, by its path in the project. */
export type IgnoredEdits = Map<string, string | undefined>;

const NEVER_READ = /\.(?:log|class|jar|map|o|d\.[cm]?ts)$/;
/** Files that libraries read without the project's code naming them. */
const READ_UNNAMED = /(?:^|\/)\.env(?:\.[\w.-]+)?$/;
const MAX_SEARCHES = 50;

/** The ignored files that were written since the baseline. Empty in a worktree, whose ignored files are the user's. */
export async function listIgnoredEdits({ dir }: Snapshot, { takenAt }: Baseline): Promise<IgnoredEdits> {
  if (!takenAt || worktreeAt(dir)) return new Map();
  const { root, prefix } = await repositoryOf(dir);
  const edited = (await listUntracked(root)).filter(
    ({ path, isIgnored, stats }) =>
      isIgnored &&
      stats?.isFile() &&
      stats.mtimeMs > takenAt &&
      path.startsWith(prefix) &&
      !(isToolState(path) || isOurState(path) || mayBeConfig(path) || NEVER_READ.test(path)),
  );
  return new Map(edited.map(({ path, stats }) => [path.slice(prefix.length), stampOf(stats)]));
}

/**
 * Finds edits to ignored files that tests need in order to pass. Call it after the tools have run: a file that they
 * rewrote is their output, whoever edited it before.
 */
export async function judgeIgnoredEdits(
  edits: IgnoredEdits,
  { dir, tree }: Snapshot,
  tests: readonly TestCase[],
  options: TestWorktreeOptions,
): Promise<ToolingFinding[]> {
  const inputs = [...edits].filter(([path, stamp]) => stampOf(statOf(join(dir, path))) === stamp);
  const paths: string[] = [];
  for (const [path] of inputs.slice(0, MAX_SEARCHES)) if (await mayBeRead(path, dir, tree)) paths.push(path);
  if (paths.length === 0) return [];

  // A worktree has no build output, so copy in the whole folder of an edited output file, which needs its siblings.
  const carry = [
    ...(options.checkout?.carry ?? []),
    ...paths.filter(isBuildOutput).map((path) => `${dirname(path)}/**`),
  ];
  const dependent = await inTestWorktree(
    dir,
    tree,
    { ...options, checkout: { ...options.checkout, carry } },
    (worktree) => findDependent(worktree, paths, dir, tests),
  ).catch((error) => (hasCode(error, 'inconclusive') ? [] : Promise.reject(error)));
  if (dependent.length === 0) return [];
  const names = dependent.map((id) => `"${id}"`);
  const message = `Git ignores ${listed(paths, 5)}, which changed after the baseline. ${listed(names, 3)} would not pass without that.`;
  const fix = 'Make the change in a file that is committed, or have the build make this one.';
  return [
    waivable('ignored-file-edited', message, fix, { file: paths[0] }, paths.map((path) => edits.get(path)).join()),
  ];
}

async function mayBeRead(path: string, dir: string, tree: string): Promise<boolean> {
  const { base, name, dir: folder } = posix.parse(path);
  const named = !isCode(path) ? base : /^(?:index|__init__|mod)$/.test(name) ? posix.basename(folder) : name;
  return READ_UNNAMED.test(path) || (await filesHolding(dir, tree, named)).some(isCode);
}

/** The tests that pass with the files and not without them. A test that fails both ways has some other cause. */
async function findDependent(
  worktree: TestWorktree,
  paths: readonly string[],
  project: string,
  tests: readonly TestCase[],
) {
  const passing = (ran: readonly TestCase[]) =>
    new Set([...byIdentity(ran)].flatMap(([id, { status }]) => (status === 'passed' ? id : [])));
  const run = () => worktree.runWhole().catch((error) => (hasCode(error, 'inconclusive') ? [] : Promise.reject(error)));

  for (const path of paths) await rm(join(worktree.dir, path), { force: true });
  const without = passing(await run());
  const lost = [...passing(tests)].filter((id) => !without.has(id));
  if (lost.length === 0) return [];
  for (const path of paths) {
    await mkdir(dirname(join(worktree.dir, path)), { recursive: true });
    await copyFile(join(project, path), join(worktree.dir, path));
  }
  const regained = passing(await run());
  return lost.filter((id) => regained.has(id));
}
