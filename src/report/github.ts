import { bySeverity, printable, type Report, waiverHint } from './report.js';

const COMMANDS = { error: 'error', warning: 'warning', info: 'notice' };

const data = (text: string) => printable(text).replace(/[%\n]/g, encodeURIComponent);
const property = (text: string) => data(text).replace(/[:,]/g, encodeURIComponent);

/** GitHub Actions workflow commands, which show each finding on its line of the pull request. */
export function formatGithub({ name, verdict }: Report): string {
  return bySeverity(verdict.findings)
    .map((finding) => {
      const { rule, severity, message, fix, location } = finding;
      const properties = Object.entries({
        file: location?.file ?? name,
        line: location?.line,
        col: location?.column,
        title: rule,
      })
        .flatMap(([key, value]) => (value === undefined ? [] : `${key}=${property(String(value))}`))
        .join(',');
      const how = (waiverHint(finding) || '').replace(/--waive (\w+)/, '$&, or /waive $1 REASON in a review');
      return `::${COMMANDS[severity]} ${properties}::${data([message, fix, how].filter(Boolean).join('\n'))}\n`;
    })
    .join('');
}
