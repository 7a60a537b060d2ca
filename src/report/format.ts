import { expectKeys, expectOption } from '../core/options.js';
import { formatGithub } from './github.js';
import { formatMarkdown } from './markdown.js';
import type { Report } from './report.js';
import { formatSarif } from './sarif.js';
import { formatTerminal } from './terminal.js';

/**
 * The ways to write a verdict out. `sarif` is SARIF 2.1.0, for code scanning, and `github` is annotations for GitHub
 * Actions.
 */
export type ReportFormat = 'terminal' | 'markdown' | 'json' | 'sarif' | 'github';

export const REPORT_FORMATS: readonly ReportFormat[] = ['terminal', 'markdown', 'json', 'sarif', 'github'];

/** Writes out the verdicts of any gate. As JSON, one report is its verdict alone, and a list is `[{ name, verdict }]`. */
export function formatReport(
  reports: Report | readonly Report[],
  format: ReportFormat,
  options: { color?: boolean } = {},
): string {
  expectKeys('formatReport', options, 'color');
  const { color = false } = options;
  expectOption(REPORT_FORMATS.includes(format), 'format', `one of ${REPORT_FORMATS.join(', ')}`, format);
  const all = 'verdict' in reports ? [reports] : reports;
  switch (format) {
    case 'json':
      return `${JSON.stringify('verdict' in reports ? reports.verdict : reports, null, 2)}\n`;
    case 'sarif':
      return formatSarif(all);
    case 'github':
      return all.map(formatGithub).join('');
    case 'markdown':
      return all.map((report) => formatMarkdown(report)).join('\n');
    case 'terminal':
      return all.map((report) => formatTerminal(report, color)).join('\n');
  }
}
