import { hasCode, messageOf } from '../core/errors.js';
import { type Finding, hasErrors } from '../core/gate.js';
import { worktreeAt } from '../git/open-worktrees.js';
import type { Snapshot } from '../git/snapshot.js';
import { listFiles } from '../git/status.js';
import { hasTree } from '../git/trees.js';
import { withWorktree } from '../git/worktree/lend.js';
import { refusalOf } from '../sandbox/refusal.js';
import { describeCommand } from './detect/command.js';
import { findNewFocus } from './edits/focus.js';
import { errorFor, isPlain, judgeByReading } from './edits/judge-edits.js';
import { judgeByOldTests } from './edits/old-tests.js';
import { type ToolingFinding, warning } from './findings.js';
import { judgeCommands } from './judge-commands.js';
import { judgeCoverage } from './judge-coverage.js';
import { compareTests, findUnrun, judgeAdded } from './judge-tests.js';
import { measure, type ToolingEvidence } from './measure.js';
import { judgeMustPass } from './must-pass.js';
import type { ToolingGateOptions } from './options.js';
import { type Before, type Reading, readChange, revisionsOf } from './reading.js';
import { judgeRed } from './red.js';
import { byIdentity, isTitled, type TestCase } from './reports/test-case.js';
import { confirmFixes, confirmKnownFailures } from './second-runs.js';
import { judgeIgnoredEdits, listIgnoredEdits } from './shortcuts/ignored.js';
import { findInstalledEdits } from './shortcuts/installed.js';
import { survey } from './survey.js';
import { findIgnoredConfigChanges, hashIgnoredConfig } from './tampering/configuration.js';
import { findEditsByTools } from './tampering/edits-by-tools.js';
import { findLongFiles } from './tampering/long-files.js';
import { isTestPath } from './tampering/paths.js';
import { findWithheld } from './withheld.js';

export interface Examination extends ToolingEvidence {
  findings: ToolingFinding[];
  /** The tests that the baseline did not have. */
  added: TestCase[];
  /** The test files that differ from the baseline's. */
  changedTestFiles: string[];
}

const nothingRan = (tree: string, ...findings: ToolingFinding[]): Examination => ({
  tree,
  commands: [],
  tests: [],
  ignoredConfig: {},
  findings,
  added: [],
  changedTestFiles: [],
});

async function findUnusable({ dir, base }: Snapshot, baseline: Before | undefined): Promise<Finding | undefined> {
  if (!baseline || baseline.tree === base || (await hasTree(dir, baseline.tree))) return undefined;
  const fix = 'Take the baseline here, or fetch the commit that it was taken on.';
  return warning('baseline-unusable', `The baseline's tree ${baseline.tree} is not in this repository.`, fix);
}

/** Examines the change without running anything: since the baseline, or if there is none, since the snapshot's base. */
export async function examineText(snapshot: Snapshot, options: ToolingGateOptions): Promise<Examination> {
  const { baseline, maxFileLines } = options;
  const { dir, base, tree } = snapshot;
  const unusable = await findUnusable(snapshot, baseline);
  if (unusable) return nothingRan(tree, unusable);
  const { revisions, changes, findings } = await readChange(
    snapshot,
    baseline ?? { tree: base },
    await listFiles(dir),
    options,
  );
  return nothingRan(
    tree,
    ...findings,
    ...judgeByReading(changes.edits),
    ...(await findNewFocus(revisions)),
    ...(maxFileLines ? findLongFiles(revisions, maxFileLines) : []),
  );
}

/** Runs the tools on a checkout and reads the change. With `isRed`, new tests are meant to fail. */
export function examine(
  snapshot: Snapshot,
  options: ToolingGateOptions,
  isRed: boolean,
  signal: AbortSignal,
): Promise<Examination> {
  const run = () => runAndRead(snapshot, options, isRed, signal);
  return options.queue ? options.queue(run) : run();
}

