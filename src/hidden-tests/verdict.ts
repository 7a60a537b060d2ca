import type { Artifact, Finding, Verdict } from '../core/gate.js';
import { excerpt, listed, plural } from '../core/text.js';
import { warning } from '../tooling/findings.js';
import { isTitled } from '../tooling/reports/test-case.js';
import { isTestFile } from '../tooling/tampering/paths.js';
import type { HiddenSuite, HiddenTest } from './suite.js';
import { titlesIn, withoutTests } from './test-files.js';

/** A {@link HiddenTestGate}'s verdict. Show an author its `findings`, and nothing else. */
export interface HiddenTestVerdict extends Verdict {
  kind: 'hidden-tests';
  tests: HiddenTest[];
  /** For each criterion, the tests that pass and that did not on the base. */
  proofs: { criterion: string; tests: string[] }[];
  /** The files of the tests that passed, to be committed with the work. */
  files: Artifact[];
  /** Kept for the next draft. */
  suite: HiddenSuite;
}

export async function verdictFor(
  suite: HiddenSuite,
  tests: HiddenTest[],
  criteria: readonly string[],
): Promise<HiddenTestVerdict> {
  const having = (wanted: HiddenTest['status']) => tests.filter(({ status }) => status === wanted);
  const [passed, failed, dropped, open] = [having('passed'), having('failed'), having('dropped'), having('open')];
  const showing = passed.filter(({ kind }) => kind !== 'guard');
  const proofs = criteria.map((criterion) => ({
    criterion,
    tests: showing.flatMap((test) => (test.criterion === criterion ? test.id : [])),
  }));
  const summary =
    suite.files.length === 0
      ? 'No hidden test was written'
      : `${passed.length} of ${plural(tests.length, 'hidden test')} passed${dropped.length > 0 ? `, with ${dropped.length} dropped` : ''}`;
  const evidence = { kind: 'hidden-tests' as const, summary, tests, proofs, suite };
  if (failed.length > 0) {
    const findings = [...new Map(failed.map(forAuthor).map((each) => [each.message, each])).values()];
    return { ...evidence, status: 'failed', findings, files: [] };
  }

  const doubts = [
    ...open.map(({ ruling }) =>
      warning('question-open', `The task leaves this open: ${ruling}`, 'Say which is meant.'),
    ),
    ...(showing.length + open.length === 0 ? [nothingShown(suite, tests)] : []),
  ];
  const record = dropped.map(
    ({ title, ruling }): Finding => ({
      rule: 'hidden-test-dropped',
      severity: 'warning',
      message: `The hidden test "${title}" failed, and was dropped: ${ruling}`,
    }),
  );
  return {
    ...evidence,
    status: doubts.length > 0 ? 'inconclusive' : 'passed',
    findings: [...doubts, ...record],
    files: showing.length > 0 ? await passingFiles(suite, [...dropped, ...open]) : [],
  };
}

function forAuthor({ ruling, criterion, kind }: HiddenTest): Finding {
  const unruled =
    kind === 'guard'
      ? 'The change breaks nearby behaviour that worked before.'
      : `The change does not do all that ${criterion ? `this asks: ${excerpt(criterion, 300)}` : 'its criteria ask.'}`;
  return {
    rule: 'behaviour-wrong',
    severity: 'error',
    message: ruling ?? unruled,
    fix: 'Read the task again, fix the behaviour for all such inputs, and add a test of your own.',
  };
}

function nothingShown({ files, summary }: HiddenSuite, tests: readonly HiddenTest[]): Finding {
  const names = listed(files.map(({ name }) => name));
  const message =
    files.length === 0
      ? `No hidden test was written. Their writer said: ${excerpt(summary, 200)}`
      : tests.length === 0
        ? `No hidden test ran: the test command does not find ${names}.`
        : 'No hidden test is left that fails without the change, so none shows that it does what was asked.';
  return warning('no-hidden-tests', message, 'Check by hand that the change does what was asked.');
}

const hasTitle = (test: HiddenTest, title: string) => isTitled({ name: test.title, status: 'failed' }, title);

/** The suite's files without the tests in `out`. A file is dropped whole if such a test cannot be cut out of it. */
async function passingFiles({ files }: HiddenSuite, out: readonly HiddenTest[]): Promise<Artifact[]> {
  const isOut = (title: string) => out.some((test) => hasTitle(test, title));
  const titles = (await Promise.all(files.map(titlesIn))).flat();
  const uncut = out.filter((test) => !titles.some((title) => hasTitle(test, title)));
  const kept = await Promise.all(
    files.filter(({ name }) => !uncut.some(({ id }) => id.includes(name))).map((file) => withoutTests(file, isOut)),
  );
  const left = kept.flatMap((file) => file ?? []);
  return left.length === files.length || left.some(({ name }) => isTestFile(name)) ? left : [];
}
