import { hasCode, messageOf } from './errors.js';
import { type Gate, type GateContext, hasErrors, inconclusive, type Verdict } from './gate.js';
import type { Scope } from './scope.js';
import { isQuota } from './step.js';

const STATUSES: readonly unknown[] = ['passed', 'failed', 'inconclusive'];

/** Runs a gate defensively: a crash or malformed verdict is inconclusive, and a pass with an error finding fails. */
export async function checkGate<Subject>(
  gate: Gate<Subject>,
  subject: Subject,
  context: GateContext & { scope: Scope },
): Promise<Verdict> {
  let verdict: Verdict;
  try {
    verdict = await gate.check(subject, context);
  } catch (error) {
    rethrowUnlessFault(error, context.scope);
    return inconclusive('gate-crashed', `The gate "${gate.name}" threw: ${messageOf(error)}`);
  }
  if (!STATUSES.includes(verdict?.status) || !Array.isArray(verdict.findings)) {
    const expected = '{ status: "passed" | "failed" | "inconclusive", findings: [] }';
    return inconclusive('gate-crashed', `The gate "${gate.name}" did not return ${expected}.`);
  }
  return verdict.status === 'passed' && hasErrors(verdict.findings) ? { ...verdict, status: 'failed' } : verdict;
}

/** Rethrows errors that are not the checker's fault: an abort, a spent quota, a git failure, or a caller's mistake. */
export function rethrowUnlessFault(error: unknown, scope: Scope): void {
  if (
    scope.signal.aborted ||
    isQuota(error) ||
    ['invalid-step', 'invalid-input', 'git'].some((code) => hasCode(error, code))
  ) {
    throw error;
  }
}
