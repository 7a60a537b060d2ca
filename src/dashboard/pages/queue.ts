import type { ApprovalRequest } from '../../approval/request.js';
import { excerpt, plural } from '../../core/text.js';
import { html } from '../html.js';
import { ago, badge, empty, heading, live, tabs } from '../parts.js';
import type { Page, Site } from '../site.js';

const SHOWN = 200;

export async function queuePage(site: Site): Promise<Page> {
  const { base } = site;
  const isHistory = site.query.get('status') === 'decided';
  const requests = isHistory
    ? (await site.approvals.list({ status: 'decided' })).slice(-SHOWN).reverse()
    : await site.approvals.list({ status: 'pending', limit: SHOWN });
  const count = `${requests.length === SHOWN ? 'At least ' : ''}${plural(requests.length, 'request waits', 'requests wait')} for a decision. The oldest is first.`;
  const nothing = isHistory
    ? empty('No decisions yet', 'What you decide is kept here.')
    : empty('Nothing waits for you', 'New requests appear here as they come.');
  const body = live([
    heading('Approvals', isHistory ? 'The latest decisions.' : requests.length > 0 && count),
    tabs('Requests', [
      { href: `${base}/`, text: 'Waiting', isCurrent: !isHistory },
      { href: `${base}/?status=decided`, text: 'Decided', isCurrent: isHistory },
    ]),
    requests.length > 0 ? html`<ul class="rows card">${requests.map((request) => row(site, request))}</ul>` : nothing,
  ]);
  return { title: 'Approvals', section: 'approvals', body };
}

function row({ base }: Site, { id, summary, kind, workflow, taskId, author, requestedAt, decision }: ApprovalRequest) {
  return html`<li class="row"><div>
    <a class="title" href="${base}/approvals/${id}">${excerpt(summary, 200)}</a>
    <p class="meta"><span>${workflow ?? `Task ${taskId}`}</span>${author && html`<span>by ${author}</span>`}
    ${decision && html`<span>decided by ${decision.reviewer}</span>`}${ago(decision?.decidedAt ?? requestedAt)}</p>
  </div>${badge(decision?.decision ?? kind)}</li>`;
}
