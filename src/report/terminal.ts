import { styleText } from 'node:util';
import type { Finding } from '../core/gate.js';
import { oneLine, plural } from '../core/text.js';
import { folded, placeOf, printable, type Report, waiverHint } from './report.js';

const COLOURS = {
  error: 'red',
  failed: 'red',
  warning: 'yellow',
  inconclusive: 'yellow',
  info: 'cyan',
  passed: 'green',
} as const;

const paint = (color: boolean, style: Parameters<typeof styleText>[0], text: string) =>
  color ? styleText(style, text, { validateStream: false }) : text;
const indented = (text: string) => printable(text).trimEnd().replaceAll('\n', '\n    ');

export function formatTerminal(report: Report, color: boolean): string {
  // Errors come last, where a terminal leaves them in view.
  const findings = folded(report.verdict.findings).toSorted(
    (a, b) =>
      Number(a.severity === 'error') - Number(b.severity === 'error') ||
      (a.location?.file ?? '').localeCompare(b.location?.file ?? '') ||
      (a.location?.line ?? 0) - (b.location?.line ?? 0),
  );
  const { waiverGroups = [] } = report.verdict as { waiverGroups?: { id: string; covers: string; count: number }[] };
  const waivers = waiverGroups.map(({ id, covers, count }) => {
    const which = covers === 'everything' ? `all ${count}` : `the ${count} of ${oneLine(printable(covers))}`;
    return paint(color, 'dim', `To allow ${which} at once: --waive ${id} --by NAME --reason TEXT`);
  });
  const lines = findings.flatMap((finding) => findingLines(finding, color));
  return `${[...lines, ...waivers, verdictLine(report, color)].join('\n')}\n`;
}

export function findingLines(finding: Finding, color: boolean): string[] {
  const { severity, message, rule } = finding;
  const fix = [finding.fix, waiverHint(finding)].filter(Boolean).join(' ');
  const head = [
    oneLine(printable(placeOf(finding))),
    paint(color, COLOURS[severity], severity),
    paint(color, 'dim', printable(rule)),
  ];
  return [
    `${head.filter(Boolean).join('  ')}  ${indented(message)}`,
    ...(fix ? [paint(color, 'dim', `    ${indented(fix)}`)] : []),
  ];
}

export function verdictLine({ name, verdict: { status, summary, findings } }: Report, color: boolean): string {
  const counts = (['error', 'warning'] as const).map((severity) =>
    plural(findings.filter((finding) => finding.severity === severity).length, severity),
  );
  const text = oneLine(printable([summary?.replace(/\.$/, ''), counts.join(', ')].filter(Boolean).join('. ')));
  return `${paint(color, ['bold', COLOURS[status]], status.toUpperCase())}  ${oneLine(printable(name))}  ${text}`;
}
