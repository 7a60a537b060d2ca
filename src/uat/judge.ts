import { excerpt } from '../core/text.js';
import { includesExpected } from './output-match.js';
import type { Assertion, Expectation, Scenario } from './scenario.js';
import type { CommandEvidence, SessionCommand } from './session.js';

/** How one scenario ended. */
export interface ScenarioResult extends Pick<Scenario, 'id' | 'title' | 'line' | 'kind'> {
  /**
   * `unchecked`: it ran, but only a person can say whether it did what was expected. `blocked`: it could not run until
   * a person does something. `skipped`: it was not meant to run in this mode.
   */
  status: 'passed' | 'failed' | 'unchecked' | 'blocked' | 'skipped';
  /** Why it did not pass. */
  reason?: string;
  commands: CommandEvidence[];
  expectations: { line: number; text: string; result: 'met' | 'unmet' | 'unchecked' }[];
  /** The person who passed or failed it. */
  decidedBy?: string;
}

const ECHOES_CODE = /(?:^|;\s*)echo [^;|&]*\$\?[^;|&]*$/;
const CRASH =
  /^(?:TypeError|ReferenceError|SyntaxError)\b.*\n\s+at |MODULE_NOT_FOUND|^Traceback \(most recent|can't open file/m;

export function notRun(scenario: Scenario, status: 'blocked' | 'skipped' | 'failed', reason: string): ScenarioResult {
  const { id, title, line, kind } = scenario;
  const expectations = scenario.expectations.map(({ line, text }) => ({ line, text, result: 'unchecked' as const }));
  return { id, title, line, kind, status, reason, commands: [], expectations };
}

/** Whether the document expects the step at `index` to fail, or checks its exit code itself. */
function mayFail({ expectations, steps }: Scenario, index: number): boolean {
  const isError = (each: Assertion) =>
    each.type === 'fails' || ('equals' in each && each.equals >= (each.type === 'exit-code' ? 1 : 400));
  return (
    ECHOES_CODE.test(steps[index + 1]?.text ?? '') ||
    expectations.some(({ steps: [first, last], allowsError, assertions }) =>
      assertions.length === 0
        ? allowsError && index >= first && index <= last
        : index === last && (allowsError || assertions.some(isError)),
    )
  );
}

/** Compares what the commands did with what the document expects. `evidence` is indexed by step. */
export function judge(scenario: Scenario, evidence: readonly (CommandEvidence | undefined)[]): ScenarioResult {
  const problems = evidence.flatMap((ran, index) => {
    if (!ran) return [];
    const name = `\`${excerpt(ran.command)}\``;
    const { exitCode, httpStatus = 0, output } = ran;
    const statesStatus = scenario.expectations.some(
      ({ steps, assertions, text }) =>
        steps[1] === index &&
        (assertions.some(({ type }) => type === 'http-status') || text.includes(String(httpStatus))),
    );
    if (ran.timedOut) return `${name} did not end in time.`;
    // An expected error must be deliberate: a crash or a command that never ran does not count.
    const isCrash =
      exitCode === 126 ||
      exitCode === 127 ||
      isRefused(ran) ||
      (httpStatus >= 500 && !statesStatus) ||
      CRASH.test(output);
    if (mayFail(scenario, index) && !isCrash) return [];
    if (exitCode) return `${name} exited with ${exitCode}.`;
    return httpStatus >= 400 && !statesStatus ? `${name} was answered with ${httpStatus}.` : [];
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

/** Tests an assertion. Returns true if it holds, a message if it does not, and `undefined` if there is no evidence. */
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
      if (ECHOES_CODE.test(ran.command)) {
        const echoed = Number(/(\d+)\D*$/.exec(ran.output.slice(-200))?.[1]);
        return echoed === assertion.equals || `Expected exit code ${assertion.equals}, and got ${echoed}.`;
      }
      return ran.exitCode === assertion.equals || `Expected exit code ${assertion.equals}, and got ${ran.exitCode}.`;
    case 'http-status':
      if (httpStatus === undefined) return undefined;
      return httpStatus === assertion.equals || `Expected status ${assertion.equals}, and got ${httpStatus}.`;
    case 'fails':
      return ran.exitCode !== 0 || (httpStatus ?? 0) >= 400 || 'Expected an error, and the command succeeded.';
    case 'output': {
      const { includes, negated = false } = assertion;
      const output = range.map((each) => each?.output).join('\n');
      if (assertion.exactly && !negated)
        return output.trim() === includes.trim() || `Expected exactly the output \`${excerpt(includes, 200)}\`.`;
      const isThere = includesExpected(output, includes);
      return (
        isThere !== negated || `Expected the output ${negated ? 'not ' : ''}to include \`${excerpt(includes, 200)}\`.`
      );
    }
  }
}

export function commandsToRun(scenario: Scenario): SessionCommand[] {
  return scenario.steps.flatMap(({ kind, text }, index) =>
    kind === 'command' ? { command: text, mayFail: mayFail(scenario, index) } : [],
  );
}
