import { type Check, type Finding, hasErrors } from '../core/gate.js';
import { INCONCLUSIVE_RULES } from '../tooling/findings.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import type { UsedWaiver } from '../tooling/waivers.js';
import { worktreeGate } from './findings.js';

/** Each gate's last verdict on the last draft of a revision loop. */
export function finalChecks(checks: readonly Check[]): Check[] {
  const onLast = checks.filter(({ draft, gate }) => draft === checks.at(-1)?.draft && gate !== worktreeGate.name);
  return [...new Map(onLast.map((check) => [check.gate, check])).values()];
}

export function describeChecks(checks: readonly Check[]): string[] {
  return checks.map(({ gate, verdict: { status, kind, summary, decision, findings } }) => {
    const overruled = status !== 'passed' && decision ? `, overruled by ${decision.reviewer}` : '';
    // A delivery continues when it has no hidden tests, but must not report that they passed.
    if (findings.some(({ rule }) => rule === 'no-hidden-tests')) return `${gate} proved nothing`;
    if (status === 'passed' && findings.some(({ rule }) => rule === 'nothing-to-review'))
      return `${gate} had nothing to read`;
    return `${gate} ${status}${kind === 'tooling' ? ` (${summary})` : ''}${overruled}`;
  });
}

export function waiversIn(checks: readonly Check[]): UsedWaiver[] {
  return checks.flatMap(({ verdict }) => (verdict as { waivers?: UsedWaiver[] }).waivers ?? []);
}

/**
 * The trailers that list a commit's checks and waivers. They omit counts, since the commit is made before the tools run
 * on it.
 */
export function trailersFor(checks: readonly string[], waivers: readonly UsedWaiver[]): Record<string, string> {
  const given = new Set(waivers.map(({ rule, by, id }) => `${rule} by ${by} (${id})`));
  const verdicts = checks.map((line) => line.replace(/ \(.*\)/, ''));
  return { Checks: verdicts.join('; '), ...(given.size > 0 && { Waivers: [...given].join('; ') }) };
}

export function toolingVerdictIn(checks: readonly Check[]): ToolingVerdict | undefined {
  return checks.map(({ verdict }) => verdict).find((verdict): verdict is ToolingVerdict => verdict.kind === 'tooling');
}

/** A tooling verdict with the ignored findings removed, and its status recomputed. */
export function without(verdict: ToolingVerdict, isIgnored: (finding: Finding) => boolean): ToolingVerdict {
  const findings = verdict.findings.filter((finding) => !isIgnored(finding));
  const isUnproved = findings.some(({ rule }) => INCONCLUSIVE_RULES.has(rule));
  return { ...verdict, findings, status: hasErrors(findings) ? 'failed' : isUnproved ? 'inconclusive' : 'passed' };
}
