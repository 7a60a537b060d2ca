import { invalid } from '../core/errors.js';
import { type Finding, type Gate, type GateContext, hasErrors, type Verdict } from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import { lazily } from '../core/lazily.js';
import { expectKeys, expectOption } from '../core/options.js';
import { passThrough, type Scope } from '../core/scope.js';
import { plural } from '../core/text.js';
import { pinBaseline } from '../git/refs.js';
import { currentTree, isSnapshot, type Snapshot, takeSnapshot } from '../git/snapshot.js';
import { withWorktree } from '../git/worktree/lend.js';
import { afterRed, type Baseline, toBaseline } from './baseline.js';
import type { ToolCommand } from './detect/command.js';
import { INCONCLUSIVE_RULES, type ToolingFinding } from './findings.js';
import type { ToolingEvidence } from './measure.js';
import { checkOptions, type ToolingGateOptions } from './options.js';
import { countTests, WHOLE_COMMAND } from './reports/test-case.js';
import { expandWaivers, groupWaivers, type WaiverGroup } from './waiver-groups.js';
import { applyWaivers, askForWaivers, type UsedWaiver, withReasons } from './waivers.js';

/** A {@link ToolingGate}'s verdict. */
export interface ToolingVerdict extends Verdict, ToolingEvidence {
  kind: 'tooling';
  findings: ToolingFinding[];
  waivers: UsedWaiver[];
  /** Ids that each waive several findings at once. */
  waiverGroups?: WaiverGroup[];
  /** After a red check that passed, the baseline for the implementation. */
  next?: Baseline;
}

/**
 * Runs a project's real build, type checker, linter and tests, and compares the results and the change with a baseline.
 * Commands get no secrets. In a worktree they run in its sandbox, and in any other directory with your rights.
 */
export class ToolingGate implements Gate<Snapshot | string, ToolingVerdict> {
  readonly name: string;
  readonly maxAttempts?: number;
  readonly #options: ToolingGateOptions;
  /** Baselines that were taken again, by the tree that a change began from. */
  readonly #retaken = new Map<string, Baseline>();

  constructor(options: ToolingGateOptions = {}) {
    checkOptions(options);
    this.name = options.name ?? 'tooling';
    this.maxAttempts = options.maxAttempts;
    this.#options = options;
  }

  /** A fingerprint of the options that decide what the gate runs and requires. */
  get version(): string {
    const { commands, skip, coverage, prove, frozen, maxFileLines, mustPass } = this.#options;
    return fingerprint([commands, skip, coverage, Boolean(prove), frozen, maxFileLines, mustPass]);
  }

  /** @internal */
  get options(): ToolingGateOptions {
    return this.#options;
  }

