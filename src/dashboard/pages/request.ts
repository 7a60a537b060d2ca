import type { ApprovalRequest } from '../../approval/request.js';
import type { Choice } from '../../core/decision.js';
import { CountersignError } from '../../core/errors.js';
import { excerpt } from '../../core/text.js';
import { type Content, html } from '../html.js';
import { ago, badge, card, heading } from '../parts.js';
import { type Page, runLink, type Site } from '../site.js';
import { evidenceCards } from './evidence.js';
import { subjectCards } from './subject.js';

const BUTTONS: Readonly<Record<Choice, [text: string, style: string]>> = {
  approved: ['Approve', 'primary'],
  approved_with_conditions: ['Approve with conditions', 'busy'],
  recheck: ['Try again', 'busy'],
  revise: ['Send back with notes', 'busy'],
  rejected: ['Reject', 'bad'],
};
const TITLE_LENGTH = 120;

/** A decision that was refused, with what had been typed. */
export interface Refused {
  message: string;
  form: URLSearchParams;
}

export async function requestPage(site: Site, id: string, refused?: Refused): Promise<Page> {
  const request = await site.approvals.get(id);
  if (!request) throw new CountersignError('not-found', 'There is no such request.');
  const { summary, kind, author, requestedAt, runId, taskId, workflow, checks = [] } = request;
  const title = excerpt(summary, TITLE_LENGTH);
  const source = runId
    ? html`<a href="${runLink(site, runId)}">Run of ${workflow}</a>`
    : html`<a href="${site.base}/tasks/${taskId}">Task ${taskId}</a>`;
  const verdicts = checks
    .filter(({ draft }) => draft === checks.at(-1)?.draft)
    .map(
      ({ gate, verdict }) =>
        html`<p class="meta">${badge(verdict.status)}<span><strong>${gate}</strong> ${excerpt(verdict.summary ?? '')}</span></p>`,
    );
  const body = html`${heading(title, [badge(kind), source, author && html`<span>by ${author}</span>`, ago(requestedAt), html`<a href="#decision">Go to the decision</a>`])}
    ${refused && html`<p class="notice bad" role="alert">${refused.message}</p>`}
    ${title !== summary && html`<p class="notice wait">${summary}</p>`}
    <div class="split"><div>${await subjectCards(site, request)}${evidenceCards(checks)}</div>
    <aside id="decision">${verdicts.length > 0 && card('Checks', verdicts)}${request.status === 'pending' ? card('Your decision', form(site, request, refused?.form)) : card('Decision', outcome(request))}</aside></div>`;
  return { title, section: 'approvals', body };
}

function form(
  { base, reviewer }: Site,
  { id, choices, needsNotes }: ApprovalRequest,
  typed = new URLSearchParams(),
): Content {
  const offered = Object.entries(BUTTONS).filter(([choice]) => choices.includes(choice as Choice));
  // Enter in a field would press the first button, and a disabled one keeps it from deciding anything.
  return html`<form method="post" action="${base}/approvals/${id}"><button type="submit" disabled hidden></button>
    ${reviewer ? html`<p class="said">You decide as <strong>${reviewer}</strong>.</p><br>` : html`<label>Your name<input name="reviewer" value="${typed.get('reviewer') ?? ''}" autocomplete="name" required></label>`}
    <label>Notes <small>${needsNotes ? 'required' : 'optional'}</small><textarea name="notes" rows="3">${typed.get('notes') ?? ''}</textarea></label>
    ${choices.includes('approved_with_conditions') && html`<label>Conditions <small>one to a line</small><textarea name="conditions" rows="2">${typed.get('conditions') ?? ''}</textarea></label>`}
    ${offered.map(([choice, [text, style]]) => html`<button name="decision" value="${choice}" class="${style}">${text}</button>`)}
  </form>`;
}

function outcome({ decision }: ApprovalRequest): Content {
  if (!decision) return html`<p class="said">The request was withdrawn: its work ended, or its content changed.</p>`;
  return html`<p class="meta">${badge(decision.decision)}<span>${decision.reviewer}</span>${ago(decision.decidedAt)}</p>
    <p class="said">${decision.notes}</p><ul>${decision.conditions?.map((condition) => html`<li>${condition}</li>`)}</ul>`;
}
