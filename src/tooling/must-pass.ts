import type { Finding } from '../core/gate.js';
import { suggestion } from '../core/text.js';
import type { Baseline } from './baseline.js';
import { locate } from './judge-tests.js';
import { byIdentity, type TestCase, testId } from './reports/test-case.js';

/** Requires the tests that the work was meant to fix to run and pass, even if they failed in the baseline. */
export function judgeMustPass(
  patterns: readonly string[],
  tests: readonly TestCase[],
  baseline: Baseline | undefined,
  files: readonly string[],
): Finding[] {
  const now = byIdentity(tests);
  return patterns.flatMap((pattern): Finding[] => {
    const fits = matcherFor(pattern);
    const wanted = new Map([...byIdentity(baseline?.tests ?? []), ...now].filter(([, test]) => fits(test)));
    const error = (message: string, test?: TestCase): Finding => ({
      rule: 'must-pass',
      severity: 'error',
      message,
      fix: 'Make it run and pass.',
      location: test && locate(test, files),
    });
    if (wanted.size === 0)
      return [
        error(
          `No test matches "${pattern}", which must pass.${suggestion(
            pattern,
            tests.slice(0, 2000).map(({ name }) => name),
          )}`,
        ),
      ];
    return [...wanted].flatMap(([id, old]) => {
      const test = now.get(id);
      if (test?.status === 'passed' && !test.flaky) return [];
      const how = !test
        ? 'no longer runs'
        : test.flaky
          ? 'passes only on a second try'
          : test.status === 'failed'
            ? 'fails'
            : 'is skipped';
      return error(`The test "${id}" must pass, and ${how}.\n${test?.message ?? ''}`.trim(), test ?? old);
    });
  });
}

/** Matches a pattern against a test's file, suites and title. `*` matches anything, and pytest's `::` works too. */
function matcherFor(pattern: string): (test: TestCase) => boolean {
  const parts = pattern.split(/\*+|::| > /).filter(Boolean);
  return (test) => {
    const id = testId(test);
    let from = 0;
    return parts.every((part) => {
      const found = id.indexOf(part, from);
      from = found + part.length;
      return found >= 0;
    });
  };
}
