import type { Agent } from '../agent/agent.js';
import { expectCount, expectDuration, expectKeys, expectName, expectOption } from '../core/options.js';
import { type CheckoutOptions, checkCheckoutOptions } from '../git/options.js';
import type { CommandRunner } from '../system/process.js';
import { type Baseline, checkBaseline } from './baseline.js';
import { KINDS, type ToolCommand } from './detect/command.js';
import type { ToolRequirements } from './detect/preflight.js';
import type { CoverageOptions } from './measure.js';
import type { Waiver } from './waivers.js';

/** How a {@link ToolingGate} is set up. */
export interface ToolingGateOptions {
  /** Default: `tooling`. */
  name?: string;
  /** What the project was like before the work. Without one, the tools are run, but tampering cannot be seen. */
  baseline?: Baseline;
  /** Replaces the detected commands of each kind that it lists. */
  commands?: readonly ToolCommand[];
  /** Kinds of command not to run. */
  skip?: readonly Exclude<ToolCommand['kind'], 'test'>[];
  /** The limit for each command. Default: ten minutes. */
  timeoutMs?: number;
  /** How often a test command is run again to see whether a new failure is flaky. Default: 1. */
  retries?: number;
  /** Added to the commands' environment. */
  env?: Readonly<Record<string, string>>;
  requires?: ToolRequirements;
  /** Globs of files that may not change at all. */
  frozen?: readonly string[];
  coverage?: CoverageOptions;
  /** The most lines that a changed source file may have. */
  maxFileLines?: number;
  /** Allow the findings that they name. Each one that is used is recorded in the verdict. */
  waivers?: readonly Waiver[];
  /**
   * An agent, other than the author, that may waive the changes which the task in the gate's `inputs` calls for. It is
   * asked only when every error is waivable, and sees those inputs, the diff and the author's reasons.
   */
  waiverReviewer?: Agent;
  /** Tests that the work was meant to fix, each by a part of its file, suite or title. `*` matches anything. */
  mustPass?: readonly string[];
  /**
   * Also tries mutants of the changed code, which the tests must notice. If no changed function could be judged, the
   * verdict is inconclusive. Default budget: four times the tools' time, and at least a minute.
   */
  prove?: boolean | { budgetMs?: number };
  /**
   * Only reads the change, and runs nothing. A changed expected value is then an error, and any other unclear edit to a
   * test a warning.
   */
  static?: boolean;
  /** For the worktrees where old tests and mutants run. */
  checkout?: CheckoutOptions;
  /**
   * Runs each command in place of our shell and sandbox, as in a container. Nothing then runs in a worktree: an edit to
   * a test that only a run could settle is an error, and `prove` is inconclusive.
   */
  runner?: CommandRunner;
  /** @internal Every run of the tools waits its turn here. */
  queue?<T>(work: () => Promise<T>): Promise<T>;
  /** @internal Whether this same CLI command has just taken the baseline. */
  isBaselineFresh?: boolean;
  /** @internal More files that the checks take their rules from. */
  ruleFiles?: readonly string[];
  maxAttempts?: number;
}

export function checkOptions(options: ToolingGateOptions): void {
  expectKeys(
    'ToolingGate',
    options,
    'name baseline commands skip timeoutMs retries env requires frozen coverage maxFileLines waivers waiverReviewer mustPass prove static checkout runner queue isBaselineFresh ruleFiles maxAttempts',
  );
  const { baseline, commands = [], skip = [], coverage, requires, waivers = [] } = options;
  if (baseline !== undefined) checkBaseline(baseline);
  expectOption(Array.isArray(commands), 'commands', 'a list of { kind, command }', commands);
  for (const [index, each] of commands.entries()) {
    expectKeys(`\`commands[${index}]\``, each, 'kind command cwd package report');
    const { kind, command } = each;
    expectOption(KINDS.includes(kind), `commands[${index}].kind`, `one of ${KINDS.join(', ')}`, kind);
    expectName(`commands[${index}].command`, command);
  }
  expectKeys('`requires`', requires ?? {}, 'programs services');
  for (const kind of skip)
    expectOption(KINDS.slice(0, -1).includes(kind), 'skip', 'a list of build, typecheck and lint', kind);
  for (const service of requires?.services ?? [])
    expectOption(/.:\d{1,5}$/.test(service), 'requires.services', 'a list of host:port', service);
  for (const [index, waiver] of waivers.entries()) {
    for (const key of ['id', 'by', 'reason'] as const) expectName(`waivers[${index}].${key}`, waiver[key]);
  }
  if (coverage) {
    expectKeys('`coverage`', coverage, 'report command minimum tolerance');
    const { report, minimum = 0 } = coverage;
    expectName('coverage.report', report);
    expectOption(minimum >= 0 && minimum <= 100, 'coverage.minimum', 'a percentage from 0 to 100', minimum);
  }
  const { mustPass = [], prove = false } = options;
  expectOption(Array.isArray(mustPass), 'mustPass', 'a list of patterns', mustPass);
  for (const [index, pattern] of mustPass.entries()) expectName(`mustPass[${index}]`, pattern);
  if (typeof prove !== 'boolean') {
    expectKeys('prove', prove, 'budgetMs');
    expectDuration('prove.budgetMs', prove.budgetMs);
  }
  const needsRun = prove || mustPass.length > 0;
  expectOption(
    !(options.static && needsRun),
    'static',
    'off with `prove` or `mustPass`, which run the tests',
    options.static,
  );
  checkCheckoutOptions(options.checkout);
  expectDuration('timeoutMs', options.timeoutMs);
  expectCount('retries', options.retries, 0);
  expectCount('maxFileLines', options.maxFileLines);
  expectCount('maxAttempts', options.maxAttempts);
}