  /** The commands that would be run in `dir`, and the programs, packages and services that are missing. Runs nothing. */
  async preflight(dir: string): Promise<{ commands: ToolCommand[]; missing: Finding[]; missingPackages: string[] }> {
    const { survey } = await import('./survey.js');
    const { tools, problems, uninstalled } = await survey(dir, this.#options, passThrough().signal);
    return { commands: tools, missing: problems, missingPackages: uninstalled };
  }

  /**
   * Runs the tools before the work begins. What fails now will be reported, but not blamed on the work. If the work has
   * already begun, pass `base`: the tools then run in a worktree, on the merge base of HEAD and that revision, and a
   * result with no failure is cached.
   */
  async baseline(dir: string, options: { signal?: AbortSignal; base?: string } = {}): Promise<Baseline> {
    expectKeys('baseline', options, 'signal base');
    const { signal = passThrough().signal, base } = options;
    // Do not compare with the checkout, which may already hold the work. `check` makes that comparison later.
    const take = async (where: string) => this.baselineOf(await takeSnapshot(where), signal, false);
    if (base !== undefined)
      return (await import('./base-baseline.js')).baselineAtBase(dir, base, { ...this.#options, signal }, take);
    const baseline = await take(dir);
    await pinBaseline(dir, baseline.tree);
    return baseline;
  }

  /** @internal Takes a baseline without pinning its tree, which is therefore kept no longer than the run. */
  async baselineOf(snapshot: Snapshot, signal: AbortSignal, comparesWithCheckout = true): Promise<Baseline> {
    return (await import('./take-baseline.js')).takeBaseline(snapshot, this.#options, signal, comparesWithCheckout);
  }

  /** The same gate with another baseline: the given one, or the state that a verdict vouches for. */
  against(baseline: Baseline | ToolingVerdict): ToolingGate {
    return new ToolingGate({
      ...this.#options,
      baseline:
        'kind' in baseline ? (baseline.next ?? toBaseline(baseline, this.#options.baseline?.takenAt)) : baseline,
    });
  }

  /** Checks a directory as it is now, or a snapshot that its checkout still matches. */
  check(subject: Snapshot | string, context: GateContext = {}): Promise<ToolingVerdict> {
    return this.#check(subject, context, false);
  }

  /**
   * A gate for tests that are written first: it passes when new tests fail and nothing else is harmed. Give its verdict
   * to `against`, and those tests are frozen and must pass.
   */
  red(): Pick<ToolingGate, 'name' | 'maxAttempts' | 'check'> {
    expectOption(
      this.#options.baseline,
      'baseline',
      'given for a red check, to tell the new tests from the old',
      undefined,
    );
    return {
      name: 'red',
      maxAttempts: this.maxAttempts,
      check: (subject, context = {}) => this.#check(subject, context, true),
    };
  }

  /**
   * Takes the baseline again on the tree where the change began, if that differs. A baseline of the user's checkout
   * includes their uncommitted work, and the author must not be blamed for its absence.
   */
  async #baselineFor(subject: Snapshot | string, startTree: string | undefined, scope: Scope) {
    const { baseline, checkout } = this.#options;
    if (!baseline || !startTree || baseline.tree === startTree || !isSnapshot(subject)) return baseline;
    const { frozen } = baseline;
    const retaken = await scope.step(
      'baseline',
      ({ signal }) =>
        this.#retaken.get(startTree) ??
        withWorktree(subject.dir, startTree, { ...checkout, signal }, (dir) =>
          this.baselineOf({ dir, base: startTree, tree: startTree }, signal),
        ),
    );
    this.#retaken.set(startTree, retaken);
    const isFrozen = ({ file = '' }: { file?: string }) => frozen.includes(file);
    return {
      ...retaken,
      frozen,
      tests: [...retaken.tests.filter((test) => !isFrozen(test)), ...baseline.tests.filter(isFrozen)],
    };
  }

  async #check(subject: Snapshot | string, context: GateContext, isRed: boolean): Promise<ToolingVerdict> {
    expectOption(typeof subject === 'string' || isSnapshot(subject), 'subject', 'a directory or a Snapshot', subject);
    const { waiverReviewer } = this.#options;
    const { scope = passThrough(), author } = context;
    if (waiverReviewer && waiverReviewer.name === author?.name)
      throw invalid(`${author.name} is the author, and so cannot review waivers.`);

    const baseline = await this.#baselineFor(subject, context.startTree, scope);
    const options = { ...this.#options, baseline };
    const { snapshot, examined } = await scope.step(
      'tools',
      async ({ signal }) => {
        const snapshot =
          typeof subject === 'string'
            ? await takeSnapshot(subject)
            : { dir: subject.dir, base: subject.base, tree: subject.tree, leftOut: subject.leftOut };
        const { examine, examineText } = await loadExaminer();
        // A static check needs only the tree, which may be the staged files and so differ from the checkout.
        if (this.#options.static) return { snapshot, examined: await examineText(snapshot, options) };
        // With `isPlaced`, the snapshot was just checked out in a worktree, so the files are known to match.
        const isCurrent =
          typeof subject === 'string' || context.isPlaced || (await currentTree(snapshot)) === snapshot.tree;
        return { snapshot, examined: isCurrent ? await examine(snapshot, options, isRed, signal) : undefined };
      },
      { input: subject },
    );
    if (!examined) return staleVerdict(snapshot);

    const { findings: raw, added, changedTestFiles, ...evidence } = examined;
    // The previous verdict's waivers still apply if the tree is the same.
    const previous = context.previous as ToolingVerdict | undefined;
    const change = { ...snapshot, base: baseline?.tree ?? snapshot.base };
    const given = [...(this.#options.waivers ?? []), ...(previous?.tree === snapshot.tree ? previous.waivers : [])];
    const waivers = await expandWaivers(given, raw, change);
    const open = applyWaivers(raw, waivers, author?.name).findings;
    const granted = waiverReviewer
      ? await askForWaivers(waiverReviewer, open, change, { ...context, inputs: withReasons(subject, context), scope })
      : [];
    const { findings, used } = applyWaivers(raw, [...waivers, ...granted], author?.name);
    const status = hasErrors(findings) ? 'failed' : findings.some(isDoubt) ? 'inconclusive' : 'passed';
    const next =
      isRed && baseline && status === 'passed' ? afterRed(baseline, evidence, added, changedTestFiles) : undefined;
    return {
      kind: 'tooling',
      status,
      summary: this.#options.static
        ? `Nothing was run. The change was only read, on tree ${snapshot.tree.slice(0, 10)}`
        : summarise(evidence, baseline),
      findings:
        status === 'inconclusive' ? findings.toSorted((a, b) => Number(isDoubt(b)) - Number(isDoubt(a))) : findings,
      ...evidence,
      waivers: used,
      waiverGroups: groupWaivers(raw, findings),
      next,
    };
  }
}

const isDoubt = ({ rule }: Finding) => INCONCLUSIVE_RULES.has(rule);

/** The readers of reports and source code are loaded on first use. */
const loadExaminer = lazily(() => import('./examine.js'));

function staleVerdict({ tree }: Snapshot): ToolingVerdict {
  const message = 'The checkout has changed since the snapshot was taken, so the tools would check something else.';
  const findings: Finding[] = [{ rule: 'checkout-changed', severity: 'warning', message, fix: 'Take a new snapshot.' }];
  return {
    kind: 'tooling',
    status: 'inconclusive',
    summary: message,
    findings,
    tree,
    commands: [],
    tests: [],
    ignoredConfig: {},
    waivers: [],
  };
}

function summarise({ commands, tests, tree }: ToolingEvidence, baseline: Baseline | undefined): string {
  const seen = tests.filter(({ name }) => name !== WHOLE_COMMAND);
  const { passed, skipped } = countTests(seen);
  const compared = baseline ? '' : ', with no baseline to show tampering';
  const counted =
    seen.length === 0 && tests.length > 0
      ? 'Only exit codes were seen'
      : `${passed} of ${plural(seen.length, 'test')} passed${skipped > 0 ? ` and ${skipped} skipped` : ''}`;
  return `${counted} in ${plural(commands.length, 'command')}, on tree ${tree.slice(0, 10)}${compared}`;
}
