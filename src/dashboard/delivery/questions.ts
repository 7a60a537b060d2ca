import { whyNotAsked } from '../../approval/policy.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { describeTerms } from '../../approval/terms.js';
import { type Choice, textOf } from '../../core/decision.js';
import { HOW_TO_ANSWER } from '../../delivery/record/questions.js';
import { type Content, html } from '../html.js';
import { notice } from '../parts.js';
import { tabKey } from '../request/drafts.js';
import { NO_DEFAULT, nameField } from '../request/form.js';
import { requestLink, type Site } from '../site.js';

const BUTTONS: readonly [choice: Choice, text: string, style: string][] = [
  ['revise', 'Send my answer', 'primary'],
  ['approved', 'Agree with the assumption', 'busy'],
  ['rejected', 'Leave the item out', 'bad'],
];

/** Whether a request is a question about a plan or a blocked item. It then has only text to show, and no verdicts. */
export function isQuestion({ kind, checks, choices, subject }: ApprovalRequest): boolean {
  return kind === 'escalation' && !checks && choices.includes('revise') && textOf(subject) !== undefined;
}

/** An inline form for a question, which posts to the request's own URL. */
export function questionCard(site: Site, request: ApprovalRequest): Content {
  const { id, choices, subject } = request;
  const refusal = site.reviewer && whyNotAsked(request, site.reviewer, site.roles);
  const buttons = BUTTONS.map(
    ([choice, text, style]) =>
      choices.includes(choice) && html`<button name="decision" value="${choice}" class="${style}">${text}</button>`,
  );
  const form = html`<form class="inline" method="post" action="${requestLink(site, id)}" autocomplete="off" data-draft="${tabKey(site, id)}">${NO_DEFAULT}
    ${!site.reviewer && nameField()}<label>Your answer<textarea name="notes" rows="2"></textarea></label><div class="buttons">${buttons}</div></form>`;
  const terms = describeTerms(request);
  return html`<section class="card" id="question-${id}"><h2>${choices.includes('approved') ? 'A question about the plan' : 'An item is blocked'}</h2>
    <p class="said">${textOf(subject)?.replace(HOW_TO_ANSWER, '').trim()}</p>${terms && html`<p class="meta">${terms}</p>`}${refusal ? notice('wait', refusal) : form}</section>`;
}
