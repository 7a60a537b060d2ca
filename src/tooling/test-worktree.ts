import { existsSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { CountersignError } from '../core/errors.js';
import { clip } from '../core/text.js';
import { repositoryOf } from '../git/repository.js';
import { listStrays, undoChanges } from '../git/status.js';
import { withWorktree } from '../git/worktree/lend.js';
import { describeCommand, type ToolCommand } from './detect/command.js';
import type { ToolingGateOptions } from './options.js';
import { COULD_NOT_RUN, type TestCase } from './reports/test-case.js';
import { runTool, type ToolContext, type ToolResult, wholeCommand } from './run-tool.js';
import { onlyReads, stepsOf } from './script-steps.js';
import { survey } from './survey.js';
import { isTestFile } from './tampering/paths.js';

export interface TestWorktreeOptions extends ToolingGateOptions {
  signal: AbortSignal;
  /** Leaves out the tests of types, which would notice an emptied function without running it. */
  onlyBehaviour?: boolean;
}

/** How one run of the tests ended. */
export interface TestRun {
  tests: TestCase[];
  /** Why the run is incomplete, and so says nothing about the tests that it does not list. */
  problem: string | undefined;
}

type Limits = Partial<Pick<ToolContext, 'timeoutMs' | 'env' | 'stopAfter'>>;

/** The build of these languages is a part of running their tests. */
const BUILDS_ITSELF = /^(?:GOWORK=off )?(?:go|cargo|mvn|gradle|\.\/(?:mvnw|gradlew)) /;
/** The coverage flag is removed: coverage takes time, and a subset of the tests would miss its threshold. */
const MEASURES = /\s--coverage(?=\s|$)/g;
const TYPES = /(?<=vitest\b.*)\s--typecheck(?=\s|$)/g;

export function inTestWorktree<T>(
  project: string,
  tree: string,
  options: TestWorktreeOptions,
  work: (worktree: TestWorktree) => Promise<T>,
): Promise<T> {
  const { signal } = options;
  return withWorktree(project, tree, { ...options.checkout, signal }, async (dir) => {
    const { context, files, tools, problems } = await survey(
      dir,
      { ...options, skip: [...(options.skip ?? []), 'typecheck', 'lint'] },
      signal,
    );
    if (problems[0]) throw new CountersignError('inconclusive', problems[0].message);
    return work(new TestWorktree(context, tools, files, options.onlyBehaviour));
  });
}

/** A tree in a worktree, where its files may be changed and its tests run. */
export class TestWorktree {
  readonly dir: string;
  readonly #context: ToolContext;
  readonly #builds: ToolCommand[];
  readonly #steps: ToolCommand[];
  readonly #testFiles: string[];
  /** Set once the tests have turned out to need the build commands. */
  #runsBuilds = false;
  #canNarrow = true;
  /** Set once the tests have passed and left no report. */
  #hasOnlyExitCodes = false;

  constructor(context: ToolContext, tools: readonly ToolCommand[], files: readonly string[], onlyBehaviour = false) {
    this.dir = context.root;
    this.#context = context;
    this.#builds = tools.filter(({ kind, command }) => kind === 'build' && !BUILDS_ITSELF.test(command));
    this.#steps = tools
      .filter(({ kind }) => kind === 'test')
      .flatMap((tool) => stepsOf(tool, context.packages, onlyBehaviour ? [MEASURES, TYPES] : [MEASURES]) ?? tool)
      .filter(({ command }) => !onlyReads(command));
    // Go and Java test files are never hidden, since the files of a package are compiled together.
    this.#testFiles = files.filter((file) => isTestFile(file) && !/\.(?:go|java)$/.test(file));
  }

  /** Runs the tests in the files `only`, or all. */
  async run(
    only?: readonly string[],
    { timeoutMs = this.#context.timeoutMs, env, stopAfter }: Limits = {},
  ): Promise<TestRun> {
    const context = { ...this.#context, timeoutMs, stopAfter, env: { ...this.#context.env, ...env } };
    for (const tool of this.#runsBuilds ? this.#builds : []) {
      const { result } = await runTool(context, tool);
      if (result.exitCode !== 0) return { tests: [], problem: failureOf(result) };
    }
    const results: ToolResult[] = [];
    let tests: TestCase[] = [];
    await this.#hiding(
      only && this.#canNarrow ? this.#testFiles.filter((file) => !only.includes(file)) : [],
      async () => {
        for (const step of this.#steps) {
          const run = await runTool(context, step);
          results.push(run.result);
          tests = tests.concat(run.tests);
        }
      },
    );
    const isUnseen = results.length > 0 && results.every((each) => !each.tests && !each.timedOut && !each.report);
    this.#hasOnlyExitCodes ||= isUnseen && !only && results.every(({ exitCode }) => exitCode === 0);
    if (isUnseen && this.#hasOnlyExitCodes)
      tests = results.map((each) => wholeCommand(each, each.exitCode === 0 ? 'passed' : 'failed', each.output));
    const cut =
      results.find(({ timedOut, unfinished }) => timedOut || unfinished) ??
      (tests.length === 0 ? results.at(-1) : undefined);
    return { tests, problem: cut ? failureOf(cut) : results.length === 0 ? 'There is no test command.' : undefined };
  }

  /** Makes every later run build first. Returns false if runs already build, or there is no build. */
  buildFromNowOn(): boolean {
    const isNew = this.#builds.length > 0 && !this.#runsBuilds;
    this.#runsBuilds ||= isNew;
    return isNew;
  }

  /** Records the state of the files. Resolves to a function that undoes what runs have done to them since. */
  async checkpoint(): Promise<() => Promise<void>> {
    const { root } = await repositoryOf(this.dir);
    const before = new Set((await listStrays(root)).map(({ path, unstaged }) => `${unstaged} ${path}`));
    return async () => {
      const left = (await listStrays(root)).filter(({ path, unstaged }) => !before.has(`${unstaged} ${path}`));
      await undoChanges(root, left);
    };
  }

  /**
   * Runs the tests with as little as they need. If they fail or do not load, it retries with the build, and if they
   * still do not load, with the other test files. Throws `inconclusive` when they cannot be run at all.
   */
  async runWhole(only?: readonly string[], limits?: Limits): Promise<TestCase[]> {
    const isShort = ({ tests, problem }: TestRun) =>
      problem !== undefined || tests.some(({ name }) => name === COULD_NOT_RUN);
    let run = await this.run(only, limits);
    if ((isShort(run) || run.tests.some(({ status }) => status === 'failed')) && this.buildFromNowOn())
      run = await this.run(only, limits);
    if (isShort(run) && only && this.#canNarrow) {
      this.#canNarrow = false;
      run = await this.run(only, limits);
    }
    if (run.problem) throw new CountersignError('inconclusive', run.problem);
    return run.tests;
  }

  /** Runs `work` with some test files moved away, which is the one way to select tests that works for every runner. */
  async #hiding(files: readonly string[], work: () => Promise<void>): Promise<void> {
    const paths = files.map((file) => join(this.dir, file)).filter(existsSync);
    const hidden = (index: number) => join(this.dir, `.hidden-${index}`);
    await Promise.all(paths.map((path, index) => rename(path, hidden(index))));
    try {
      await work();
    } finally {
      await Promise.all(paths.map((path, index) => rename(hidden(index), path)));
    }
  }
}

function failureOf(result: ToolResult): string {
  const how = result.timedOut
    ? 'timed out.'
    : (result.unfinished ?? `exited with ${result.exitCode}, and ran no test.`);
  return `${describeCommand(result)} ${how}\n${clip(result.output ?? '', 600)}`.trim();
}
