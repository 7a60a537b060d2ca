import type { UatVerdict } from './evaluate.js';

/** A verdict's name in metrics and in the lines that `reportUat` prints. */
export type UatSignal = 'PASS' | 'FAIL' | 'INCONCLUSIVE' | 'SKIPPED';

export function signalOf({ status, mode }: UatVerdict): UatSignal {
  return mode === 'skip'
    ? 'SKIPPED'
    : ({ passed: 'PASS', failed: 'FAIL', inconclusive: 'INCONCLUSIVE' } as const)[status];
}

/** The lines that a shell script reads. Scenarios that the mode left out are not counted. */
export function reportUat(
  verdict: UatVerdict,
  { fixAttempts = 0, exhausted }: { fixAttempts?: number; exhausted?: boolean } = {},
): string {
  const due = verdict.scenarios.filter(({ status }) => status !== 'skipped');
  return [
    `UAT_GATE_RESULT: ${signalOf(verdict)}`,
    `UAT_FIX_ATTEMPTS: ${fixAttempts}`,
    `UAT_SCENARIOS_PASSED: ${due.filter(({ status }) => status === 'passed').length}/${due.length}`,
    ...(exhausted ? ['UAT_MAX_RETRIES: true'] : []),
  ].join('\n');
}
