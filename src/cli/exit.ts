import type { Verdict } from '../core/gate.js';
import type { Run } from '../workflow/run.js';

export const EXIT = { passed: 0, failed: 1, exhausted: 2, inconclusive: 3, usage: 64 } as const;

/** A failure outweighs an inconclusive verdict, which outweighs a pass. */
export function exitForVerdicts(verdicts: readonly Verdict[]): number {
  const worst = (['failed', 'inconclusive'] as const).find((status) =>
    verdicts.some((verdict) => verdict.status === status),
  );
  return EXIT[worst ?? 'passed'];
}

export function exitForRun({ status, error }: Run): number {
  if (status === 'completed') return EXIT.passed;
  if (status === 'cancelled') return EXIT.failed;
  if (status !== 'failed' || error?.code === 'inconclusive') return EXIT.inconclusive;
  if (error?.code !== 'not-accepted') return EXIT.failed;
  return error.status === 'exhausted' ? EXIT.exhausted : EXIT.inconclusive;
}
