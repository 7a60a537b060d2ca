import { describeDecision, isApproval } from '../core/decision.js';
import type { Check, Finding, Verdict } from '../core/gate.js';
import { listed, plural } from '../core/text.js';
import { bySeverity, placeOf } from '../report/report.js';
import type { Blocker, Concern, SeatReview } from '../review/review.js';
import type { PanelVerdict } from '../review/verdict.js';
import { type Content, html } from './html.js';
import type { Shown } from './markdown.js';
import { badge } from './parts.js';

type AnchorOf = Shown['anchorOf'];
const WARNINGS_SHOWN = 2;
const NOWHERE: AnchorOf = () => undefined;

/** Splits the checks into each gate's last verdict on the latest draft, and all earlier checks. */
export function splitChecks(checks: readonly Check[] = []): { latest: Check[]; earlier: Check[] } {
  // A draft that was sent back or edited has since been replaced.
  const { decision } = checks.at(-1)?.verdict ?? {};
  const last = decision?.decision === 'revise' || decision?.content !== undefined ? undefined : checks.at(-1);
  const onLast = checks.filter(({ draft }) => draft === last?.draft);
  const latest = [...new Map(onLast.map((check) => [check.gate, check])).values()];
  return { latest, earlier: checks.filter((check) => !latest.includes(check)) };
}

/** The status to show for a verdict. Its own `status` does not change when a person overrules it or sends it back. */
export function standingOf({ status, decision, kind, ...rest }: Verdict): string {
  const isDeadlock = kind === 'review' && (rest as Partial<PanelVerdict>).outcome === 'deadlock';
  if (isApproval(decision) && decision?.content === undefined && (status !== 'passed' || isDeadlock))
    return 'overruled';
  return decision?.decision === 'revise' ? 'revise' : status;
}

/** The summary line, and its tone, for the latest verdicts. */
export function headlineOf(latest: readonly Check[]): { tone: string; text: string } {
  const named = (wanted: string) => latest.flatMap(({ gate, verdict }) => (standingOf(verdict) === wanted ? gate : []));
  const [passed, failed, unsure, overruled] = ['passed', 'failed', 'inconclusive', 'overruled'].map(named) as [
    string[],
    ...string[][],
  ];
  const sentences = [
    failed?.length && `It failed ${listed(failed)}.`,
    unsure?.length && `${listed(unsure)} could not reach a verdict.`,
    overruled?.length && `It did not pass ${listed(overruled)}, which a person overruled.`,
    passed.length > 0 && `It passed${passed.length === latest.length ? ' every gate:' : ''} ${listed(passed)}.`,
  ];
  if (latest.length === 0) return { tone: 'plain', text: 'No gate has checked this.' };
  return {
    tone: failed?.length ? 'bad' : passed.length === latest.length ? 'good' : 'wait',
    text: sentences.filter(Boolean).join(' '),
  };
}

/** A verdict with its findings, which link to their lines where `anchorOf` knows them. */
export function checkRow(title: string, verdict: Verdict, anchorOf = NOWHERE): Content {
  const { summary, decision, kind, findings } = verdict;
  const ruling = decision && describeDecision(decision);
  const isShownAsVote = ({ rule }: Finding) =>
    kind === 'review' && /^review(?:-blocker|-concern|er-abstained)$/.test(rule);
  const own = findings.filter((finding) => !isShownAsVote(finding) && finding.rule !== 'human-decision');
  const rows = bySeverity(own).map((finding) => findingRow(finding, anchorOf));
  const shown = Math.max(WARNINGS_SHOWN, own.filter(({ severity }) => severity === 'error').length);
  const list = (some: Content[]) => some.length > 0 && html`<ul class="findings">${some}</ul>`;
  return html`<li><div class="row"><strong>${title}</strong>${badge(standingOf(verdict))}</div>
    <p class="meta">${summary !== ruling && html`<span>${summary}</span>`}${ruling && html`<span>${ruling}</span>`}</p>
    ${list(rows.slice(0, shown))}${rows.length > shown && html`<details><summary>${plural(rows.length - shown, 'more finding')}</summary>${list(rows.slice(shown))}</details>`}
    ${kind === 'review' && panel(verdict as PanelVerdict, anchorOf)}</li>`;
}

function place(location: Finding['location'] = {}, anchorOf: AnchorOf): Content {
  const text = location.file ? placeOf({ location } as Finding) : location.line && `line ${location.line}`;
  const anchor = text && anchorOf(location);
  return text && (anchor ? html`<a href="#${anchor}">${text}</a>` : html`<span>${text}</span>`);
}

function findingRow({ severity, rule, message, fix, location }: Finding, anchorOf: AnchorOf): Content {
  const [first, ...output] = message.split('\n');
  return html`<li><p class="meta">${badge(severity)}<span>${rule}</span>${place(location, anchorOf)}</p>
    <p class="said">${first} ${fix}</p>${output.length > 0 && html`<pre>${output.join('\n')}</pre>`}</li>`;
}

function panel({ reviews = [], transcript = [] }: PanelVerdict, anchorOf: AnchorOf): Content {
  const said = transcript.map(
    ({ round, kind, speaker, text }) =>
      html`<li><p class="meta"><strong>${speaker}</strong><span>round ${round}, ${kind}</span></p><p class="said">${text}</p></li>`,
  );
  return html`<ul class="findings">${reviews.map((review) => vote(review, anchorOf))}</ul>
    ${said.length > 0 && html`<details><summary>Transcript, ${plural(said.length, 'statement')}</summary><ol class="findings">${said}</ol></details>`}`;
}

function vote(review: SeatReview, anchorOf: AnchorOf): Content {
  const point = ({ problem, quote, recommendation, file, line, ...rest }: Blocker | Concern) =>
    html`<p class="said">${problem} ${'omission' in rest && rest.omission && rest.omission !== problem && `Missing: ${rest.omission}`} ${recommendation} ${place({ file, line }, anchorOf)}</p>
      ${quote && html`<blockquote>${quote}</blockquote>`}`;
  const points =
    review.vote === 'abstain'
      ? html`<p class="said">${review.reason} ${review.objection && `It had objected: ${review.objection}`}</p>`
      : [
          [...review.blockers, ...review.concerns].map(point),
          review.suggestedChanges.map((text) => html`<p class="said">Suggests: ${text}</p>`),
        ];
  return html`<li><p class="meta">${badge(review.vote)}<strong>${review.reviewer}</strong><span>${review.focus}</span></p>${points}</li>`;
}
