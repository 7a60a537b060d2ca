import { utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { byIdentity, COULD_NOT_RUN, countTests, type TestCase, testId } from '../reports/test-case.js';
import type { TestWorktree } from '../test-worktree.js';

/** A file's mutated text (`wrong`) and its original text (`right`). */
export interface Variant {
  path: string;
  wrong: string;
  right: string;
}

/** `unjudged` means that no test decided: the mutant did not build, hung or broke the runner. */
export type MutantOutcome =
  | { fate: 'noticed'; by: string[] }
  | { fate: 'survived' }
  | { fate: 'unjudged'; reason: string }
  | { fate: 'not-tried' };

/** What is known of the tests before any mutant runs. */
export interface Suite {
  /** The tests' results on the unmutated code. */
  tests: readonly TestCase[];
  /** How long the tools took. */
  ms: number;
  /** Whether a test's failure says nothing of behaviour, as when it reads the source's text. */
  isIgnored(test: TestCase): boolean;
}

/** A mutant may loop for ever, so a run times out after this multiple of the unmutated run's time, plus `GRACE_MS`. */
const TIMEOUT_FACTOR = 2;
const GRACE_MS = 5000;

/** Runs mutants in a worktree, until the time is up. If the tests load what the build writes, each mutant is built. */
export class MutantRunner {
  readonly #worktree: TestWorktree;
  readonly #suite: Suite;
  readonly #deadline: number;
  readonly #env: Record<string, string>;
  /** Runs on unmutated code, keyed by the test files that ran: which tests pass, and how long they take. */
  readonly #controls = new Map<string, { passing: Set<string>; failing: number; ms: number }>();
  /** The tests that have already failed under a mutant, and so may be failing from state that it left behind. */
  readonly #suspect = new Set<string>();
  /** The source files that the tests are known to load, so a mutant that survives there is not retried with a build. */
  readonly #loaded = new Set<string>();
  #lastEditAt = 0;

  constructor(worktree: TestWorktree, suite: Suite, deadline: number, env: Record<string, string>) {
    this.#worktree = worktree;
    this.#suite = suite;
    this.#deadline = deadline;
    this.#env = env;
  }

  get dir(): string {
    return this.#worktree.dir;
  }

  /** Makes every later run build first. Returns false if runs already build, or there is no build. */
  buildFromNowOn(): boolean {
    const isNew = this.#worktree.buildFromNowOn();
    if (isNew) this.#controls.clear();
    return isNew;
  }

  noteAsLoaded(path: string): void {
    this.#loaded.add(path);
  }

  /**
   * Runs the tests on variants that should not change behaviour, such as probes, and returns `read()`. Absent if the
   * variants break a test, or the time is up.
   */
  async watch<T>(
    variants: readonly Variant[],
    only: readonly string[] | undefined,
    read: () => T,
  ): Promise<T | undefined> {
    if (this.isOutOfTime) return undefined;
    const passed = new Set(this.#suite.tests.flatMap((test) => (test.status === 'passed' ? testId(test) : [])));
    const limits = { env: this.#env, timeoutMs: this.#suite.ms * TIMEOUT_FACTOR + GRACE_MS * TIMEOUT_FACTOR };
    return this.#with(variants, async () => {
      const started = Date.now();
      const tests = await this.#worktree
        .runWhole(only, limits)
        .catch((error) => (hasCode(error, 'inconclusive') ? undefined : Promise.reject(error)));
      const isHarmed = (test: TestCase) =>
        test.status === 'failed' &&
        !this.#suite.isIgnored(test) &&
        (passed.has(testId(test)) || test.name === COULD_NOT_RUN);
      if (!tests || tests.some(isHarmed)) return undefined;
      this.#noteControl(only, tests, Date.now() - started);
      return read();
    });
  }

  get isOutOfTime(): boolean {
    return Date.now() > this.#deadline;
  }

  /** Tests a mutant with the files `only`, or all. It is noticed if it fails a test that passes without it. */
  async try(variants: readonly Variant[], only: readonly string[] | undefined): Promise<MutantOutcome> {
    if (this.isOutOfTime) return { fate: 'not-tried' };
    const outcome = await this.#run(variants, only);
    // The tests may load what the build writes.
    const isLoaded = variants.every(({ path }) => this.#loaded.has(path));
    if (outcome.fate === 'survived' && !isLoaded && this.buildFromNowOn()) return this.#run(variants, only);
    if (outcome.fate !== 'noticed') return outcome;
    // An earlier mutant may have left something behind that no reset reaches, such as a row in a database.
    if (outcome.by.every((id) => this.#suspect.has(id))) {
      this.#controls.delete(String(only));
      const { passing } = await this.#control(only);
      if (!outcome.by.some((id) => passing.has(id)))
        return { fate: 'unjudged', reason: 'An earlier mutant left something behind that fails the tests.' };
    }
    for (const id of outcome.by) this.#suspect.add(id);
    return outcome;
  }

  async #run(variants: readonly Variant[], only: readonly string[] | undefined): Promise<MutantOutcome> {
    const { passing, failing, ms } = await this.#control(only);
    return this.#with(variants, async (): Promise<MutantOutcome> => {
      const { tests, problem } = await this.#worktree.run(only, {
        timeoutMs: ms * TIMEOUT_FACTOR + GRACE_MS,
        env: this.#env,
        stopAfter: failing + 1,
      });
      const by = [...byIdentity(tests)].flatMap(([id, { status }]) =>
        status === 'failed' && passing.has(id) ? id : [],
      );
      if (by.length > 0) return { fate: 'noticed', by };
      const broken = tests.find((test) => test.name === COULD_NOT_RUN);
      const reason =
        problem ??
        (broken && `The tests could not load. ${broken.message ?? ''}`) ??
        (countTests(tests).failed > failing ? 'A test failed that did not run on the right code.' : undefined) ??
        (passing.size === 0 && !tests.some(this.#suite.isIgnored) ? 'No test passes in a worktree.' : undefined);
      return reason ? { fate: 'unjudged', reason } : { fate: 'survived' };
    });
  }

  /** Runs `work` with the variants written, and then restores the worktree, undoing whatever the run left in it. */
  async #with<T>(variants: readonly Variant[], work: () => Promise<T>): Promise<T> {
    const reset = await this.#worktree.checkpoint();
    for (const { path, wrong } of variants) await this.#write(join(this.dir, path), wrong);
    try {
      return await work();
    } finally {
      await reset();
      for (const { path, right } of variants) await this.#write(join(this.dir, path), right);
    }
  }

  async #control(only: readonly string[] | undefined) {
    const known = this.#controls.get(String(only));
    if (known) return known;
    const started = Date.now();
    const tests = await this.#worktree.runWhole(only, { env: this.#env });
    return this.#noteControl(only, tests, Date.now() - started);
  }

  #noteControl(only: readonly string[] | undefined, tests: readonly TestCase[], ms: number) {
    const { isIgnored } = this.#suite;
    const control = {
      passing: new Set(
        [...byIdentity(tests)].flatMap(([id, test]) => (test.status === 'passed' && !isIgnored(test) ? id : [])),
      ),
      failing: tests.filter((test) => test.status === 'failed' || isIgnored(test)).length,
      ms,
    };
    this.#controls.set(String(only), control);
    return control;
  }

  /** Writes a file. Python's cache goes by size and mtime in seconds, so each version gets a different second. */
  async #write(file: string, text: string): Promise<void> {
    await writeFile(file, text);
    this.#lastEditAt = Math.max(this.#lastEditAt + 1, Date.now() / 1000);
    if (file.endsWith('.py')) await utimes(file, this.#lastEditAt, this.#lastEditAt);
  }
}
