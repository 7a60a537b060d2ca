import { dirname } from 'node:path';
import type { Finding } from '../core/gate.js';
import { listed, oneLine, plural } from '../core/text.js';
import { bySeverity, printable, type Report } from './report.js';
import { findingLines, verdictLine } from './terminal.js';

/** How many findings of one rule are shown per file, and how many files are shown for one rule's warnings. */
const SHOWN = { inFile: 3, files: 5 };

/** Formats many documents' reports for a terminal: errors first, repeats folded, and then each file's status. */
export function formatOverview(reports: readonly Report[], unchecked: readonly string[], color: boolean): string {
  const findings = bySeverity(reports.flatMap(({ verdict }) => verdict.findings));
  const found = groupBy(findings, ({ severity, rule }) => `${severity} ${rule}`).flatMap((same) => {
    const byFile = groupBy(same, ({ location }) => location?.file ?? '');
    const hidden = same[0]?.severity === 'error' ? [] : byFile.splice(SHOWN.files);
    return [
      ...byFile.flatMap((own) => {
        const rest = own.splice(SHOWN.inFile).map(({ location }) => String(location?.line));
        return [
          ...own.flatMap((finding, index) =>
            findingLines(finding.fix === own[index + 1]?.fix ? { ...finding, fix: undefined } : finding, color),
          ),
          ...(rest.length > 0 ? [`    And ${rest.length} more there, at line ${listed(rest, 10)}.`] : []),
        ];
      }),
      ...(hidden.length > 0
        ? [`    And ${hidden.flat().length} more in ${plural(hidden.length, 'other file')}. --json has them all.`]
        : []),
    ];
  });
  const notPassed = reports.filter(({ verdict }) => verdict.status !== 'passed');
  const isOne = reports.length + unchecked.length === 1;
  const skipped = groupBy(unchecked, dirname).map(
    ([first = '', ...more]) =>
      `NOT CHECKED  ${oneLine(printable(first))}${more.length > 0 ? `, and ${more.length} more beside it` : ''}`,
  );
  const total = `${reports.length - notPassed.length} passed, ${notPassed.length} did not, and ${unchecked.length} of no known kind were not checked.`;
  const standing = [
    ...skipped,
    ...(isOne ? reports : notPassed).map((report) => verdictLine(report, color)),
    ...(isOne ? [] : [total]),
  ];
  return `${[...found, ...(found.length > 0 ? [''] : []), ...standing].join('\n')}\n`;
}

function groupBy<T extends Finding | string>(items: readonly T[], keyOf: (item: T) => string): T[][] {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups.values()];
}
