import { excerpt, listed, plural } from '../../core/text.js';
import { type ToolingFinding, waivable, warning } from '../findings.js';
import type { Branch } from './branches.js';
import { type ChangeCoverage, isWithin } from './coverage.js';
import type { MutantOutcome, MutantRunner } from './mutant-runner.js';
import { type ChangedFunction, type Mutant, variantOf } from './mutants.js';

const MAX_SLIPS = 2;

/** The inputs of `tryMutants`. */
export interface MutantTrial {
  functions: readonly ChangedFunction[];
  coverage: ChangeCoverage;
  /** The branches that no test enters. A mutant there could only survive. */
  missed: readonly Branch[];
  /** The likeliest test files, for a function whose covering tests are not known. */
  near: string[] | undefined;
  /** Whether the new tests may check no more than a result's type. */
  areLoose: boolean;
}

export function unproved(reason: string): ToolingFinding {
  return warning(
    'not-proved',
    `Nothing was proved of the changed code. ${reason}`,
    'Raise the budget, or set `carry` or `setup` for the worktree.',
  );
}

/** Empties each changed function. Where the tests notice that, it also tries mutants with small mistakes. */
export async function tryMutants(runner: MutantRunner, trial: MutantTrial): Promise<ToolingFinding[]> {
  const { functions, coverage, missed, near } = trial;
  const findings: ToolingFinding[] = [];
  const open: string[] = [];
  const noticed = new Map<ChangedFunction, string[] | undefined>();

  for (const each of functions) {
    const { outcome, only } = coverage.isMissed(each)
      ? { outcome: { fate: 'survived' } as const, only: undefined }
      : await tryEmptied(runner, each.emptied, coverage.testsOf(each) ?? near);
    const constant = outcome.fate === 'noticed' && trial.areLoose && (await survivingConstant(runner, each, only));
    if (outcome.fate === 'survived' || constant) findings.push(unnoticed(each, constant || each.emptied[0]));
    else if (outcome.fate === 'noticed') noticed.set(each, only);
    else open.push(`${each.name} (${outcome.fate === 'unjudged' ? excerpt(outcome.reason, 120) : 'the time ran out'})`);
  }
  const judged = functions.length - open.length;
  if (judged === 0) return [unproved(`Not judged: ${listed(open, 5)}`)];

  const isEntered = ({ source, at }: Mutant) => !missed.some((branch) => isWithin(branch, source, at));
  const fates: MutantOutcome['fate'][] = [];
  for (const [each, only] of noticed) {
    for (const slip of each.slips.filter(isEntered).slice(0, MAX_SLIPS)) {
      const { fate } = await runner.try([variantOf(slip)], only);
      fates.push(fate);
      if (fate === 'survived') findings.push(survivor(each, slip, only));
    }
  }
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

/** Tries a function's emptied mutants. One that is noticed is enough: another may be right by chance for the tests. */
async function tryEmptied(runner: MutantRunner, mutants: readonly Mutant[], near: string[] | undefined) {
  let outcome: MutantOutcome = { fate: 'unjudged', reason: 'Its body is already empty.' };
  // Only the whole suite can show that no test notices.
  for (const only of near ? [near, undefined] : [undefined]) {
    const fates: MutantOutcome[] = [];
    for (const mutant of mutants) {
      const fate = await runner.try([variantOf(mutant)], only);
      if (fate.fate === 'noticed' || fate.fate === 'not-tried') return { outcome: fate, only };
      fates.push(fate);
    }
    outcome = fates.find(({ fate }) => fate === 'unjudged') ?? fates[0] ?? outcome;
    if (outcome.fate === 'unjudged') break;
  }
  return { outcome, only: undefined };
}

async function survivingConstant(runner: MutantRunner, { constant }: ChangedFunction, only: string[] | undefined) {
  for (const mutant of constant)
    if ((await tryEmptied(runner, [mutant], only)).outcome.fate === 'survived') return mutant;
  return undefined;
}

function unnoticed({ name, source, code }: ChangedFunction, mutant: Mutant | undefined): ToolingFinding {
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
