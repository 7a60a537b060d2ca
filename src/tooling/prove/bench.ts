import { mkdir, utimes, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { worktreeAt } from '../../git/open-worktrees.js';
import { byIdentity, COULD_NOT_RUN, countTests } from '../reports/test-case.js';
import type { ScratchTree } from '../scratch-tree.js';

/** A file's wrong text, and its right one. */
export interface Variant {
  path: string;
  wrong: string;
  right: string;
}

/** `unjudged` is neither: the mutant did not build, hung or broke the runner, and so no test had its say. */
export type MutantOutcome =
  | { fate: 'noticed'; by: string[] }
  | { fate: 'survived' }
  | { fate: 'unjudged'; reason: string }
  | { fate: 'not-tried' };

/** A mutant may loop for ever, so a run gets this many times what the right code took, and a few seconds. */
const PATIENCE = 2;
const GRACE_MS = 5000;

/** Runs mutants in a worktree, until the time is up. */
export class MutantBench {
  readonly #scratch: ScratchTree;
  readonly #deadline: number;
  readonly #env: Record<string, string>;
  /** By the files that are run: which tests pass on the right code, and how long they take. */
  readonly #controls = new Map<string, { passing: Set<string>; failing: number; ms: number }>();
  /** The tests that have failed under a mutant since they last passed on the right code. */
  readonly #suspect = new Set<string>();
  #lastEditAt = 0;

  private constructor(scratch: ScratchTree, deadline: number, env: Record<string, string>) {
    this.#scratch = scratch;
    this.#deadline = deadline;
    this.#env = env;
  }

  /** A mutant may write anywhere, so even outside a sandbox it gets a home folder of its own. Toolchains keep their caches in the real one. */
  static async create(scratch: ScratchTree, home: string, deadline: number): Promise<MutantBench> {
    if (worktreeAt(scratch.dir)?.sandbox) return new MutantBench(scratch, deadline, {});
    await mkdir(home, { recursive: true });
    const { env } = process;
    const cache =
      process.platform === 'darwin'
        ? join(homedir(), 'Library/Caches')
        : (env.XDG_CACHE_HOME ?? join(homedir(), '.cache'));
    const inHome = {
      CARGO_HOME: '.cargo',
      RUSTUP_HOME: '.rustup',
      GOPATH: 'go',
      GRADLE_USER_HOME: '.gradle',
      PYENV_ROOT: '.pyenv',
      PYTHONUSERBASE: '.local',
      ASDF_DATA_DIR: '.asdf',
      VOLTA_HOME: '.volta',
      npm_config_userconfig: '.npmrc',
    };
    const inCache = { GOCACHE: 'go-build', COREPACK_HOME: 'node/corepack', UV_CACHE_DIR: 'uv' };
    const kept = (folders: Record<string, string>, from: string) =>
      Object.entries(folders).map(([name, path]) => [name, env[name] ?? join(from, path)]);
    const own = ['HOME', 'XDG_CONFIG_HOME', 'XDG_DATA_HOME', 'XDG_STATE_HOME', 'XDG_CACHE_HOME'].map((name) => [
      name,
      home,
    ]);
    return new MutantBench(
      scratch,
      deadline,
      Object.fromEntries([...own, ...kept(inHome, homedir()), ...kept(inCache, cache)]),
    );
  }

  get isOutOfTime(): boolean {
    return Date.now() > this.#deadline;
  }

  /** Runs the tests in the files `only`, or all. A catch is a test that passes on the right code and fails on the mutant. */
  async try(variant: Variant, only: readonly string[] | undefined): Promise<MutantOutcome> {
    if (this.isOutOfTime) return { fate: 'not-tried' };
    const outcome = await this.#run(variant, only);
    // The tests may load what the build writes.
    if (outcome.fate === 'survived' && this.#scratch.buildFromNowOn()) {
      this.#controls.clear();
      return this.#run(variant, only);
    }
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

  async #run({ path, wrong, right }: Variant, only: readonly string[] | undefined): Promise<MutantOutcome> {
    const { passing, failing, ms } = await this.#control(only);
    const file = join(this.#scratch.dir, path);
    const reset = await this.#scratch.checkpoint();
    await this.#write(file, wrong);
    try {
      const { tests, problem } = await this.#scratch.run(only, {
        timeoutMs: ms * PATIENCE + GRACE_MS,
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
        (passing.size === 0 ? 'No test passes in a worktree.' : undefined);
      return reason ? { fate: 'unjudged', reason } : { fate: 'survived' };
    } finally {
      await reset();
      await this.#write(file, right);
    }
  }

  async #control(only: readonly string[] | undefined) {
    const known = this.#controls.get(String(only));
    if (known) return known;
    const started = Date.now();
    const tests = await this.#scratch.runWhole(only, { env: this.#env });
    const control = {
      passing: new Set([...byIdentity(tests)].flatMap(([id, { status }]) => (status === 'passed' ? id : []))),
      failing: countTests(tests).failed,
      ms: Date.now() - started,
    };
    this.#controls.set(String(only), control);
    return control;
  }

  /** Caches go by a file's size and the second of its last edit, so each version gets a second of its own. */
  async #write(file: string, text: string): Promise<void> {
    await writeFile(file, text);
    this.#lastEditAt = Math.max(this.#lastEditAt + 1, Date.now() / 1000);
    if (file.endsWith('.py')) await utimes(file, this.#lastEditAt, this.#lastEditAt);
  }
}
