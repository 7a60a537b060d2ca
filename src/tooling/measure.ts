import { join } from 'node:path';
import { messageOf } from '../core/errors.js';
import { readText } from '../core/files.js';
import { variablesFor } from '../git/open-worktrees.js';
import type { ToolCommand } from './detect/command.js';
import { watchReports } from './fresh-files.js';
import { type Coverage, readCoverageReport } from './reports/coverage.js';
import { byIdentity, COULD_NOT_RUN, countTests, type TestCase } from './reports/test-case.js';
import { isUnexplained, runTool, type ToolContext, type ToolResult, wholeCommand } from './run-tool.js';
import { mayTest, onlyReads, rewritesSource, stepsOf } from './script-steps.js';

/** How line coverage is measured, and what it must reach. */
export interface CoverageOptions {
  /** The lcov or Cobertura file that the tests write, relative to the project. */
  report: string;
  /** The command that writes it, if the test commands do not. */
  command?: string;
  /** In percent. */
  minimum?: number;
  /** How many points it may fall below the baseline's. Default: 0. */
  tolerance?: number;
}

/** What the tools said of one tree. */
export interface ToolingEvidence {
  /** The git id of the tree that was checked. */
  tree: string;
  commands: ToolResult[];
  tests: TestCase[];
  coverage?: Coverage;
  /** Hashes of the configuration files that git ignores, by path. */
  ignoredConfig: Record<string, string>;
}

export interface MeasureOptions {
  retries: number;
  coverage: CoverageOptions | undefined;
  /** The ids of tests that already fail, which no retry would fix. */
  knownFailures: ReadonlySet<string>;
  /** Runs `work` in a separate worktree with the same tree. */
  apart<T>(work: (dir: string) => Promise<T>): Promise<T>;
}

export async function measure(
  context: ToolContext,
  tools: readonly ToolCommand[],
  { retries, coverage, knownFailures, apart }: MeasureOptions,
) {
  const written = coverage && (await watchReports(join(context.root, coverage.report)));
  const commands: ToolResult[] = [];
  let tests: TestCase[] = [];

  for (const tool of tools) {
    const staysHere = context.runner || (coverage && tool.kind === 'test') || !rewritesSource(tool, context.packages);
    const runOne: Runner = (each) =>
      staysHere
        ? runTool(context, each)
        : apart((root) => runTool({ ...context, root, env: { ...context.env, ...variablesFor(root) } }, each));
    let run = await runOne(tool);
    const mayBeFlaky = ([id, { status, name }]: [string, TestCase]) =>
      status === 'failed' && name !== COULD_NOT_RUN && !knownFailures.has(id);
    for (
      let retry = 0;
      retry < retries && !run.result.timedOut && [...byIdentity(run.tests)].some(mayBeFlaky);
      retry++
    ) {
      run = withRetry(run, await runOne(tool));
    }
    if (isUnexplained(run.result) && !run.result.unfinished && !tool.report && !context.runner) {
      // Retry without our reporter, which may be the cause, as when it counts against a coverage threshold.
      const { result } = await runOne({ ...tool, kind: 'build' });
      if (result.exitCode === 0) run = { ...run, result: { ...run.result, exitCode: 0, passedWithoutReporter: true } };
    }
    // A failure may have kept the rest of the command from running.
    const steps =
      tool.kind === 'test' && run.result.exitCode !== 0 && !run.result.timedOut && stepsOf(tool, context.packages);
    const runs = steps ? await runEach(runOne, steps, run) : [run];
    commands.push(...runs.map(({ result }) => result));
    tests = tests.concat(runs.flatMap((each) => each.tests));
    const isUnseen = tool.kind === 'test' && !tool.report && !run.result.tests && run.result.exitCode === 0;
    if (isUnseen && mayTest(tool, context.packages)) tests.push(wholeCommand(tool, 'passed'));
  }
  if (!coverage || !written) return { commands, tests };

  // The coverage command's exit code is ignored: the tests are already judged, and only its report matters.
  if (coverage.command) await runTool(context, { kind: 'build', command: coverage.command });
  const [file] = await written();
  try {
    if (!file) return { commands, tests, coverageProblem: `No command wrote ${coverage.report} afresh.` };
    return { commands, tests, coverage: await readCoverageReport(await readText(file)) };
  } catch (error) {
    return { commands, tests, coverageProblem: messageOf(error) };
  }
}

type Run = Awaited<ReturnType<typeof runTool>>;
type Runner = (tool: ToolCommand) => Promise<Run>;

/**
 * Runs a command's steps one by one. The whole command keeps its result, with the tests of all its steps. A failing
 * step that reports no tests is judged as a build or a linter.
 */
async function runEach(runOne: Runner, steps: readonly ToolCommand[], whole: Run): Promise<Run[]> {
  const runs: Run[] = [];
  for (const step of steps) runs.push(await runOne(step));
  const tests = runs.flatMap((run) => run.tests);
  const cut = runs.find(({ result }) => result.unfinished)?.result.unfinished;
  const others = runs.filter(({ result }) => !result.tests && result.exitCode !== 0);
  return [
    {
      tests,
      result: {
        ...whole.result,
        tests: runs.some(({ result }) => result.tests) ? countTests(tests) : undefined,
        unfinished: cut,
      },
    },
    ...others.map(
      ({ result }): Run => ({ tests: [], result: { ...result, kind: onlyReads(result.command) ? 'lint' : 'build' } }),
    ),
  ];
}

/** Merges a run with its retry. A test that passed in either has passed, and is flaky if it failed in the other. */
function withRetry(first: Run, second: Run): Run {
  if (second.result.unfinished || second.result.timedOut || !second.result.tests) return first;
  const again = byIdentity(second.tests);
  const tests = Array.from(byIdentity(first.tests), ([id, test]): TestCase => {
    const statuses = [test.status, again.get(id)?.status];
    return statuses.includes('passed') && statuses.includes('failed')
      ? { ...test, status: 'passed', flaky: true }
      : test;
  });
  // If the retry failed with no failing test, keep its result, so that the exit code is not blamed on a flaky test.
  return {
    result:
      isUnexplained(second.result) || second.result.exitCode === 0
        ? { ...second.result, unfinished: first.result.unfinished }
        : first.result,
    tests,
  };
}