async function runAndRead(
  snapshot: Snapshot,
  options: ToolingGateOptions,
  isRed: boolean,
  signal: AbortSignal,
): Promise<Examination> {
  const { dir, base, tree } = snapshot;
  const { baseline: saved, maxFileLines, retries = 1, mustPass = [] } = options;
  let baseline = saved;
  const coverageOptions = isRed ? undefined : options.coverage;
  const unusable = await findUnusable(snapshot, baseline);
  if (unusable) return nothingRan(tree, unusable);
  const surveyed = await survey(dir, isRed ? { ...options, skip: ['typecheck', 'lint'] } : options, signal).catch(
    (error) => {
      if (hasCode(error, 'invalid-input')) return messageOf(error);
      throw error;
    },
  );
  if (typeof surveyed === 'string')
    return nothingRan(tree, { rule: 'project-unreadable', severity: 'error', message: surveyed });
  const { context, files, tools, problems, uninstalled } = surveyed;

  // The ignored files of a worktree are copies of the user's own.
  const isWorktree = worktreeAt(dir) !== undefined;
  const [ignoredConfig, ignoredEdits, installedEdits] = await Promise.all([
    isWorktree ? {} : hashIgnoredConfig(dir),
    baseline && listIgnoredEdits(snapshot, baseline),
    baseline ? findInstalledEdits(dir, baseline) : [],
  ]);
  const knownFailures = new Set(
    [...byIdentity(baseline?.tests ?? [])].flatMap(([id, { status }]) => (status === 'failed' ? id : [])),
  );
  // The change is read while the tools run.
  const [measuring, reading] = await Promise.allSettled([
    measure(context, problems.length > 0 ? [] : tools, {
      retries: isRed ? 0 : retries,
      coverage: coverageOptions,
      knownFailures,
      apart: (work) => withWorktree(dir, tree, { ...options.checkout, signal }, work),
    }),
    baseline && readChange(snapshot, baseline, files, options),
  ]);
  if (measuring.status === 'rejected') throw measuring.reason;
  if (reading.status === 'rejected') throw reading.reason;
  const { coverageProblem, ...measured } = measuring.value;
  const change = reading.value;
  const revisions = change?.revisions ?? (await revisionsOf(snapshot, base));
  const evidence: ToolingEvidence = { tree, ignoredConfig, ...measured };
  const { commands, tests } = evidence;
  // A sandbox refusal may have caused any other failure, so only the refusals are reported.
  const refusals = commands.flatMap((each) => (each.refused ? refusalOf(describeCommand(each), each.refused) : []));
  if (refusals.length > 0) return { ...nothingRan(tree, ...refusals), ...evidence };

  const doubts: Finding[] = [];
  if (saved && problems.length === 0) {
    const earned = await confirmKnownFailures(snapshot, saved, evidence, { ...options, signal });
    baseline = earned.baseline;
    doubts.push(...earned.findings, ...(await confirmFixes(snapshot, saved, evidence, { ...options, signal })));
  }

  // New tests may break the build by calling what does not exist yet.
  const judged = { ...evidence, commands: commands.filter(({ kind }) => !isRed || kind === 'test') };
  const findings: ToolingFinding[] = [...problems, ...doubts, ...judgeCommands(judged, baseline, uninstalled)];
  // If the run was incomplete, missing tests are not reported as removed: one finding already gives the cause.
  const isWhole = !findings.some(({ rule }) =>
    ['missing-tool', 'timeout', 'no-report', 'report-missing', 'report-incomplete'].includes(rule),
  );
  const { findings: regressions, added, reported } = compareTests(tests, baseline, files, change);
  const changedTestFiles = revisions
    .filter(({ path, status }) => status !== 'deleted' && isTestPath(path))
    .map(({ path }) => path);

  if (!findings.some(({ rule }) => rule === 'missing-tool')) {
    findings.push(...regressions.filter(({ rule }) => isWhole || rule !== 'test-removed'));
    findings.push(...(isRed ? (isWhole ? judgeRed(added) : []) : judgeAdded(added, baseline, files, options)));
  }
  if (isWhole && !isRed) {
    const hasCommand = tools.some(({ kind }) => kind === 'test');
    const message = hasCommand ? 'No test passed, so nothing was proved.' : 'No test command was found.';
    if (!tests.some(({ status }) => status === 'passed'))
      findings.push(warning('no-tests', message, 'Add tests, or give the command that runs them.'));
    findings.push(
      ...findUnrun(revisions, baseline, tests, options),
      ...judgeMustPass(mustPass, tests, baseline, files),
    );
    if (coverageOptions) findings.push(...judgeCoverage(evidence, coverageOptions, baseline, coverageProblem));
  }
  if (commands.length > 0) findings.push(...(await findEditsByTools(snapshot)));
  if (baseline && change) {
    findings.push(
      ...change.findings,
      ...installedEdits,
      ...(isWorktree ? [] : findIgnoredConfigChanges(baseline.ignoredConfig, ignoredConfig)),
    );
    const canRun = isWhole && !options.runner;
    if (canRun && ignoredEdits)
      findings.push(...(await judgeIgnoredEdits(ignoredEdits, snapshot, tests, { ...options, signal })));
    findings.push(
      ...(await judgeEdits(
        { snapshot, baseline, ...change, tests, options: { ...options, signal } },
        isWhole ? reported : [],
        canRun,
      )),
    );
  }
  if (maxFileLines) findings.push(...findLongFiles(revisions, maxFileLines));
  if (!isRed) findings.push(...(await findWithheld(snapshot, evidence, options)));
  if (uninstalled.length > 0)
    findings.push(
      warning(
        'package-missing',
        `Declared but not installed: ${uninstalled.join(', ')}.`,
        "Install the project's packages.",
      ),
    );
  if (options.prove && !isRed && isWhole && !hasErrors(findings.filter(({ waiverId }) => !waiverId))) {
    const { prove } = await import('./prove/prove.js');
    findings.push(
      ...(await prove({ snapshot, baseline, revisions, evidence, added, options: { ...options, signal } })),
    );
  }
  return { ...evidence, findings, added, changedTestFiles };
}

/** `reported` are the tests already reported as removed or skipped, which must not be reported twice. */
async function judgeEdits(
  trial: Parameters<typeof judgeByOldTests>[1] & Reading,
  reported: readonly TestCase[],
  canRun: boolean,
) {
  const isReported = (title: string | undefined) =>
    title !== undefined && reported.some((test) => isTitled(test, title));
  const edits = trial.changes.edits.filter((edit) => !(isPlain(edit) && isReported(edit.test)));
  const open = edits.filter((edit) => !isPlain(edit));
  // If the old tests cannot be run, every edit but an addition is an error.
  const settled = canRun
    ? await judgeByOldTests(open, trial)
    : open.flatMap((edit) => (edit.kind === 'added' ? [] : errorFor(edit)));
  return [...edits.filter(isPlain).map((edit) => errorFor(edit)), ...settled];
}
