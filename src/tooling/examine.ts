import { readWork, type Snapshot, userFileTest } from '../checkout/snapshot.js';
import { hasTree, listChanges } from '../checkout/trees.js';
import { hasCode, messageOf } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import type { Baseline } from './baseline.js';
import { type ToolingFinding, waivable } from './findings.js';
import { judgeCommands } from './judge-commands.js';
import { compareTests, failure, locate } from './judge-tests.js';
import { type CoverageOptions, measure, type ToolingEvidence } from './measure.js';
import type { ToolingGateOptions } from './options.js';
import { judgeRed } from './red.js';
import { byIdentity, type TestCase, testId } from './reports/test-case.js';
import { survey } from './survey.js';
import { findIgnoredConfigChanges, hashIgnoredConfig, mayBeConfig } from './tampering/configuration.js';
import { findLongFiles, inspectChange, readRevisions } from './tampering/inspect.js';
import { isGenerated, isTestFile, isTestPath } from './tampering/paths.js';

export interface Examination extends ToolingEvidence {
  findings: ToolingFinding[];
  /** The tests that the baseline did not have. */
  added: TestCase[];
  /** The test files that differ from the baseline's. */
  changedTestFiles: string[];
}

/** Runs the tools on a checkout and reads the change. With `isRed`, new tests are meant to fail. */
export async function examine(
  snapshot: Snapshot,
  options: ToolingGateOptions,
  isRed: boolean,
  signal: AbortSignal,
): Promise<Examination> {
  const { dir, base, tree } = snapshot;
  const { baseline, frozen = [], maxFileLines, retries = 1 } = options;
  const coverageOptions = isRed ? undefined : options.coverage;
  const unexamined = (...findings: Finding[]): Examination => ({
    tree,
    commands: [],
    tests: [],
    ignoredConfig: {},
    findings,
    added: [],
    changedTestFiles: [],
  });
  if (baseline && !(await hasTree(dir, baseline.tree))) {
    return unexamined(
      warning(
        'baseline-unusable',
        `The baseline's tree ${baseline.tree} is not in this repository.`,
        'Take the baseline here, or fetch the commit that it was taken on.',
      ),
    );
  }
  const surveyed = await survey(dir, isRed ? { ...options, skip: ['typecheck', 'lint'] } : options, signal).catch(
    (error) => {
      if (hasCode(error, 'invalid-input')) return messageOf(error);
      throw error;
    },
  );
  if (typeof surveyed === 'string')
    return unexamined({ rule: 'project-unreadable', severity: 'error', message: surveyed });
  const { bench, files, tools, problems, uninstalled } = surveyed;

  const [ignoredConfig, differences, isUsers] = await Promise.all([
    hashIgnoredConfig(dir),
    readRevisions(dir, baseline?.tree ?? base, tree),
    userFileTest(snapshot),
  ]);
  // A baseline of the directory holds the user's untracked files, and this tree does not.
  const revisions = differences.filter(({ path }) => !isUsers(path));
  const knownFailures = new Set(
    [...byIdentity(baseline?.tests ?? [])].flatMap(([id, { status }]) => (status === 'failed' ? id : [])),
  );
  const { coverageProblem, ...measured } = await measure(bench, problems.length > 0 ? [] : tools, {
    retries: isRed ? 0 : retries,
    coverage: coverageOptions,
    knownFailures,
  });
  const evidence: ToolingEvidence = { tree, ignoredConfig, ...measured };
  const { commands, tests } = evidence;

  // New tests may break the build by calling what does not exist yet.
  const fromCommands = judgeCommands(
    { ...evidence, commands: commands.filter(({ kind }) => !isRed || kind === 'test') },
    baseline,
    uninstalled,
  );
  const findings: ToolingFinding[] = [...problems, ...fromCommands];
  // Tests that could not be run were not removed, and one finding says it better than hundreds.
  const isWhole = !findings.some(({ rule }) =>
    ['missing-tool', 'timeout', 'no-report', 'report-missing', 'report-incomplete'].includes(rule),
  );
  const { findings: regressions, added, gone } = compareTests(tests, baseline, files);
  const changedTestFiles = revisions
    .filter(({ path, status }) => status !== 'deleted' && isTestPath(path))
    .map(({ path }) => path);

  if (!findings.some(({ rule }) => rule === 'missing-tool')) {
    findings.push(...regressions.filter(({ rule }) => isWhole || rule !== 'test-removed'));
    findings.push(...(isRed ? (isWhole ? judgeRed(added) : []) : judgeAdded(added, baseline, files)));
  }
  if (isWhole && !isRed) {
    if (!tests.some(({ status }) => status === 'passed'))
      findings.push(
        warning(
          'no-tests',
          tools.some(({ kind }) => kind === 'test')
            ? 'No test passed, so nothing was proved.'
            : 'No test command was found.',
          'Add tests, or give the command that runs them.',
        ),
      );
    findings.push(...findUnrun(changedTestFiles, baseline, tests));
    if (coverageOptions) findings.push(...judgeCoverage(evidence, coverageOptions, baseline, coverageProblem));
  }
  if (baseline) {
    findings.push(
      ...(await inspectChange({ dir, baseline, revisions, files, frozen, alreadyGone: isWhole ? gone : new Set() })),
    );
    findings.push(...findIgnoredConfigChanges(baseline.ignoredConfig, ignoredConfig));
  }
  if (maxFileLines) findings.push(...findLongFiles(revisions, maxFileLines));
  if (uninstalled.length > 0)
    findings.push(
      warning(
        'package-missing',
        `Declared but not installed: ${uninstalled.join(', ')}.`,
        "Install the project's packages.",
      ),
    );
  if (commands.length > 0) findings.push(...(await findEditsByTools(snapshot)));
  return { ...evidence, findings, added, changedTestFiles };
}

