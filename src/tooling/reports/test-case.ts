/** One test, as a report has it. */
export interface TestCase {
  /** Its own title, without the suites around it. */
  name: string;
  /** The suites or the class around it. */
  suite?: string;
  file?: string;
  line?: number;
  /** The workspace package, in a workspace. */
  package?: string;
  /** A test that is marked todo, or as expected to fail, is `skipped`. */
  status: 'passed' | 'failed' | 'skipped';
  /** The failure, or why it was skipped. */
  message?: string;
  /** A hash of the whole failure's gist. Present when `message` was cut to its start and its end. */
  digest?: string;
  /** It failed, and then passed on a retry. */
  flaky?: boolean;
}

/** The test name used for a whole file or suite that failed before its tests ran, as with a syntax error. */
export const COULD_NOT_RUN = '(could not run)';

/** The test name used for all the tests of a command that reports only its exit code. */
export const WHOLE_COMMAND = '(the whole command)';

export function testId({ package: owner, file, suite, name }: TestCase): string {
  return [owner, file, suite, name].filter(Boolean).join(' › ');
}

/** Tests that share an id are told apart by their order. */
export function byIdentity(tests: readonly TestCase[]): Map<string, TestCase> {
  const counts = new Map<string, number>();
  return new Map(
    tests.map((test) => {
      const id = testId(test);
      const count = (counts.get(id) ?? 0) + 1;
      counts.set(id, count);
      return [count > 1 ? `${id} (${count})` : id, test];
    }),
  );
}

/** How much of a failure's message is kept from a report. */
export const MESSAGE_LENGTH = 8000;

/** Whether a result belongs to the test with this title in the source, or to one of its rows or subtests. */
export function isTitled({ name, suite = '' }: TestCase, title: string): boolean {
  const own = name.replace(/(?<=^\w+)(?:\[.*\]|\(.*)$/s, '');
  return own === title || own.split('/').includes(title.replaceAll(' ', '_')) || suite.split(' › ').includes(title);
}

export function countTests(tests: readonly TestCase[]): Record<TestCase['status'], number> {
  const count = (status: TestCase['status']) => tests.filter((test) => test.status === status).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}
