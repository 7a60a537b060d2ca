import type { Artifact } from '../core/gate.js';
import { isTitled, type TestCase, testId } from '../tooling/reports/test-case.js';

/** An `example` and a `variant` of it fail without the change. A `guard` is behaviour that the change must leave alone. */
export type HiddenTestKind = 'example' | 'variant' | 'guard';

/** The tests that were written for one change. It is plain JSON, and the author must not see it. */
export interface HiddenSuite {
  files: Artifact[];
  /** What the writer says of each test. It may have left any out. */
  declared: { title: string; criterion?: string | undefined; kind: HiddenTestKind }[];
  /** By test, how it ended on the base. A test whose file does not load there is absent. */
  onBase: Record<string, 'passed' | 'failed'>;
  /** The names of the new functions that the writer was told of. */
  exposed: string[];
  /** The writer's own account, which says why if there are no tests. */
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

/** Without the file, which is renamed if a draft has one of the same name. */
export const keyOf = (test: TestCase) => testId({ ...test, package: undefined, file: undefined });

/** A result on a draft, with its kind as the base shows it, whatever the writer said. */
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
