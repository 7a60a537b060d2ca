import { isAbsolute } from 'node:path';
import { pathToFileURL } from 'node:url';
import { folded, type Report, waiverHint } from './report.js';

const LEVELS = { error: 'error', warning: 'warning', info: 'note' };

/** SARIF 2.1.0. GitHub's code scanning drops a result with no location, so the subject's path is the fallback. */
export function formatSarif(reports: readonly Report[]): string {
  const findings = reports.flatMap(({ name, verdict }) =>
    folded(verdict.findings).map((finding) => ({ ...finding, name })),
  );
  const ids = [...new Set(findings.map(({ rule }) => rule))];
  const results = findings.map(({ rule, severity, message, fix, location, name, ...rest }) => ({
    ruleId: rule,
    ruleIndex: ids.indexOf(rule),
    level: LEVELS[severity],
    // A viewer reads square brackets as a link.
    message: {
      text: [message, fix, waiverHint({ rule, severity, message, ...rest })]
        .filter(Boolean)
        .join('\n')
        .replace(/[[\]]/g, '\\$&'),
    },
    locations: [
      {
        physicalLocation: {
          artifactLocation: { uri: toUri(location?.file ?? name) },
          region: { startLine: location?.line ?? 1, startColumn: location?.column },
        },
      },
    ],
  }));
  const run = {
    tool: { driver: { name: 'Countersign', rules: ids.map((id) => ({ id })) } },
    invocations: [{ executionSuccessful: reports.every(({ verdict }) => verdict.status !== 'inconclusive') }],
    results,
  };
  return `${JSON.stringify({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] }, null, 2)}\n`;
}

function toUri(path: string): string {
  return isAbsolute(path) ? pathToFileURL(path).href : path.split(/[\\/]/).map(encodeURIComponent).join('/');
}
