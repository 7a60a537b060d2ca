/**
 * An edit to tests that is not plainly harmless.
 *
 * - `removed` and `loosened` check less than before, which the diff alone shows.
 * - `expected` changes an expected value, and `changed` anything else. Only the old tests can tell if behaviour changed.
 * - `added` is a new statement that old tests run through. It is allowed, unless they fail without it.
 */
export interface TestEdit {
  kind: 'removed' | 'loosened' | 'expected' | 'changed' | 'added';
  rule: 'test-removed' | 'test-skipped' | 'test-changed' | 'snapshot-changed';
  file: string;
  line?: number | undefined;
  /** The title of the test. Absent for shared code, such as a helper or a hook. */
  test?: string | undefined;
  /** What happened, in one sentence. */
  headline: string;
  before?: string | undefined;
  after?: string | undefined;
  /** The whole code of a test that is gone. */
  removedTest?: string;
  /** The content that is hashed into the waiver id, so that a waiver covers only this exact edit. */
  content: string;
}

const GRAVITY = ['removed', 'loosened', 'expected', 'changed', 'added'];

export function byGravity<T extends Pick<TestEdit, 'kind'>>(edits: readonly T[]): T[] {
  return edits.toSorted((a, b) => GRAVITY.indexOf(a.kind) - GRAVITY.indexOf(b.kind));
}
