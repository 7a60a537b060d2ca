import { hasCode } from '../core/errors.js';
import type { Finding, Verdict } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import { excerpt } from '../core/text.js';
import { treeOf } from '../git/repository.js';
import type { Contents, Worktree } from '../git/worktree/worktree.js';
import { type Baseline, toBaseline } from '../tooling/baseline.js';
import type { ToolingFinding } from '../tooling/findings.js';
import type { ToolingGateOptions } from '../tooling/options.js';
import { ToolingGate } from '../tooling/tooling-gate.js';
import type { Waiver } from '../tooling/waivers.js';
import { placeCandidate } from './in-worktree.js';
import { without } from './verdicts.js';

/**
 * Rules that only a test run reveals, so a clean merge can trigger them. Other waivable findings are about lines that a
 * gate has already read.
 */
export const LOST_TESTS = ['test-removed', 'test-skipped'];

const passesIn = ({ tests }: Baseline) => tests.filter(({ status }) => status === 'passed').length;
const failuresIn = ({ commands, tests }: Baseline) =>
  commands.filter(({ exitCode }) => exitCode !== 0).length + tests.filter(({ status }) => status === 'failed').length;

/** Runs the project's tools on the commits of a branch, and caches each tree's results as its baseline. */
export class BranchTools {
  /** Whether commits are checked without the user's ignored files. The first baseline settles it. */
  omitsIgnoredFiles: boolean | undefined;
  readonly #baselines = new Map<string, Promise<Baseline>>();

  /** `isIgnored` picks the findings that the user has switched off. */
  constructor(
    private readonly options: ToolingGateOptions,
    private readonly isIgnored: (finding: Finding) => boolean = () => false,
  ) {}

  /** @throws with the code `inconclusive` when the tools cannot be run on the commit. */
  async baselineAt(commit: string | undefined, worktree: Worktree, signal: AbortSignal): Promise<Baseline> {
    const tree = await treeOf(worktree.repository.checkout, commit);
    const take = async (omitsIgnoredFiles: boolean) => {
      await worktree.inTurn(() => worktree.place({ tree, head: commit, omitsIgnoredFiles }, signal));
      return new ToolingGate(this.options).baselineOf({ dir: worktree.dir, base: tree, tree }, signal);
    };
    const baseline =
      this.#baselines.get(tree) ??
      (this.omitsIgnoredFiles === undefined ? this.#takeFirst(take, worktree) : take(this.omitsIgnoredFiles));
    this.#baselines.set(tree, baseline);
    return baseline.catch((error) => {
      this.#baselines.delete(tree);
      throw error;
    });
  }

  /**
   * Takes the first baseline. The user's ignored files are included in checks only if the project already needs them,
   * so that new work cannot come to depend on one.
   */
  async #takeFirst(take: (omitsIgnoredFiles: boolean) => Promise<Baseline>, worktree: Worktree): Promise<Baseline> {
    const first = take(true);
    const bare = await first.catch((error) => (hasCode(error, 'inconclusive') ? undefined : Promise.reject(error)));
    const full = (!bare || failuresIn(bare) > 0) && (await worktree.getsIgnoredFiles()) && (await take(false));
    const needsThem = full && (!bare || failuresIn(full) < failuresIn(bare) || passesIn(full) > passesIn(bare));
    const baseline = needsThem ? full : await first;
    this.omitsIgnoredFiles = !needsThem;
    return baseline;
  }

  /** A tree's cached baseline, if this process has run the tools on it. */
  known(tree: string): Promise<Baseline> | undefined {
    return this.#baselines.get(tree);
  }

  remember(baseline: Baseline): void {
    this.#baselines.set(baseline.tree, Promise.resolve(baseline));
  }

  /**
   * Checks that a commit installs and does no worse than a baseline. Waivable errors in its diff, such as a weakened
   * test, do not fail it, and are returned as `tampering`.
   */
  async check(
    contents: Contents,
    { baseline, waivers = [] }: { baseline: Baseline; waivers?: readonly Waiver[] },
    worktree: Worktree,
    signal: AbortSignal,
  ): Promise<Verdict & { tampering?: Finding[] }> {
    const failure = await placeCandidate(worktree, { ...contents, omitsIgnoredFiles: this.omitsIgnoredFiles }, signal);
    if (failure) return failure;
    const { options } = this;
    const gate = new ToolingGate({
      ...options,
      prove: false,
      mustPass: [],
      waiverReviewer: undefined,
      waivers: [...(options.waivers ?? []), ...waivers],
      baseline,
    });
    const whole = await gate.check(
      { dir: worktree.dir, base: baseline.tree, tree: contents.tree },
      { scope: passThrough(signal), isPlaced: true },
    );
    const isTampering = ({ waiverId, severity, rule }: ToolingFinding) =>
      waiverId !== undefined && severity === 'error' && !LOST_TESTS.includes(rule);
    const hadNoTests = ({ rule }: Finding) => rule === 'no-tests' && passesIn(baseline) === 0;
    const verdict = without(whole, (finding) => isTampering(finding) || hadNoTests(finding) || this.isIgnored(finding));
    if (verdict.status === 'passed') this.remember(toBaseline(verdict));
    return { ...verdict, tampering: whole.findings.filter(isTampering) };
  }
}

/** A verdict's first three errors, or warnings if it did not fail, on one line. */
export function problemsIn({ findings, status }: Verdict): string {
  const worst = findings.filter(({ severity }) => severity === (status === 'failed' ? 'error' : 'warning'));
  return worst
    .slice(0, 3)
    .map(({ message }) => excerpt(message, 300))
    .join(' ');
}
