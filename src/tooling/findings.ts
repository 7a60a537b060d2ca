import type { Finding } from '../core/gate.js';
import { hash } from '../core/hash.js';
import type { Source } from '../syntax/source.js';

/** A finding of a {@link ToolingGate}. */
export interface ToolingFinding extends Finding {
  /** Present when legitimate work might need this change. A waiver names this id, which covers only this change. */
  waiverId?: string;
  /** The title of the test whose code it is about. */
  test?: string;
}

/** Rules that mean nothing was proved, as opposed to something being wrong. */
export const INCONCLUSIVE_RULES = new Set([
  'missing-tool',
  'no-tests',
  'no-report',
  'no-coverage',
  'baseline-unusable',
  'checkout-changed',
  'not-proved',
  'sandbox-refused',
  'failure-unconfirmed',
  'failure-hides-others',
  'worktree-differs',
]);

export function waivable(
  rule: string,
  message: string,
  fix: string,
  location: Finding['location'],
  content = '',
): ToolingFinding {
  return {
    rule,
    severity: 'error',
    message,
    fix,
    location,
    waiverId: hash([rule, message, content].join('\n')).slice(0, 10),
  };
}

export function warning(rule: string, message: string, fix: string): Finding {
  return { rule, severity: 'warning', message, fix };
}

export function warningAt(source: Source, offset: number, rule: string, message: string, fix: string): Finding {
  return { ...warning(rule, message, fix), location: { file: source.path, line: source.lineAt(offset) } };
}
