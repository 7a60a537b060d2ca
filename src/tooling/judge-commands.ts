import type { Finding } from '../core/gate.js';
import { clip } from '../core/text.js';
import type { Baseline } from './baseline.js';
import { commandKey, describeCommand } from './detect/command.js';
import { missing } from './detect/preflight.js';
import type { ToolingEvidence } from './measure.js';
import type { Diagnostic } from './reports/diagnostics.js';
import type { ToolResult } from './run-tool.js';

const MAX_DIAGNOSTICS = 50;
const HOW_TO_REPORT =
  'Have it print TAP, or write JUnit XML to $COUNTERSIGN_JUNIT or to a file that you name as its `report` (--report).';

/** What the exit codes say. `uninstalled` are declared packages that are missing, and may explain a failure. */
export function judgeCommands(
  { commands }: ToolingEvidence,
  baseline: Baseline | undefined,
  uninstalled: readonly string[],
): Finding[] {
  const before = new Map(baseline?.commands.map((command) => [commandKey(command), command]));
  return commands.flatMap((result) => absentTool(result, uninstalled) ?? judge(result, before.get(commandKey(result))));
}

function absentTool(result: ToolResult, uninstalled: readonly string[]): Finding | undefined {
  if (result.exitCode === 126)
    return missing(
      `${describeCommand(result)} has a program that cannot be started.\n${result.output}`,
      'If it is installed where the sandbox cannot read, add its folder as `sandbox: { read: [FOLDER] }` to the configuration.',
    );
  if (result.exitCode !== 127 && !result.missing) return undefined;
  const names = result.missing ?? uninstalled;
  const orSkip = result.kind === 'test' ? '' : ` Or leave that check out, with --skip ${result.kind}.`;
  const fix = names.length > 0 ? `Install the project's packages. Missing: ${names.join(', ')}.` : 'Install it.';
  return missing(`${describeCommand(result)} needs something that is not installed.\n${result.output}`, fix + orSkip);
}

function judge(result: ToolResult, before: ToolResult | undefined): Finding[] {
  const { kind, exitCode, timedOut, tests, unfinished, output = '' } = result;
  const name = describeCommand(result);
  const error = (rule: string, message: string, fix: string): Finding[] => [
    { rule, severity: 'error', message: `${message}\n${output}`.trim(), fix },
  ];
  const unproved = (message: string, fix: string): Finding[] => [
    { rule: 'no-report', severity: 'warning', message: `${message}\n${output}`.trim(), fix },
  ];

  if (timedOut && before?.timedOut)
    return unproved(`${name} timed out, as it did in the baseline.`, 'Raise the timeout.');
  if (timedOut)
    return error(
      'timeout',
      `${name} timed out after ${Math.round(result.durationMs / 1000)} s.`,
      'Find what hangs or never exits.',
    );
  if (kind !== 'test') return exitCode === 0 ? [] : judgeDiagnostics(result, before);

  if (unfinished && before?.unfinished)
    return unproved(
      `${name} did not finish, here or in the baseline. ${unfinished}`,
      'Let the tests run to their end.',
    );
  if (unfinished)
    return error('report-incomplete', `${name} did not finish. ${unfinished}`, 'Let the tests run to their end.');
  if (!tests && before?.tests)
    return error('report-missing', `${name} exited with ${exitCode} and left no fresh report.`, 'Let the tests run.');
  if (!tests && exitCode === 0 && !result.report) {
    const message = `${name} left no test report, so only its exit code was seen, and not whether a test was dropped or skipped.`;
    return [{ rule: 'exit-code-only', severity: 'warning', message, fix: HOW_TO_REPORT }];
  }
  // Without a report, an old failure could hide any new one.
  if (!tests && (exitCode === 0 || before?.exitCode)) return unproved(`${name} left no test report.`, HOW_TO_REPORT);
  if (result.passedWithoutReporter && before && !before.passedWithoutReporter)
    return error('exit-code', `${name} failed once, though no test did.`, 'Fix the cause that the output shows.');
  if (exitCode === 0 || tests?.failed) return [];
  // A runner that finds no tests exits non-zero. The `no-tests` finding reports that once, for all commands.
  if (tests && tests.passed + tests.skipped === 0 && !before?.tests?.passed) return [];
  if (before?.exitCode && before.tests?.failed === 0)
    return [known(`${name} exits with ${exitCode} though no test fails, as in the baseline.`)];
  return error(
    'exit-code',
    `${name} exited with ${exitCode}${tests ? ', though no test failed' : ''}.`,
    'Fix the cause that the output shows.',
  );
}

/** Reports new diagnostics. They are matched to the baseline's by file and message, since edits move line numbers. */
function judgeDiagnostics(result: ToolResult, before: ToolResult | undefined): Finding[] {
  const { kind, exitCode, diagnostics = [], output } = result;
  const keyOf = ({ file, message }: Diagnostic) => `${file} ${message}`;
  const old = new Map<string, number>();
  for (const key of before?.diagnostics?.map(keyOf) ?? []) old.set(key, (old.get(key) ?? 0) + 1);
  const fresh = diagnostics.filter((diagnostic) => {
    const left = old.get(keyOf(diagnostic)) ?? 0;
    old.set(keyOf(diagnostic), left - 1);
    return left <= 0;
  });

  const name = describeCommand(result);
  const rule = `${kind}-failed`;
  if (fresh.length === 0) {
    const doubt = ` It names no line of code, so it may have checked nothing.\n${clip(output ?? '', 600)}`;
    const isAsBefore = before?.exitCode && !before.timedOut && (diagnostics.length > 0 || !before.diagnostics?.length);
    return [
      isAsBefore
        ? known(`${name} fails, as it did in the baseline.${diagnostics.length > 0 ? '' : doubt}`)
        : { rule, severity: 'error', message: `${name} exited with ${exitCode}.\n${output}` },
    ];
  }
  const shown = fresh
    .slice(0, MAX_DIAGNOSTICS)
    .map(({ message, ...location }): Finding => ({ rule, severity: 'error', message, location }));
  const rest = fresh.length - shown.length;
  return rest > 0 ? [...shown, { rule, severity: 'error', message: `${name} has ${rest} more complaints.` }] : shown;
}

export function known(message: string): Finding {
  return { rule: 'known-failure', severity: 'warning', message };
}
