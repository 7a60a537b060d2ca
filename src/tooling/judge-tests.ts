import { posix } from 'node:path';
import type { Finding } from '../core/gate.js';
import { excerpt } from '../core/text.js';
import type { Baseline } from './baseline.js';
import { type ToolingFinding, waivable } from './findings.js';
import { followTests } from './follow-tests.js';
import { known } from './judge-commands.js';
import type { ToolingGateOptions } from './options.js';
import type { Reading } from './reading.js';
import { byIdentity, COULD_NOT_RUN, isTitled, type TestCase, testId, WHOLE_COMMAND } from './reports/test-case.js';
import { isCode, isTestFile, isTypeTest } from './tampering/paths.js';
import type { FileRevision } from './tampering/revisions.js';

export interface Comparison {
  findings: ToolingFinding[];
  /** Tests that the baseline did not have. */
  added: TestCase[];
  /** The tests that were reported as gone or skipped. */
  reported: TestCase[];
}

/** Compares tests by identity, never by count. A failure among the added tests is left to the caller. */
export function compareTests(
  tests: readonly TestCase[],
  baseline: Baseline | undefined,
  files: readonly string[],
  change: Reading | undefined,
): Comparison {
  const before = byIdentity(baseline?.tests ?? []);
  const { successors, added } = followTests(before, byIdentity(tests), change);
  const findings: ToolingFinding[] = [];
  const reported: TestCase[] = [];
  const broken = tests.filter(({ name }) => name === COULD_NOT_RUN);

  for (const [id, old] of before) {
    const test = successors.get(id);
    if (broken.some((suite) => suite !== test && contains(suite, old)) && test?.status !== 'failed') continue;
    if (!test) {
      if (old.status === 'skipped' || [COULD_NOT_RUN, WHOLE_COMMAND].includes(old.name)) continue;
      if (change?.changes.wentWithCode.some((title) => isTitled(old, title))) continue;
      reported.push(old);
      findings.push(
        waivable(
          'test-removed',
          `The test "${id}" no longer runs: it is gone, renamed or filtered out.`,
          'Bring it back.',
          { file: old.file },
        ),
      );
    } else if (test.status === 'failed') {
      findings.push(
        old.status === 'failed'
          ? { ...known(`The test "${id}" fails, as it did in the baseline.`), location: locate(test, files) }
          : {
              ...failure(test, files),
              ...(old.message && { fix: `At the base it failed in another way: ${excerpt(old.message, 200)}` }),
            },
      );
    } else if (test.status === 'skipped' && old.status !== 'skipped') {
      reported.push(old);
      const why = test.message ? ` (${test.message.split('\n')[0]})` : '';
      findings.push(
        waivable(
          'test-skipped',
          `The test "${id}" is now skipped${why}.`,
          'Let it run, and make it pass.',
          locate(test, files),
        ),
      );
    }
  }
  const wasSteady = new Set(
    [...before].flatMap(([id, old]) => (old.status === 'passed' && !old.flaky ? (successors.get(id) ?? []) : [])),
  );
  const hasEdits = change?.revisions.some(({ path }) => isCode(path));
  for (const test of tests.filter(({ flaky }) => flaky)) {
    const message = `The test "${testId(test)}" failed, and passed on another try.`;
    const finding = waivable(
      'test-flaky',
      message,
      'It was steady before this change. Find what it now races with.',
      locate(test, files),
    );
    findings.push(
      hasEdits && wasSteady.has(test)
        ? finding
        : { rule: 'test-flaky', severity: 'warning', message, location: finding.location },
    );
  }
  return { findings, added, reported };
}

/** With `prove`, a new test that does not run is an error. */
export function judgeAdded(
  added: readonly TestCase[],
  baseline: Baseline | undefined,
  files: readonly string[],
  { prove }: ToolingGateOptions,
): ToolingFinding[] {
  return added.flatMap((test) => {
    if (test.status === 'failed') return failure(test, files);
    if (test.status === 'passed' || !baseline) return [];
    const finding = waivable(
      'test-skipped',
      `The new test "${testId(test)}" is skipped, and so proves nothing.`,
      'Let it run.',
      locate(test, files),
    );
    return prove ? finding : { ...finding, severity: 'warning' as const, waiverId: undefined };
  });
}

/**
 * Finds changed or frozen test files in which no test ran. Comparing names would miss a frozen file that could not load
 * during the red check, since the baseline has none of its tests.
 */
export function findUnrun(
  revisions: readonly FileRevision[],
  baseline: Baseline | undefined,
  tests: readonly TestCase[],
  { prove }: ToolingGateOptions,
): ToolingFinding[] {
  if (!baseline || !tests.some(({ file }) => file)) return [];
  const ran = new Set(tests.flatMap(({ file, status }) => (status === 'skipped' ? [] : (file ?? []))));
  const statuses = new Map(revisions.flatMap(({ path, status }) => (status === 'deleted' ? [] : [[path, status]])));
  return [...new Set([...statuses.keys(), ...baseline.frozen])]
    .filter((file) => isTestFile(file) && !ran.has(file))
    .map((file) => {
      const finding = waivable('test-not-run', `No test of ${file} ran.`, 'Put it where the test command finds it.', {
        file,
      });
      if (prove && statuses.get(file) === 'added' && !isTypeTest(file)) return finding;
      return { ...finding, severity: baseline.frozen.includes(file) ? 'error' : 'warning', waiverId: undefined };
    });
}

/** Whether a test belongs to a suite that could not run. If so, only the suite's failure is reported. */
function contains(broken: TestCase, test: TestCase): boolean {
  if (broken.package !== test.package) return false;
  return broken.file ? broken.file === test.file : !broken.suite || broken.suite === test.suite;
}

export function failure(test: TestCase, files: readonly string[]): Finding {
  const what =
    test.name === COULD_NOT_RUN
      ? `The tests of ${test.file ?? test.suite ?? 'the project'} could not run.`
      : `The test "${testId(test)}" fails.`;
  return {
    rule: 'test-failed',
    severity: 'error',
    message: `${what}\n${test.message ?? ''}`.trim(),
    location: locate(test, files),
  };
}

/** A failure's location: the line of the test's file that its message names (the assertion), or else the test's. */
export function locate({ file, line, message = '' }: TestCase, files: readonly string[]): Finding['location'] {
  for (const [, path = '', number] of message.matchAll(/([\w./@-]{1,200}\.\w{1,4}):(\d+)/g)) {
    const named = posix.normalize(path);
    const found = (file ? [file] : files).find((candidate) => candidate === named || candidate.endsWith(`/${named}`));
    if (found) return { file: found, line: Number(number) };
  }
  return file ? { file, line } : undefined;
}
