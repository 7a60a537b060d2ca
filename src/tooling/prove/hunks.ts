import { structuredPatch } from 'diff';
import { excerpt, listed } from '../../core/text.js';
import { findAll } from '../../syntax/code.js';
import { readSource, type Source } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { ChangedSource } from '../shortcuts/fresh-code.js';
import type { MutantRunner, Variant } from './mutant-runner.js';

/** One run of changed lines in an old file. */
interface Hunk {
  source: Source;
  line: number;
  removed: string[];
  added: string[];
  /** The file with only this hunk reverted. */
  undone: Variant;
}

/** The inputs of `tryOldCode`. */
export interface OldCodeTrial {
  sources: readonly ChangedSource[];
  /** The test files that could tell the new code from the old. Absent if any could. */
  only: string[] | undefined;
  hasNewTests: boolean;
  /** Whether a line has a finding already. */
  isReported(source: Source, line: number): boolean;
}

const MAX_HUNKS = 6;
/** Matches a line that sets a version number, which no test should have to repeat. */
const VERSION = /version\w*\b.*["']v?\d+\.\d[^"']*["']/i;

/** Checks that the tests fail when the change is reverted: first as a whole, and then hunk by hunk. */
export async function tryOldCode(runner: MutantRunner, trial: OldCodeTrial): Promise<ToolingFinding[]> {
  const { sources, only, hasNewTests, isReported } = trial;
  const edited = sources.flatMap(({ source, before }) =>
    before && before.root.id !== source.root.id ? { source, before } : [],
  );
  const all = (await Promise.all(edited.map(({ source, before }) => hunksOf(before, source)))).flat();
  const hunks = all
    .filter(({ source, line }) => !isReported(source, line))
    // Pure deletions go first, since tests are the likeliest to miss them.
    .sort((a, b) => Number(a.added.length > 0) - Number(b.added.length > 0))
    .slice(0, MAX_HUNKS);
  if (only?.length === 0) return hunks.map(unnoticed);

  // Skip this if a file is new: its tests could not load without it, which proves nothing. Mutants judge them.
  if (hasNewTests && all.length > 0 && sources.every(({ before }) => before)) {
    const variants = edited.map(({ source: { path, text }, before }) => ({ path, right: text, wrong: before.text }));
    const { fate } = await runner.try(variants, only);
    if (fate === 'survived') return [noTestFails(variants, all[0])];
    if (fate === 'noticed' && all.length === 1) return [];
  }
  const findings: ToolingFinding[] = [];
  for (const hunk of hunks)
    if ((await runner.try([hunk.undone], only)).fate === 'survived') findings.push(unnoticed(hunk));
  return findings;
}

/** The hunks that change the behaviour of existing code, unlike a new function, an import, a comment or a type. */
async function hunksOf(before: Source, source: Source): Promise<Hunk[]> {
  const { path, text, language } = source;
  const lines = text.split('\n');
  const patch = structuredPatch(path, path, before.text, text, '', '', { context: 0, maxEditLength: 2000 });
  const namesIn = (file: Source) =>
    findAll(file.root, (code) => language.declares(code) !== undefined || /^method_/.test(code.type)).length;
  const codeOf = (file: Source) => file.root.children.flatMap((code) => (language.imports(code) ? [] : code.id)).join();
  const current = { code: codeOf(source), names: namesIn(source) };
  const found: Hunk[] = [];
  for (const { newStart, newLines, lines: own } of patch?.hunks.slice(0, MAX_HUNKS * 5) ?? []) {
    const [removed = [], added = []] = ['-', '+'].map((sign) =>
      own.flatMap((each) => (each[0] === sign ? each.slice(1) : [])),
    );
    if (removed.length > 0 && [...removed, ...added].every((line) => VERSION.test(line))) continue;
    const wrong = lines.toSpliced(newStart - 1, newLines, ...removed).join('\n');
    const undone = await readSource(path, wrong);
    if (!undone || undone.errorAt !== undefined || codeOf(undone) === current.code) continue;
    if (
      removed.join('').trim() === '' &&
      namesIn(undone) < current.names &&
      !/^\s*(?:if|for|while)\b/.test(added.join(''))
    )
      continue;
    found.push({
      source,
      line: Math.min(newStart, lines.length),
      removed,
      added,
      undone: { path, wrong, right: text },
    });
  }
  return found;
}

function unnoticed({ source: { path }, line, removed, added }: Hunk): ToolingFinding {
  const what =
    added.join('').trim() === ''
      ? `that this was taken out of ${path}: ${excerpt(removed.join(' '), 140)}`
      : `when this change to ${path} is undone: ${excerpt(added.join(' '), 140)}`;
  return {
    rule: 'hunk-unnoticed',
    severity: 'warning',
    message: `No test notices ${what}`,
    fix: 'If it changes behaviour, add a test that needs it, or leave it out.',
    location: { file: path, line },
  };
}

function noTestFails(variants: readonly Variant[], first: Hunk | undefined): ToolingFinding {
  const paths = listed(
    variants.map(({ path }) => path),
    5,
  );
  return waivable(
    'no-test-fails',
    `No new test fails without the change: they all pass with ${paths} as it was.`,
    'Add a test of what the change makes different.',
    { file: first?.source.path, line: first?.line },
    variants.map(({ right }) => right).join(),
  );
}
