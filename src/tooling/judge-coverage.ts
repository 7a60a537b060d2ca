import type { Baseline } from './baseline.js';
import { type ToolingFinding, waivable, warning } from './findings.js';
import type { CoverageOptions, ToolingEvidence } from './measure.js';

export function judgeCoverage(
  { coverage }: ToolingEvidence,
  { minimum = 0, tolerance = 0 }: CoverageOptions,
  baseline: Baseline | undefined,
  problem = '',
): ToolingFinding[] {
  if (!coverage)
    return [
      warning(
        'no-coverage',
        `Coverage could not be measured. ${problem}`,
        'Have the tests, or `coverage.command`, write the report.',
      ),
    ];
  const shown = (percent: number) => `${Math.floor(percent * 100) / 100}%`;
  const before = baseline?.coverage?.percent ?? 0;
  const fix = 'Test the code that was added.';
  if (coverage.percent < minimum)
    return [
      waivable(
        'coverage-low',
        `Line coverage is ${shown(coverage.percent)}, and the minimum is ${minimum}%.`,
        fix,
        undefined,
      ),
    ];
  if (coverage.percent >= before - tolerance) return [];
  return [
    waivable(
      'coverage-fell',
      `Line coverage fell from ${shown(before)} to ${shown(coverage.percent)}.`,
      fix,
      undefined,
    ),
  ];
}
