import { posix } from 'node:path';
import { hasCode, messageOf } from '../../core/errors.js';
import { clip } from '../../core/text.js';
import { worktreeAt } from '../../git/open-worktrees.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding } from '../../git/trees.js';
import type { Source } from '../../syntax/source.js';
import { withTempDir } from '../../system/temp-dir.js';
import { type Baseline, isGreen } from '../baseline.js';
import type { ToolingFinding } from '../findings.js';
import type { ToolingEvidence } from '../measure.js';
import { isTitled, type TestCase } from '../reports/test-case.js';
import { type ChangedSource, changedSources } from '../shortcuts/fresh-code.js';
import { isTestPath } from '../tampering/paths.js';
import type { FileRevision } from '../tampering/revisions.js';
import { inTestWorktree, type TestWorktreeOptions } from '../test-worktree.js';
import { changedBranches, notEntered } from './branches.js';
import { isWithin, measureCoverage, type Probe } from './coverage.js';
import { tryOldCode } from './hunks.js';
import { variablesForHome } from './mutant-home.js';
import { MutantRunner } from './mutant-runner.js';
import { type ChangedFunction, changedFunctions } from './mutants.js';
import { areLoose, findIdleTests, type NewTest, readNewTests, readsSource } from './new-tests.js';
import { findStandIns } from './stand-ins.js';
import { tryMutants, unproved } from './try-mutants.js';
import { tryUndone, unreadCode } from './undone.js';
import { findUnused } from './unused.js';

export interface Proof {
  snapshot: Snapshot;
  baseline: Baseline | undefined;
  revisions: readonly FileRevision[];
  evidence: ToolingEvidence;
  /** The tests that the baseline did not have. */
  added: readonly TestCase[];
  options: TestWorktreeOptions;
}

/** The default time budget for mutants: this many times what the tools took, and at least a minute. */
const BUDGET = { times: 4, leastMs: 60_000 };

/** Finds what the tests do not prove about a change, by static analysis and by running them on mutants. */
export async function prove(proof: Proof): Promise<ToolingFinding[]> {
  const { snapshot, revisions, evidence, added, options } = proof;
  const [sources, newTests] = [await changedSources(revisions), await readNewTests(revisions, added)];
  const read = [
    ...findIdleTests(newTests),
    ...(await findUnused(snapshot, sources)),
    ...(await findStandIns(snapshot, sources, newTests)),
  ];
  const functions = sources.flatMap(changedFunctions);
  const unread = unreadCode(revisions);
  const hasEdits = sources.some(({ source, before, isFresh }) => before && isFresh(source.root));
  const note: ToolingFinding[] =
    functions.length + unread.length > 0
      ? []
      : [
          {
            rule: 'proof',
            severity: 'info',
            message: 'The change has no function to mutate.',
          },
        ];
  if (note.length > 0 && (!hasEdits || options.runner)) return [...read, ...note];
  if (options.runner)
    return [...read, unproved('Commands that go through your own `runner` cannot run in a worktree.')];

  const ms = evidence.commands.reduce((sum, { durationMs }) => sum + durationMs, 0);
  const { budgetMs = Math.max(BUDGET.leastMs, ms * BUDGET.times) } =
    typeof options.prove === 'object' ? options.prove : {};
  const deadline = Date.now() + budgetMs;
  const [paths, names] = [sources.map(({ source }) => source.path), functions.map(({ name }) => name)];
  const readers = newTests.filter((test) => readsSource(test, paths, names));
  const isIgnored = (test: TestCase) => readers.some(({ title }) => isTitled(test, title));
  try {
    const found = await inTestWorktree(snapshot.dir, snapshot.tree, { ...options, onlyBehaviour: true }, (worktree) =>
      withTempDir(async (home) => {
        const env = worktreeAt(worktree.dir)?.sandbox ? {} : await variablesForHome(home);
        const runner = new MutantRunner(worktree, { tests: evidence.tests, ms, isIgnored }, deadline, env);
        return [
          ...(await tryVersions(runner, proof, sources, functions, newTests)),
          ...(await tryUndone(runner, unread)),
        ];
      }),
    );
    return [...read, ...found, ...note];
  } catch (error) {
    if (!hasCode(error, 'inconclusive')) throw error;
    return [...read, unproved(`The tests cannot be run in a worktree. ${clip(messageOf(error), 800)}`)];
  }
}

async function tryVersions(
  runner: MutantRunner,
  proof: Proof,
  sources: readonly ChangedSource[],
  functions: readonly ChangedFunction[],
  newTests: readonly NewTest[],
): Promise<ToolingFinding[]> {
  const { baseline, revisions, evidence, added } = proof;
  const ran = [...new Set(evidence.tests.flatMap(({ file }) => file ?? []))];
  const changed = revisions.map(({ path }) => path).filter((path) => ran.includes(path));
  const near = await nearTests(functions, changed, ran, proof.snapshot);
  const branches = changedBranches(sources);
  const coverage = await measureCoverage(runner, [...functions, ...branches], { near, ran });

  const missed = branches.filter(coverage.isMissed);
  const dead = [...functions.filter(coverage.isMissed), ...missed];
  const isNested = (branch: Probe) =>
    dead.some((outer) => outer !== branch && isWithin(outer, branch.source, branch.code));
  const trial = { functions, coverage, missed, near, areLoose: newTests.length > 0 && areLoose(newTests) };
  const findings = [
    ...missed.filter((branch) => !isNested(branch)).map(notEntered),
    ...(functions.length > 0 ? await tryMutants(runner, trial) : []),
  ];

  const failing = functions.filter(({ source, code }) =>
    findings.some(
      ({ rule, location }) =>
        rule === 'untested-change' && location?.file === source.path && location.line === source.lineAt(code.start),
    ),
  );
  const isReported = (source: Source, line: number) =>
    [...failing, ...missed].some(
      (each) =>
        each.source === source && source.lineAt(each.code.start) <= line && line <= source.lineAt(each.code.end),
    );
  // A test that passed on the old code cannot notice a revert to it, so only the changed test files need to run.
  const areOldGreen = baseline && isGreen(baseline) && baseline.frozen.length === 0;
  const testPaths = revisions.filter(({ path, status }) => isTestPath(path) && status !== 'deleted');
  const isKnown =
    areOldGreen && testPaths.length === changed.length && added.every(({ file = '' }) => changed.includes(file));
  const only = isKnown && changed.length < ran.length ? changed : undefined;
  const hasNewTests = added.length > 0 && failing.length === 0;
  return [...findings, ...(await tryOldCode(runner, { sources, only, hasNewTests, isReported }))];
}

/**
 * The test files that changed, or else those that mention a changed function or are named after its file. Absent if
 * that is none of them, or too many to save time.
 */
async function nearTests(
  functions: readonly ChangedFunction[],
  changed: string[],
  ran: readonly string[],
  { dir, tree }: Snapshot,
): Promise<string[] | undefined> {
  if (changed.length > 0) return changed.length < ran.length ? changed : undefined;
  const naming = (await Promise.all(functions.slice(0, 20).map(({ name }) => filesHolding(dir, tree, name)))).flat();
  const stems = functions.map(({ source }) => posix.parse(source.path).name);
  const near = ran.filter((file) => naming.includes(file) || stems.some((stem) => posix.basename(file).includes(stem)));
  return near.length > 0 && near.length < ran.length / 2 ? near : undefined;
}
