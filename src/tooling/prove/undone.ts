import { listed } from '../../core/text.js';
import { languageOf } from '../../syntax/source.js';
import { type ToolingFinding, waivable, warning } from '../findings.js';
import { isProductCode } from '../shortcuts/fresh-code.js';
import type { FileRevision } from '../tampering/revisions.js';
import type { MutantRunner } from './mutant-runner.js';

const linesOfCode = (text = '') =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^(?:#|\/[/*]|\*|--)/.test(line));

/** The changed files of the product that are in a language which we cannot parse. */
export function unreadCode(revisions: readonly FileRevision[]): FileRevision[] {
  return revisions.filter(
    ({ path, before, now, isHuge }) =>
      now &&
      !isHuge &&
      isProductCode(path) &&
      !languageOf(path) &&
      linesOfCode(before).join() !== linesOfCode(now).join(),
  );
}

/** Tries reverting each file as a whole, which is the only mutant that needs no parser. */
export async function tryUndone(runner: MutantRunner, revisions: readonly FileRevision[]): Promise<ToolingFinding[]> {
  const findings: ToolingFinding[] = [];
  const open: string[] = [];
  for (const { path, before = '', now = '' } of revisions) {
    const { fate } = await runner.try([{ path, wrong: before, right: now }], undefined);
    if (fate !== 'noticed' && fate !== 'survived') open.push(path);
    if (fate !== 'survived') continue;
    const message = `No test notices when the change to ${path} is undone.`;
    const finding = waivable('untested-change', message, 'Add a test that fails without it.', { file: path }, now);
    // A change that also takes lines away may be a refactoring, which no test should notice.
    const kept = new Set(linesOfCode(now));
    findings.push(
      linesOfCode(before).every((line) => kept.has(line))
        ? finding
        : { ...finding, severity: 'warning', waiverId: undefined },
    );
  }
  if (revisions.length === 0) return [];
  const paths = listed(
    revisions.map(({ path }) => path),
    5,
  );
  const rest = open.length > 0 ? ` Even that could not be judged for ${listed(open, 5)}.` : '';
  const message = `No mutants can be made in the language of ${paths}, so each file's change was only undone as a whole.${rest}`;
  return [...findings, warning('partly-proved', message, 'Review its tests yourself.')];
}
