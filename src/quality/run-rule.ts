import { rethrowUnlessFault } from '../core/check-gate.js';
import { messageOf } from '../core/errors.js';
import type { Finding } from '../core/gate.js';
import type { Document } from '../document/document.js';
import type { Rule, RuleContext } from './rule.js';

/** Enough to act on. The rest are counted, so that a verdict on a huge document still fits in a prompt. */
const MAX_FINDINGS_PER_RULE = 1000;

/** A rule's findings, each with its cost. A rule that throws gives the finding `rule-crashed`. */
export async function runRule(
  rule: Rule,
  document: Document,
  context: RuleContext,
): Promise<(Finding & { deduction: number })[]> {
  const { id, severity = 'warning' } = rule;
  if (rule.englishOnly && !document.isEnglish) {
    return [{ rule: id, severity: 'info', message: 'Not checked: this rule reads only English.', deduction: 0 }];
  }
  try {
    const problems = [];
    for await (const problem of await rule.check(document, context)) problems.push(problem);
    const findings = problems
      .slice(0, MAX_FINDINGS_PER_RULE)
      .map(({ message, fix, line = 1, column, minor, deduction }) => ({
        rule: id,
        severity: minor && severity === 'error' ? ('warning' as const) : severity,
        message,
        ...(fix && { fix }),
        location: column === undefined ? { line } : { line, column },
        deduction: severity === 'info' ? 0 : (deduction ?? rule.deduction ?? 5),
      }));
    const rest = problems.slice(MAX_FINDINGS_PER_RULE);
    if (rest.length === 0) return findings;
    const worst = severity === 'error' && rest.every(({ minor }) => minor) ? 'warning' : severity;
    return [...findings, { rule: id, severity: worst, message: `${rest.length} more like these.`, deduction: 0 }];
  } catch (error) {
    rethrowUnlessFault(error, context.scope);
    return [
      {
        rule: 'rule-crashed',
        severity: 'warning',
        message: `The rule "${id}" threw: ${messageOf(error)}`,
        deduction: 0,
      },
    ];
  }
}
