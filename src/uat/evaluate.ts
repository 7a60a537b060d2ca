import type { Finding, Verdict } from '../core/gate.js';
import { excerpt, plural } from '../core/text.js';
import type { UatResults } from './execute.js';
import type { ScenarioResult } from './judge.js';

/** A {@link UatGate}'s verdict. */
export interface UatVerdict extends Verdict, Omit<UatResults, 'name'> {
  kind: 'uat';
}

const FINDINGS = {
  failed: { rule: 'scenario-failed', severity: 'error' },
  blocked: { rule: 'scenario-blocked', severity: 'warning' },
  unchecked: { rule: 'scenario-unchecked', severity: 'warning' },
  skipped: { rule: 'scenario-skipped', severity: 'info' },
} as const;

/** Any failure fails the gate. It passes only when some scenario passed, and none is blocked. */
export function evaluateUat({ name, mode, scenarios, service }: UatResults): UatVerdict {
  const count = (status: ScenarioResult['status']) => scenarios.filter((each) => each.status === status).length;
  const status =
    count('failed') > 0 ? 'failed' : count('passed') > 0 && count('blocked') === 0 ? 'passed' : 'inconclusive';
  const findings = mode === 'skip' ? [] : scenarios.flatMap((scenario) => findingsOf(scenario, name));
  if (status === 'failed' && service?.output) {
    findings.push({
      rule: 'service-output',
      severity: 'info',
      message: `\`${service.command}\` printed:\n${service.output}`,
    });
  }
  if (status === 'inconclusive' && count('passed') === 0) {
    const message =
      scenarios.length === 0
        ? `${name} has no scenario.`
        : mode === 'skip'
          ? 'The gate was skipped.'
          : 'No scenario was proved.';
    const fix = scenarios.length === 0 ? 'Give each one a heading such as "## Scenario 1: Title".' : undefined;
    findings.unshift({ rule: 'nothing-proved', severity: 'warning', message, fix });
  }
  const rest = (['failed', 'blocked', 'unchecked', 'skipped'] as const).flatMap((each) =>
    count(each) > 0 ? `${count(each)} ${each}` : [],
  );
  const summary = [`${count('passed')} of ${plural(scenarios.length, 'scenario')} passed`, ...rest].join(', ');
  return { kind: 'uat', status, mode, summary, findings, scenarios, service };
}

function findingsOf(
  { id, title, line, status, reason, commands, expectations, decidedBy }: ScenarioResult,
  file: string,
): Finding[] {
  if (status === 'passed') {
    return expectations
      .filter(({ result }) => result === 'unchecked' && !decidedBy)
      .map((each) => ({
        rule: 'expectation-unchecked',
        severity: 'warning',
        message: `Scenario ${id}: a program cannot check "${excerpt(each.text, 200)}".`,
        location: { file, line: each.line },
      }));
  }
  const transcript =
    status === 'skipped' ? [] : commands.map(({ command, output }) => `$ ${command}\n${output}`.trimEnd());
  const message = [`Scenario ${id} (${title}): ${reason}`, ...transcript].join('\n');
  const fix = reason?.startsWith('It is held')
    ? 'If you trust the command, allow it with --allow, or be asked with --gate-mode full.'
    : undefined;
  return [{ ...FINDINGS[status], message, fix, location: { file, line } }];
}
