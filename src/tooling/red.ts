import type { Finding } from '../core/gate.js';
import { COULD_NOT_RUN, type TestCase, testId } from './reports/test-case.js';

/** A file may fail to load because what it imports is still to be written, but not because it is not valid code. */
const MALFORMED =
  /SyntaxError(?!.*(?:does not provide an export|Named export))|IndentationError|Transform failed|Parse (?:error|failure)|PARSE_ERROR|invalid JS syntax|syntax error|expected '.*', found/i;

/** New tests prove something only if they fail before the work that they test is done. */
export function judgeRed(added: readonly TestCase[]): Finding[] {
  const about = (test: TestCase, severity: Finding['severity'], message: string, fix: string): Finding => ({
    rule: 'not-red',
    severity,
    message,
    fix,
    location: test.file ? { file: test.file, line: test.line } : undefined,
  });
  const anyFails = added.some(({ status }) => status === 'failed');
  const findings = added.flatMap((test) => {
    if (test.status === 'skipped')
      return about(test, 'error', `The new test "${testId(test)}" is skipped.`, 'Let it run and fail.');
    if (test.status === 'passed') {
      return about(
        test,
        anyFails ? 'warning' : 'error',
        `The new test "${testId(test)}" already passes.`,
        'Test behaviour that does not exist yet, and do not implement it.',
      );
    }
    const isMalformed = test.name === COULD_NOT_RUN && MALFORMED.test(test.message ?? '');
    return isMalformed
      ? about(test, 'error', `The new tests are not valid code.\n${test.message}`, 'Fix the syntax.')
      : [];
  });
  return added.length > 0
    ? findings
    : [
        {
          rule: 'not-red',
          severity: 'error',
          message: 'No new test was found.',
          fix: 'Write tests that fail until the work is done.',
        },
      ];
}
