import { expectCount, expectKeys, expectOption } from '../core/options.js';

/** The numbers by which work is routed and reviewed. */
export interface TaskThresholds {
  /** A design whose estimated effort exceeds this many hours goes to the product owner. Default: 4. */
  effortHours: number;
  /** A refactor of more than this many files needs a design. Default: 2. */
  refactorFiles: number;
  /** A refactor of more than this many lines needs a design. Default: 300. */
  refactorLines: number;
  /** The most lines that a file may have. Default: 150. */
  maxFileLines: number;
  /** The least line coverage, in percent. With 0, it is not measured. Default: 85. */
  minCoverage: number;
  /** How often a plan may be rejected, or QA fail, before a person decides. Default: 3. */
  maxAttempts: number;
}

const DEFAULTS: TaskThresholds = {
  effortHours: 4,
  refactorFiles: 2,
  refactorLines: 300,
  maxFileLines: 150,
  minCoverage: 85,
  maxAttempts: 3,
};

export function checkThresholds(given: Partial<TaskThresholds> = {}): TaskThresholds {
  expectKeys('`thresholds`', given, Object.keys(DEFAULTS).join(' '), { maxRounds: 'maxAttempts' });
  const thresholds = { ...DEFAULTS, ...given };
  for (const [name, value] of Object.entries(thresholds))
    expectOption(typeof value === 'number' && value >= 0, `thresholds.${name}`, 'a number, 0 or more', value);
  expectCount('thresholds.maxAttempts', thresholds.maxAttempts);
  return Object.freeze(thresholds);
}
