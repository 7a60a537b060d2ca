import { posix } from 'node:path';
import { hasCode, messageOf } from '../../core/errors.js';
import { clip, excerpt, listed, plural } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding } from '../../git/trees.js';
import { withScratch } from '../../system/scratch.js';
import { type ToolingFinding, waivable, warning } from '../findings.js';
import type { ToolingEvidence } from '../measure.js';
import type { TestCase } from '../reports/test-case.js';
import { inScratchTree, type ScratchTreeOptions } from '../scratch-tree.js';
import { changedSources } from '../shortcuts/fresh-code.js';
import type { FileRevision } from '../tampering/revisions.js';
import { MutantBench, type MutantOutcome } from './bench.js';
import { type ChangedFunction, changedFunctions, type Mutant, variantOf } from './mutants.js';
import { findIdleTests } from './new-tests.js';
import { tryUndone, unreadCode } from './undone.js';

export interface Proof {
  snapshot: Snapshot;
  revisions: readonly FileRevision[];
  evidence: ToolingEvidence;
  /** The tests that the baseline did not have. */
  added: readonly TestCase[];
  options: ScratchTreeOptions;
}

/** By default, this many times what the tools took, and at least a minute. */
const BUDGET = { times: 4, leastMs: 60_000 };

/** Would the tests notice if the new code were wrong? Each changed function is emptied, and then given small mistakes. */
export async function prove(proof: Proof): Promise<ToolingFinding[]> {
  const { snapshot, revisions, evidence, added, options } = proof;
  const idle = await findIdleTests(revisions, added);
  const functions = (await changedSources(revisions)).flatMap(changedFunctions);
  const unread = unreadCode(revisions);
  if (functions.length + unread.length === 0)
    return [
      ...idle,
      { rule: 'proof', severity: 'info', message: 'The change has no function whose tests could be put to the proof.' },
    ];
  if (options.runner)
    return [...idle, unproved('Commands that go through your own `runner` cannot run in a worktree.')];

  const toolsMs = evidence.commands.reduce((sum, { durationMs }) => sum + durationMs, 0);
  const { budgetMs = Math.max(BUDGET.leastMs, toolsMs * BUDGET.times) } =
    typeof options.prove === 'object' ? options.prove : {};
  const deadline = Date.now() + budgetMs;
  try {
    const found = await inScratchTree(snapshot.dir, snapshot.tree, { ...options, onlyBehaviour: true }, (scratch) =>
      withScratch(async (home) => {
        const bench = await MutantBench.create(scratch, home, deadline);
        return [
          ...(functions.length > 0 ? await tryAll(bench, functions, proof) : []),
          ...(await tryUndone(bench, unread)),
        ];
      }),
    );
    return [...idle, ...found];
  } catch (error) {
    if (!hasCode(error, 'inconclusive')) throw error;
    return [...idle, unproved(`The tests cannot be run in a worktree. ${clip(messageOf(error), 800)}`)];
  }
}

function unproved(reason: string): ToolingFinding {
  return warning(
    'not-proved',
    `Nothing was proved of the changed code. ${reason}`,
    'Raise the budget, or set `carry` or `setup` for the worktree.',
  );
}

