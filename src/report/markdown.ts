import { paragraphs } from '../agent/prompt.js';
import { describeDecision } from '../core/decision.js';
import type { Finding, Verdict } from '../core/gate.js';
import { plural } from '../core/text.js';
import type { QualityVerdict } from '../quality/quality-gate.js';
import type { PanelVerdict } from '../review/verdict.js';
import type { ToolingVerdict } from '../tooling/tooling-gate.js';
import type { UatVerdict } from '../uat/evaluate.js';
import { fenced, inline, section, table } from './escape.js';
import { bySeverity, placeOf, type Report, waiverHint } from './report.js';
import { panelEvidence } from './reviews.js';

const STATUS = { passed: '✅ PASSED', failed: '❌ FAILED', inconclusive: '❔ INCONCLUSIVE' };
const TITLES: Readonly<Record<string, string>> = {
  quality: 'Quality gate',
  review: 'Review panel',
  tooling: 'Tooling gate',
  uat: 'Acceptance tests',
  'hidden-tests': 'Hidden tests',
};
/** The most characters that findings may take up in the feedback to an author. */
const FEEDBACK_LENGTH = 16_000;

/** The report that an author revises from. Errors come first, and findings that do not fit are only counted. */
export function formatFeedback(report: Report): string {
  return formatMarkdown(report, FEEDBACK_LENGTH);
}

export function formatMarkdown({ name, gate, verdict, attempt, maxAttempts }: Report, budget = Infinity): string {
  const { status, summary, decision } = verdict;
  const findings = bySeverity(verdict.findings);
  const shown: Finding[] = [];
  let left = budget;
  for (const finding of findings) {
    if (left <= 0) break;
    shown.push(finding.message.length > left ? { ...finding, message: `${finding.message.slice(0, left)}…` } : finding);
    left -= finding.message.length + (finding.fix?.length ?? 0) + 60;
  }
  // When the score alone fails the gate, it is the warnings that must be fixed.
  const scoreFails = findings.some(({ rule }) => rule === 'passing-score');
  const isRequired = ({ severity }: Finding) => severity === 'error' || (scoreFails && severity === 'warning');
  const triesLeft = (maxAttempts ?? 0) - (attempt ?? 0);

  return `${paragraphs(
    `# ${TITLES[verdict.kind ?? ''] ?? inline(gate ?? 'Gate')} ${status}: ${inline(name)}`,
    `**Status:** ${STATUS[status]}${summary ? `\\\n**Result:** ${inline(summary)}` : ''}`,
    decision && `**Decision:** ${inline(describeDecision(decision))}`,
    section('## Required actions', list(shown.filter(isRequired), budget === Infinity)),
    section(
      status === 'inconclusive' ? '## What stood in the way' : '## Suggestions',
      list(shown.filter((finding) => !isRequired(finding))),
    ),
    shown.length < findings.length && `${plural(findings.length - shown.length, 'more finding')} did not fit.`,
    evidence(verdict, name),
    status === 'failed' &&
      attempt !== undefined &&
      !verdict.ongoing &&
      section(
        `## Attempt: ${attempt}/${maxAttempts}`,
        `You have ${plural(triesLeft, 'more attempt')} to pass this gate.`,
      ),
  )}\n`;
}

/** Lists findings. Waiver ids are hidden by default, since an author may not grant waivers. */
function list(findings: readonly Finding[], showsWaivers = false): string {
  return findings
    .map((finding, index) => {
      const [first = '', ...output] = finding.message.split('\n');
      const place = [placeOf(finding), finding.rule].filter(Boolean).join(', ');
      const marker = `${index + 1}. `;
      const lines = [`${inline(first)} (${inline(place)})`];
      if (output.join('').trim()) lines.push(...fenced(output.join('\n')).split('\n'));
      if (finding.fix) lines.push(`**Fix:** ${inline(finding.fix)}`);
      const hint = showsWaivers && waiverHint(finding);
      if (hint) lines.push(hint.replace(/--waive \w+/, '`$&`'));
      return marker + lines.join(`\n${' '.repeat(marker.length)}`);
    })
    .join('\n');
}

function evidence(verdict: Verdict, name: string): string {
  if (verdict.kind === 'review') return panelEvidence(verdict as PanelVerdict, name);
  if (verdict.kind === 'tooling') {
    const rows = (verdict as ToolingVerdict).commands.map((ran) => [
      ran.command,
      ran.cwd ?? '.',
      ran.timedOut ? 'timed out' : ran.exitCode,
      (ran.durationMs / 1000).toFixed(1),
    ]);
    return section('## Commands', rows.length > 0 && table(['Command', 'In', 'Exit code', 'Seconds'], rows));
  }
  if (verdict.kind === 'uat') {
    const rows = (verdict as UatVerdict).scenarios.map(({ id, title, kind, status }) => [id, title, kind, status]);
    return section('## Scenarios', rows.length > 0 && table(['Id', 'Scenario', 'Kind', 'Result'], rows));
  }
  if (verdict.kind !== 'quality') return '';
  const rows = (verdict as QualityVerdict).validators.map(({ type, score, weight, rules }) => {
    const broken = rules.filter((id) =>
      verdict.findings.some(({ rule, severity }) => rule === id && severity !== 'info'),
    );
    return [type, `${score}/100`, weight, broken.join(', ') || 'none'];
  });
  return section('## Validation results', table(['Validator', 'Score', 'Weight', 'Rules not met'], rows));
}
