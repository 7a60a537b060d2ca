import { excerpt } from '../core/text.js';
import { includesExpected } from './output-match.js';
import type { Assertion, Expectation, Scenario } from './scenario.js';
import type { CommandEvidence } from './session.js';

/** How one scenario ended. */
export interface ScenarioResult extends Pick<Scenario, 'id' | 'title' | 'line' | 'kind'> {
  /**
   * `unchecked` ran without a fault, and only a person can say whether it did what was expected. `blocked` could not
   * run until a person does something, and `skipped` was not meant to run in this mode.
   */
  status: 'passed' | 'failed' | 'unchecked' | 'blocked' | 'skipped';
  /** Why it did not pass. */
  reason?: string;
  commands: CommandEvidence[];
  expectations: { line: number; text: string; result: 'met' | 'unmet' | 'unchecked' }[];
  /** The person who passed or failed it. */
  decidedBy?: string;
}

export function notRun(scenario: Scenario, status: 'blocked' | 'skipped' | 'failed', reason: string): ScenarioResult {
  const { id, title, line, kind } = scenario;
  const expectations = scenario.expectations.map(({ line, text }) => ({ line, text, result: 'unchecked' as const }));
  return { id, title, line, kind, status, reason, commands: [], expectations };
}

/** Whether the document expects the step at `index` to end in an error, or says itself how it must end. */
export function mayFail({ expectations }: Scenario, index: number): boolean {
  return expectations.some(
    ({ steps, allowsError, assertions }) =>
      steps[1] === index &&
      (allowsError ||
        assertions.some(
          (each) => each.type === 'fails' || ('equals' in each && each.equals >= (each.type === 'exit-code' ? 1 : 400)),
        )),
  );
}

/** Compares what the commands did with what the document expects. `evidence` has a place for each step. */
export function judge(scenario: Scenario, evidence: readonly (CommandEvidence | undefined)[]): ScenarioResult {
  const problems = evidence.flatMap((ran, index) => {
    if (!ran) return [];
    const name = `\`${excerpt(ran.command)}\``;
    const statesStatus = scenario.expectations.some(
      ({ steps, assertions }) => steps[1] === index && assertions.some(({ type }) => type === 'http-status'),
    );
    if (ran.timedOut) return `${name} did not end in time.`;
    // An error that was expected of a program is not one of the shell's, or a connection that nobody took.
    const neverRan = ran.exitCode === 126 || ran.exitCode === 127 || isRefused(ran);
    if (mayFail(scenario, index) && !neverRan) return [];
    if (ran.exitCode) return `${name} exited with ${ran.exitCode}.`;
    return (ran.httpStatus ?? 0) >= 400 && !statesStatus ? `${name} was answered with ${ran.httpStatus}.` : [];
  });
  const expectations = scenario.expectations.map((expectation) => {
    const outcomes = expectation.assertions.map((assertion) => test(assertion, expectation, evidence));
    const unmet = outcomes.filter((outcome) => typeof outcome === 'string');
    problems.push(...unmet);
    const isMet = outcomes.length > 0 && outcomes.every((outcome) => outcome === true);
    const result = unmet.length > 0 ? 'unmet' : isMet ? 'met' : 'unchecked';
    return { line: expectation.line, text: expectation.text, result } as const;
  });

  const commands = evidence.filter((ran) => ran !== undefined);
  const judged = { ...notRun(scenario, 'failed', [...new Set(problems)].join(' ')), commands, expectations };
  if (problems.length > 0) return judged;
  const isComplete =
    commands.length === scenario.steps.length && commands.every(({ exitCode }) => exitCode !== undefined);
  const isProved = expectations.length === 0 || expectations.some(({ result }) => result === 'met');
  if (isComplete && isProved) return { ...judged, status: 'passed', reason: undefined };
  const reason = isComplete
    ? 'Its commands ran, and none of its expectations can be checked by a program.'
    : 'Not every step was seen to end.';
  return { ...judged, status: 'unchecked', reason };
}

export function isRefused({ exitCode, output, httpStatus }: CommandEvidence): boolean {
  return exitCode !== undefined && httpStatus === undefined && /curl: \(7\)/.test(output);
}

/** True when it holds, what was found when it does not, and `undefined` when there is no evidence either way. */
function test(
  assertion: Assertion,
  { steps: [first, last] }: Expectation,
  evidence: readonly (CommandEvidence | undefined)[],
): true | string | undefined {
  const ran = evidence[last];
  if (ran?.exitCode === undefined) return undefined;
  const range = evidence.slice(first, last + 1);
  const httpStatus = range.findLast((each) => each?.httpStatus)?.httpStatus;
  switch (assertion.type) {
    case 'exit-code':
      return ran.exitCode === assertion.equals || `Expected exit code ${assertion.equals}, and got ${ran.exitCode}.`;
    case 'http-status':
      if (httpStatus === undefined) return undefined;
      return httpStatus === assertion.equals || `Expected status ${assertion.equals}, and got ${httpStatus}.`;
    case 'fails':
      return ran.exitCode !== 0 || (httpStatus ?? 0) >= 400 || 'Expected an error, and the command succeeded.';
    case 'output': {
      const { includes, negated = false } = assertion;
      const isThere = includesExpected(range.map((each) => each?.output).join('\n'), includes);
      return (
        isThere !== negated || `Expected the output ${negated ? 'not ' : ''}to include \`${excerpt(includes, 200)}\`.`
      );
    }
  }
}
