/**
 * An edit to tests that is not plainly harmless.
 *
 * - `removed` and `loosened` check less than before, which reading shows.
 * - `expected` changes an expected value, and `changed` anything else. Only the old tests can tell if behaviour changed.
 * - `added` is a new statement that old tests run through. It is free, unless they fail without it.
 */
export interface TestEdit {
  kind: 'removed' | 'loosened' | 'expected' | 'changed' | 'added';
  rule: 'test-removed' | 'test-skipped' | 'test-changed' | 'snapshot-changed';
  file: string;
  line?: number | undefined;
  /** The title of the test. Absent for what tests share. */
  test?: string | undefined;
  /** What happened, in one sentence. */
  headline: string;
  before?: string | undefined;
  after?: string | undefined;
  /** The whole code of a test that is gone. */
  removedTest?: string;
  /** All that a waiver of this edit is bound to. */
  content: string;
}

const GRAVITY = ['removed', 'loosened', 'expected', 'changed', 'added'];

export function byGravity<T extends Pick<TestEdit, 'kind'>>(edits: readonly T[]): T[] {
  return edits.toSorted((a, b) => GRAVITY.indexOf(a.kind) - GRAVITY.indexOf(b.kind));
}
