import { hasCode, messageOf } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import { clip, listed } from '../core/text.js';
import { worktreeAt } from '../git/open-worktrees.js';
import { isToolState } from '../git/paths.js';
import { projectDir } from '../git/repository.js';
import type { Snapshot } from '../git/snapshot.js';
import { withWorktree } from '../git/worktree/lend.js';
import type { WorktreeOptions } from '../git/worktree/populate.js';
import { Sandbox } from '../sandbox/sandbox.js';
import { withTempDir } from '../system/temp-dir.js';
import type { Baseline } from './baseline.js';
import type { ToolCommand } from './detect/command.js';
import { warning } from './findings.js';
import { correctBaseline, failsAlike, sharedFailures } from './known-failures.js';
import { measure, type ToolingEvidence } from './measure.js';
import { byIdentity, testId } from './reports/test-case.js';
import type { ToolContext } from './run-tool.js';
import { survey } from './survey.js';
import type { TestWorktreeOptions } from './test-worktree.js';

const UNREACHED =
  /E(?:CONNREFUSED|NETUNREACH|AI_AGAIN|NOTFOUND)|connection refused|network is unreachable|fetch failed|name resolution/i;

type Results = Pick<ToolingEvidence, 'commands' | 'tests'>;

async function runKinds(
  dir: string,
  kinds: readonly ToolCommand['kind'][],
  options: TestWorktreeOptions,
  confine?: ToolContext['confine'],
) {
  const { context, tools } = await survey(dir, options, options.signal);
  const wanted = tools.filter(({ kind }) => kinds.includes(kind));
  const plain = { retries: 0, coverage: undefined, knownFailures: new Set<string>() };
  return measure({ ...context, confine }, wanted, { ...plain, apart: (work) => work(context.root) });
}

/** Runs some kinds of command on a tree in a worktree, after the build that they may need. */
function runOnTree(
  dir: string,
  tree: string,
  kinds: readonly ToolCommand['kind'][],
  options: TestWorktreeOptions,
  more: WorktreeOptions = {},
) {
  const lent = { ...options.checkout, ...more, signal: options.signal };
  return withWorktree(dir, tree, lent, (where) => runKinds(where, ['build', ...kinds], options));
}

/** Reruns the baseline's failures on the base, since a saved or cached result is not enough to excuse a failure. */
export async function confirmKnownFailures(
  { dir }: Snapshot,
  baseline: Baseline,
  now: Results,
  options: TestWorktreeOptions,
): Promise<{ baseline: Baseline; findings: Finding[] }> {
  const shared = sharedFailures(baseline, now);
  const kinds = [...shared.commands.map(({ old }) => old.kind), ...(shared.tests.length > 0 ? ['test' as const] : [])];
  if (kinds.length === 0) return { baseline, findings: [] };
  if (options.runner || (options.isBaselineFresh && failsAlike(shared)))
    return correctBaseline(baseline, now, baseline);
  try {
    return correctBaseline(baseline, now, await runOnTree(dir, baseline.tree, kinds, { ...options, baseline }));
  } catch (error) {
    if (!hasCode(error, 'inconclusive')) throw error;
    const message = `What failed in the baseline could not be run on the base again. ${clip(messageOf(error), 600)}`;
    return {
      baseline,
      findings: [warning('failure-unconfirmed', message, 'Set `carry` or `setup` for the worktree.')],
    };
  }
}

function differences(inWorktree: Results, elsewhere: Results, where: string): Finding[] {
  const theirs = byIdentity(elsewhere.tests);
  const ids = [...byIdentity(inWorktree.tests)].flatMap(([id, { status, file }]) => {
    const loads =
      !theirs.has(id) && file && elsewhere.tests.some((each) => each.file === file && each.status === 'passed');
    return status === 'failed' && (loads || theirs.get(id)?.status === 'passed') ? `"${id}"` : [];
  });
  const failure = inWorktree.tests.find(({ status }) => status === 'failed')?.message ?? '';
  const message = `${listed(ids, 3)} passes ${where}, and fails in our worktree, so the worktree cannot vouch for it.\n${clip(failure, 600)}`;
  const fix = 'Commit what it needs, or name that under `checkout.carry`, `checkout.setup` or `sandbox`.';
  return ids.length > 0 ? [warning('worktree-differs', message.trim(), fix)] : [];
}

/**
 * For a check in the user's checkout: confirms that tests which seem fixed also pass in a worktree. They may have
 * failed in the baseline only because it was taken in one.
 */
export async function confirmFixes(snapshot: Snapshot, baseline: Baseline, now: Results, options: TestWorktreeOptions) {
  const isFromWorktree = baseline.takenAt === undefined && !worktreeAt(snapshot.dir) && !options.runner;
  if (!isFromWorktree || differences(baseline, now, '').length === 0) return [];
  const there = await runOnTree(snapshot.dir, snapshot.tree, ['test'], options).catch((error) =>
    hasCode(error, 'inconclusive') ? baseline : Promise.reject(error),
  );
  return differences(there, now, 'in your checkout');
}

/**
 * Finds tests that fail in a worktree but pass for the user. They are retried with all of the user's files, and then in
 * the checkout itself, read-only. The second retry is skipped if it would expose a secret file.
 */
export async function findWorktreeOnly(
  { dir, tree }: Snapshot,
  results: Results,
  options: TestWorktreeOptions,
): Promise<Finding[]> {
  const worktree = worktreeAt(dir);
  if (!worktree || !results.tests.some(({ status }) => status === 'failed')) return [];
  const { checkout: root, prefix, setting, sandbox, withheldFiles } = worktree;
  const cutOff =
    setting && setting.network === false && results.tests.find(({ message = '' }) => UNREACHED.test(message));
  if (cutOff) {
    const message = `"${testId(cutOff)}" fails for want of a connection, and the sandbox has \`network: false\`.`;
    return [warning('worktree-differs', message, 'Remove that setting, or skip the test.')];
  }
  const project = projectDir({ ...worktree, root, prefix });
  const copies: WorktreeOptions['copies'] = ({ path }) => !isToolState(path);
  const withAll = await runOnTree(project, tree, ['test'], options, { copies, sandbox: setting }).catch((error) =>
    hasCode(error, 'inconclusive') ? results : Promise.reject(error),
  );
  const found = differences(results, withAll, 'with your untracked and ignored files');
  if (found.length > 0 || withheldFiles.length > 0) return found;
  const inCheckout = await withTempDir((folder) => {
    const own = sandbox && new Sandbox({ root, folder }, setting || {});
    return runKinds(
      project,
      ['test'],
      options,
      own && ((request, access) => own.run(request, { ...access, isReadOnly: true })),
    );
  });
  return differences(results, inCheckout, 'in your checkout');
}
