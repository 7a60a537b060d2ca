import { samePerson, whyNotApprove, whyNotAsked } from '../../approval/policy.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { type Choice, textOf } from '../../core/decision.js';
import { hash } from '../../core/hash.js';
import { type Content, html, verbatim } from '../html.js';
import { requestLink, type Site } from '../site.js';
import { type Typed, tabKey } from './drafts.js';

const BUTTONS: Readonly<Record<Choice, [text: string, style: string]>> = {
  approved: ['Approve', 'primary'],
  rejected: ['Reject', 'bad'],
  revise: ['Send back', 'busy'],
  recheck: ['Check again', 'busy'],
  approved_with_conditions: ['Approve with conditions', 'busy'],
};

/** A browser drops a newline at the start of a textarea, so an extra one protects the text's own. */
const area = (name: string, rows: number, text = '') =>
  html`<textarea form="answer" name="${name}" rows="${rows}">\n${verbatim(text)}</textarea>`;

/** Enter in a field presses a form's first button. This disabled first button keeps Enter from submitting. */
export const NO_DEFAULT = html`<button type="submit" disabled hidden></button>`;

export function nameField(name?: string): Content {
  return html`<label>Your name<input name="reviewer" value="${name}" autocomplete="name" required></label>`;
}

/** `isPreview` says that the page shows the edit in `typed` as a diff. */
export function decisionForm(site: Site, request: ApprovalRequest, typed: Typed, isPreview: boolean): Content {
  const { id, choices, needsNotes, votes = [], isEditable } = request;
  const { reviewer, roles } = site;
  const refusal = reviewer && whyNotAsked(request, reviewer, roles);
  if (refusal) return html`<p class="notice wait">${refusal}</p>`;
  const hasApproved = votes.some((vote) => samePerson(vote.reviewer, reviewer));
  const limit =
    reviewer &&
    (hasApproved ? 'You have approved this. You can still change your mind.' : whyNotApprove(request, reviewer));
  const offered = Object.entries(BUTTONS).filter(
    ([choice]) => choices.includes(choice as Choice) && !(limit && choice.startsWith('approved')),
  );
  const hasConditions = offered.some(([choice]) => choice === 'approved_with_conditions');
  const button = ([choice, [text, style]]: (typeof offered)[number]) =>
    html`<button name="decision" value="${choice}" class="${style}">${isPreview && choice === 'approved' ? 'Approve with this edit' : text}</button>`;
  const [plain, conditional] = [false, true].map((wanted) =>
    offered.filter(([choice]) => (choice === 'approved_with_conditions') === wanted),
  );
  return html`<form id="answer" method="post" action="${requestLink(site, id)}" autocomplete="off" data-draft="${tabKey(site, id)}">${NO_DEFAULT}
    ${isPreview && html`<input type="hidden" name="seen" value="${hash(typed.content ?? '')}">`}
    ${reviewer ? html`<p class="meta">You decide as ${reviewer}. ${limit}</p>` : nameField(typed.reviewer)}
    <label>Notes <small>${needsNotes ? 'required' : choices.includes('revise') ? 'needed to send it back' : 'optional'}</small>${area('notes', 2, typed.notes)}</label>
    ${isEditable && html`<p id="edited" class="notice wait" ${!isEdit(typed.content, textOf(request.subject)) && 'hidden'}>Approving sends <a href="#edit">your edit</a>. <button name="discard" formnovalidate>Discard it</button></p>`}
    <p id="closed" class="notice wait" hidden></p><div class="buttons">${plain?.map(button)}</div>
    ${choices.includes('rejected') && html`<p class="meta">A rejection is final, and nobody revises the work.</p>`}
    ${hasConditions && html`<details ${typed.conditions && 'open'}><summary>Attach conditions</summary><label>Conditions <small>one to a line</small>${area('conditions', 2, typed.conditions)}</label>${conditional?.map(button)}</details>`}
    ${isEditable && !limit && html`<p class="meta"><a href="#edit">Edit it before you approve</a></p>`}
  </form>`;
}

/** The textarea for editing the subject. It belongs to the decision form, but is placed in the wider main column. */
export function editor({ subject, isEditable }: ApprovalRequest, { content }: Typed): Content {
  const original = textOf(subject);
  const hint =
    'If you change it, you see your changes before they are sent. They pass the earlier gates again, and are recorded as yours.';
  return (
    isEditable &&
    html`<details class="card" ${isEdit(content, original) && 'open'}><summary>Edit it before you approve</summary>
      <label id="edit">The text <small>${hint}</small>${area('content', 20, content ?? original)}</label></details>`
  );
}

/** Whether `content` differs from the original, ignoring the line endings and NULs that a browser rewrites. */
export function isEdit(content: string | undefined, original = ''): boolean {
  return content !== undefined && content !== original.replace(/\r\n?/g, '\n').replaceAll('\0', '\uFFFD');
}
