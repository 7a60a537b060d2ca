import type { Check, Finding } from '../../core/gate.js';
import { plural } from '../../core/text.js';
import { bySeverity, placeOf } from '../../report/report.js';
import type { SeatReview } from '../../review/review.js';
import type { PanelVerdict } from '../../review/verdict.js';
import { type Content, html } from '../html.js';
import { badge, card } from '../parts.js';

/** What the gates said of the draft in question, with earlier drafts folded away. */
export function evidenceCards(checks: readonly Check[] = []): Content {
  const isLatest = ({ draft }: Check) => draft === checks.at(-1)?.draft;
  const earlier = checks.filter((check) => !isLatest(check));
  const title = ({ gate, verdict }: Check) =>
    html`<div class="row"><strong>${gate}</strong>${badge(verdict.status)}</div><p class="meta">${verdict.summary}</p>`;
  return [
    checks.length > 0 &&
      card(
        'What the gates found',
        html`<ul class="rows">${checks.filter(isLatest).map((check) => html`<li>${title(check)}${details(check)}</li>`)}</ul>`,
      ),
    earlier.length > 0 &&
      html`<details class="card"><summary>${plural(earlier.length, 'check')} of earlier drafts</summary><ul class="rows">${earlier.map(
        (check) =>
          html`<li>${title({ ...check, gate: `Draft ${check.draft}: ${check.gate}` })}${findings(check.verdict.findings)}</li>`,
      )}</ul></details>`,
  ];
}

function details({ verdict }: Check): Content {
  if (verdict.kind !== 'review') return findings(verdict.findings);
  const { reviews, transcript } = verdict as PanelVerdict;
  const said = transcript.map(
    ({ round, kind, speaker, text }) =>
      html`<li><p class="meta"><strong>${speaker}</strong><span>round ${round}, ${kind}</span></p><p class="said">${text}</p></li>`,
  );
  return html`<ul class="rows">${reviews.map(vote)}</ul>${said.length > 0 && html`<details><summary>Transcript</summary><ol class="rows">${said}</ol></details>`}`;
}

function vote(review: SeatReview): Content {
  const points =
    review.vote === 'abstain'
      ? html`<p class="said">${review.reason}</p>`
      : [...review.blockers, ...review.concerns].map(
          ({ problem, quote, recommendation }) =>
            html`<p class="said">${problem} ${recommendation}</p>${quote && html`<blockquote>${quote}</blockquote>`}`,
        );
  return html`<li><p class="meta">${badge(review.vote)}<strong>${review.reviewer}</strong><span>${review.focus}</span></p>${points}</li>`;
}

function findings(found: readonly Finding[]): Content {
  const item = (finding: Finding) => {
    const [first, ...output] = finding.message.split('\n');
    return html`<li><p class="meta">${badge(finding.severity)}<span>${finding.rule}</span><span>${placeOf(finding)}</span></p>
      <p class="said">${first} ${finding.fix}</p>${output.length > 0 && html`<pre>${output.join('\n')}</pre>`}</li>`;
  };
  return html`<ul class="rows">${bySeverity(found).map(item)}</ul>`;
}
