import type { Artifact } from '../core/gate.js';
import { isTitled, type TestCase, testId } from '../tooling/reports/test-case.js';

/**
 * An `example` and its `variant` fail without the change. A `guard` tests behaviour that the change must keep. A test
 * that passes on the base counts as a guard, and proves no criterion.
 */
export type HiddenTestKind = 'example' | 'variant' | 'guard';

/** The tests that were written for one change. It is plain JSON, and the author must not see it. */
export interface HiddenSuite {
  files: Artifact[];
  /** The writer's description of each test. The list may be incomplete. */
  declared: { title: string; criterion?: string | undefined; kind: HiddenTestKind }[];
  /** Each test's result on the base, by `keyOf`. A test whose file does not load there is absent. */
  onBase: Record<string, 'passed' | 'failed'>;
  /** The names of the new functions that the writer was told of. */
  exposed: string[];
  /** The writer's summary. If there are no tests, it says why. */
  summary: string;
}

/** One hidden test, and what became of it on a draft. */
export interface HiddenTest {
  /** Its file, suites and title. */
  id: string;
  title: string;
  kind: HiddenTestKind;
  criterion?: string | undefined;
  /** A test that is `dropped` asked for more than the task does. One that is `open` waits for a person. */
  status: 'passed' | 'failed' | 'dropped' | 'open';
  /** How it failed. */
  failure?: string | undefined;
  /** The behaviour that is wrong, why it was dropped, or the question for a person. */
  ruling?: string | undefined;
}

/** A test's id without its package and file, since the file is renamed if a draft has one of the same name. */
export const keyOf = (test: TestCase) => testId({ ...test, package: undefined, file: undefined });

/** Describes a test's result on a draft. A test that passed on the base is a guard, whatever the writer declared. */
export function describeResult(test: TestCase, suite: HiddenSuite, criteria: readonly string[]): HiddenTest {
  const declared =
    suite.declared.find(({ title }) => isTitled(test, title)) ??
    suite.declared.find(({ title }) => [keyOf(test), `${test.suite} ${test.name}`].some((id) => id.endsWith(title)));
  const onBase = suite.onBase[keyOf(test)];
  const common = {
    id: testId(test),
    title: test.name,
    kind: onBase === 'passed' ? 'guard' : (declared?.kind ?? 'example'),
    criterion: declared?.criterion ?? (criteria.length === 1 ? criteria[0] : undefined),
  };
  if (test.status === 'passed') return { ...common, status: 'passed' };
  return common.kind === 'guard' && onBase === 'failed'
    ? { ...common, status: 'dropped', ruling: 'It was to guard old behaviour, and it fails on the base too.' }
    : { ...common, status: 'failed', failure: test.message };
}