async function tryAll(
  bench: MutantBench,
  functions: readonly ChangedFunction[],
  proof: Proof,
): Promise<ToolingFinding[]> {
  const findings: ToolingFinding[] = [];
  const open: string[] = [];
  const noticed = new Map<ChangedFunction, string[] | undefined>();
  let judged = 0;

  for (const each of functions) {
    const near = await nearTests(each, proof);
    const { outcome, only } = await tryEmptied(bench, each.emptied, near);
    if (outcome.fate === 'noticed') noticed.set(each, only);
    if (outcome.fate === 'survived') findings.push(unnoticed(each));
    else if (outcome.fate === 'unjudged') open.push(`${each.name} (${excerpt(outcome.reason, 120)})`);
    else if (outcome.fate === 'not-tried') open.push(`${each.name} (the time ran out)`);
    if (outcome.fate === 'survived' || outcome.fate === 'noticed') judged++;
  }

  const fates: MutantOutcome['fate'][] = [];
  for (const [each, only] of noticed) {
    for (const slip of each.slips) {
      const { fate } = await bench.try(variantOf(slip), only);
      fates.push(fate);
      if (fate === 'survived') findings.push(survivor(each, slip, only));
    }
  }
  if (judged === 0) return [unproved(`Not judged: ${listed(open, 5)}`)];
  const count = (wanted: string) => fates.filter((fate) => fate === wanted).length;
  const skipped = count('not-tried') > 0 ? ` The time ran out before ${count('not-tried')} more.` : '';
  const message = `The tests noticed ${noticed.size} of ${plural(judged, 'emptied function')}, and ${count('noticed')} of ${plural(count('noticed') + count('survived'), 'small mistake')}.${skipped}`;
  const rest =
    open.length > 0
      ? [
          warning(
            'partly-proved',
            `These changed functions were not judged: ${listed(open, 10)}`,
            'Raise the budget, or review their tests yourself.',
          ),
        ]
      : [];
  return [...findings, ...rest, { rule: 'proof', severity: 'info', message }];
}

/** One emptied version that the tests notice is enough, since another may happen to be right for their cases. */
async function tryEmptied(bench: MutantBench, mutants: readonly Mutant[], near: string[] | undefined) {
  let outcome: MutantOutcome = { fate: 'unjudged', reason: 'It has no emptier version.' };
  // Only the whole suite can show that no test notices.
  for (const only of near ? [near, undefined] : [undefined]) {
    const fates: MutantOutcome[] = [];
    for (const mutant of mutants) {
      const fate = await bench.try(variantOf(mutant), only);
      if (fate.fate === 'noticed' || fate.fate === 'not-tried') return { outcome: fate, only };
      fates.push(fate);
    }
    outcome = fates.find(({ fate }) => fate === 'unjudged') ?? fates[0] ?? outcome;
    if (outcome.fate === 'unjudged') break;
  }
  return { outcome, only: undefined };
}

/** The test files that changed, and those that name the function or are named after its file. Absent if that is all or none. */
async function nearTests(
  { name, source }: ChangedFunction,
  { snapshot, revisions, evidence }: Proof,
): Promise<string[] | undefined> {
  const ran = new Set(evidence.tests.flatMap(({ file }) => file ?? []));
  const changed = revisions.map(({ path }) => path).filter((path) => ran.has(path));
  if (changed.length > 0 && changed.length < ran.size) return changed;
  const stem = posix.parse(source.path).name;
  const naming = await filesHolding(snapshot.dir, snapshot.tree, name);
  const near = [...ran].filter((file) => naming.includes(file) || posix.basename(file).includes(stem));
  return near.length > 0 && near.length < ran.size / 2 ? near : undefined;
}

function unnoticed({ name, source, code, emptied }: ChangedFunction): ToolingFinding {
  const [mutant] = emptied;
  const head = source.text.slice(code.start, mutant?.at.start);
  const message = `No test notices when ${name} in ${source.path} does nothing.`;
  const fix = 'Add a test that fails for that version, by checking what the function returns or does.';
  const finding = waivable(
    'untested-change',
    message,
    fix,
    { file: source.path, line: source.lineAt(code.start) },
    String(code.id),
  );
  return {
    ...finding,
    message: `${message} Every test passed with this in its place:\n${excerpt(head, 200)} ${excerpt(mutant?.replacement ?? '', 60)}`,
  };
}

function survivor(
  { name }: ChangedFunction,
  { source, at, replacement }: Mutant,
  only: readonly string[] | undefined,
): ToolingFinding {
  const line = source.lineAt(at.start);
  const lineEnd = source.text.indexOf('\n', at.end);
  const wrong =
    source.text.slice(source.text.lastIndexOf('\n', at.start) + 1, at.start) +
    replacement +
    source.text.slice(at.end, lineEnd < 0 ? undefined : lineEnd);
  const message = `${only ? `The tests of ${listed(only, 3)} do not notice` : 'No test notices'} this mistake in ${name}: ${excerpt(wrong, 160)}`;
  return {
    ...warning('mutant-survived', message, 'Add a case that tells the two apart, if one can.'),
    location: { file: source.path, line },
  };
}
