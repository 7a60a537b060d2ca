import { listed, plural } from '../../core/text.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { TestEdit } from './edit.js';
import type { TestChanges } from './read-edits.js';

const FIXES = {
  restore: 'Restore it, and change the code under test. If the task needs this change, say why: it takes a waiver.',
  'test-removed': 'Bring it back.',
  'test-skipped': 'Let it run, and make it pass.',
};

export const isPlain = ({ kind }: TestEdit) => kind === 'removed' || kind === 'loosened';

/** The error for an edit. `evidence` is left out of the waiver id, so the id is the same whether or not tests ran. */
export function errorFor(edit: TestEdit, evidence?: string): ToolingFinding {
  const { rule, headline, file, line, test, content } = edit;
  const fix = rule === 'test-removed' || rule === 'test-skipped' ? FIXES[rule] : FIXES.restore;
  const finding = waivable(rule, headline, fix, { file, line }, content);
  return { ...finding, test, message: [headline, beforeAndAfter(edit), evidence].filter(Boolean).join('\n') };
}

function beforeAndAfter({ before, after }: TestEdit): string {
  return [before && `Before: ${before}`, after && `After: ${after}`].filter(Boolean).join('\n');
}

/** One warning for each file, since a migration may touch every test in it. */
export function warningsFor(edits: readonly TestEdit[], conclusion: string): ToolingFinding[] {
  const byFile = new Map<string, TestEdit[]>();
  for (const edit of edits)
    if (edit.kind !== 'added' && !byFile.get(edit.file)?.push(edit)) byFile.set(edit.file, [edit]);
  return Array.from(byFile.values(), ([first, ...rest]): ToolingFinding => {
    const edit = first as TestEdit;
    const titles = rest.flatMap(({ test }) => (test ? `"${test}"` : []));
    const more =
      rest.length > 0 &&
      `The file has ${plural(rest.length, 'more edit')}${titles.length > 0 ? `, to ${listed(titles, 5)}` : ''}.`;
    const message = [`${edit.headline} ${conclusion}`, beforeAndAfter(edit), more].filter(Boolean).join('\n');
    return {
      rule: edit.rule,
      severity: 'warning',
      message,
      test: edit.test,
      location: { file: edit.file, line: edit.line },
    };
  });
}

/** Judges edits without running any tests. */
export function judgeByReading(edits: readonly TestEdit[]): ToolingFinding[] {
  const isError = (edit: TestEdit) => isPlain(edit) || edit.kind === 'expected';
  return [
    ...edits.filter(isError).map((edit) => errorFor(edit)),
    ...warningsFor(
      edits.filter((edit) => !isError(edit)),
      'Only a run can tell whether that hides a change in behaviour.',
    ),
  ];
}

export function notExamined({ unexamined }: TestChanges): ToolingFinding[] {
  const byReason = new Map<string, string[]>();
  for (const [path, reason] of unexamined) if (!byReason.get(reason)?.push(path)) byReason.set(reason, [path]);
  return Array.from(byReason, ([reason, paths]) => ({
    rule: 'not-examined',
    severity: 'warning',
    message: `${listed(paths, 5)}: not examined for weakened tests or shortcuts, since ${reason}.`,
    location: { file: paths[0] },
  }));
}