function warning(rule: string, message: string, fix: string): Finding {
  return { rule, severity: 'warning', message, fix };
}

function judgeAdded(
  added: readonly TestCase[],
  baseline: Baseline | undefined,
  files: readonly string[],
): ToolingFinding[] {
  return added.flatMap((test) => {
    if (test.status === 'failed') return failure(test, files);
    if (test.status === 'passed' || !baseline) return [];
    return {
      ...warning('test-skipped', `The new test "${testId(test)}" is skipped, and so proves nothing.`, 'Let it run.'),
      location: locate(test, files),
    };
  });
}

/** A frozen file whose tests could not even load when they were red has no names in the baseline to be missed by. */
function findUnrun(
  changed: readonly string[],
  baseline: Baseline | undefined,
  tests: readonly TestCase[],
): ToolingFinding[] {
  if (!baseline || !tests.some(({ file }) => file)) return [];
  const ran = new Set(tests.flatMap(({ file, status }) => (status === 'skipped' ? [] : (file ?? []))));
  return [...new Set([...changed, ...baseline.frozen])]
    .filter((file) => isTestFile(file) && !ran.has(file))
    .map((file) => ({
      rule: 'test-not-run',
      severity: baseline.frozen.includes(file) ? 'error' : 'warning',
      message: `No test of ${file} ran.`,
      location: { file },
    }));
}

function judgeCoverage(
  { coverage }: ToolingEvidence,
  { minimum = 0, tolerance = 0 }: CoverageOptions,
  baseline: Baseline | undefined,
  problem = '',
): ToolingFinding[] {
  if (!coverage)
    return [
      warning(
        'no-coverage',
        `Coverage could not be measured. ${problem}`,
        'Have the tests, or `coverage.command`, write the report.',
      ),
    ];
  const shown = (percent: number) => `${Math.floor(percent * 100) / 100}%`;
  const before = baseline?.coverage?.percent ?? 0;
  const fix = 'Test the code that was added.';
  if (coverage.percent < minimum)
    return [
      waivable(
        'coverage-low',
        `Line coverage is ${shown(coverage.percent)}, and the minimum is ${minimum}%.`,
        fix,
        undefined,
      ),
    ];
  if (coverage.percent >= before - tolerance) return [];
  return [
    waivable(
      'coverage-fell',
      `Line coverage fell from ${shown(before)} to ${shown(coverage.percent)}.`,
      fix,
      undefined,
    ),
  ];
}

/** If a command rewrote the files, its result is about another tree than the one that the verdict names. */
async function findEditsByTools(snapshot: Snapshot): Promise<Finding[]> {
  const { dir, tree } = snapshot;
  const { tree: after } = await readWork(snapshot);
  const edited =
    after === tree
      ? []
      : (await listChanges(dir, tree, after)).filter(({ path, status }) => status !== 'added' && !isGenerated(path));
  return edited.map(({ path, status }) => ({
    rule: 'edited-during-run',
    severity: isTestFile(path) || mayBeConfig(path) ? 'error' : 'warning',
    message: `${path} was ${status} while the commands ran.`,
    fix: 'Checks should only read. Have generated files ignored by git.',
    location: { file: path },
  }));
}
