import type { Check } from '../core/gate.js';
import type { UsedWaiver } from '../tooling/waivers.js';
import { checkoutGate } from './findings.js';

/** Each gate's last word on the last draft of a revision loop. */
export function finalChecks(checks: readonly Check[]): Check[] {
  const onLast = checks.filter(({ draft, gate }) => draft === checks.at(-1)?.draft && gate !== checkoutGate.name);
  return [...new Map(onLast.map((check) => [check.gate, check])).values()];
}

export function describeChecks(checks: readonly Check[]): string[] {
  return checks.map(({ gate, verdict: { status, kind, summary, decision } }) => {
    const overruled = status !== 'passed' && decision ? `, overruled by ${decision.reviewer}` : '';
    return `${gate} ${status}${kind === 'tooling' ? ` (${summary})` : ''}${overruled}`;
  });
}

export function waiversIn(checks: readonly Check[]): UsedWaiver[] {
  return checks.flatMap(({ verdict }) => (verdict as { waivers?: UsedWaiver[] }).waivers ?? []);
}
