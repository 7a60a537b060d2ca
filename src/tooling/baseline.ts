import { invalid } from '../core/errors.js';
import type { ToolingEvidence } from './measure.js';
import { COULD_NOT_RUN } from './reports/test-case.js';

/**
 * The state of a project before some work. It is plain JSON: keep it where the author cannot edit it. It names a git
 * tree, so it holds only in a repository that has that tree.
 */
export interface Baseline extends ToolingEvidence {
  format: 1;
  /** Test files frozen by a red check (`ToolingGate.red`). They may only be added to, and their tests must pass. */
  frozen: string[];
  /** When it was taken, in milliseconds since 1970. Installed packages may not be edited after that. */
  takenAt?: number;
}

export function checkBaseline(given: unknown, what = '`baseline`'): Baseline {
  const { format, tree, commands, tests, ignoredConfig, frozen } = (given ?? {}) as Partial<Baseline>;
  const fields = {
    format: format === 1,
    tree: typeof tree === 'string' && /^[\da-f]{40,64}$/.test(tree),
    commands:
      Array.isArray(commands) &&
      commands.every((each) => typeof each?.command === 'string' && typeof each.exitCode === 'number'),
    tests:
      Array.isArray(tests) &&
      tests.every((each) => typeof each?.name === 'string' && /^(?:passed|failed|skipped)$/.test(each.status)),
    ignoredConfig: typeof ignoredConfig === 'object' && ignoredConfig !== null,
    frozen: Array.isArray(frozen) && frozen.every((each) => typeof each === 'string'),
  };
  const wrong = Object.entries(fields).flatMap(([name, isRight]) => (isRight ? [] : name));
  if (wrong.length > 0) throw invalid(`${what} is not a baseline of format 1. Missing or wrong: ${wrong.join(', ')}.`);
  return given as Baseline;
}

export function toBaseline(
  { tree, commands, tests, coverage, ignoredConfig }: ToolingEvidence,
  takenAt?: number,
): Baseline {
  return { format: 1, tree, commands, tests, coverage, ignoredConfig, frozen: [], takenAt };
}

/** The baseline after a red check. The new tests are recorded as passing, so they never count as known failures. */
export function afterRed(
  before: Baseline,
  red: ToolingEvidence,
  redTests: ToolingEvidence['tests'],
  frozen: string[],
): Baseline {
  const required = redTests
    .filter(({ name }) => name !== COULD_NOT_RUN)
    .map((test) => ({ ...test, status: 'passed' as const, message: undefined }));
  return {
    ...before,
    tree: red.tree,
    ignoredConfig: red.ignoredConfig,
    tests: [...before.tests, ...required],
    frozen: [...before.frozen, ...frozen],
  };
}

export function isGreen({ commands, tests }: Pick<Baseline, 'commands' | 'tests'>): boolean {
  return commands.every(({ exitCode }) => exitCode === 0) && tests.every(({ status }) => status !== 'failed');
}
