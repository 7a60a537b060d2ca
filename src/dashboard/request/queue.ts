import { DECISIONS, documentOf, indexPrefix, WITHDRAWALS } from '../../approval/listing.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { duration, excerpt } from '../../core/text.js';
import { wordsIn } from '../../store/words.js';
import { html } from '../html.js';
import { ago, badge, empty, facts, heading, live, shortId, tabs } from '../parts.js';
import { findPage, searchForm, searchIn } from '../search.js';
import { type Page, requestLink, type Site, withQuery } from '../site.js';
import { answersIn } from './history.js';
import { currentRequest } from './page.js';

const WAITING = {
  text: 'Waiting',
  status: undefined,
  list: indexPrefix('pending'),
  order: 'The oldest request is first.',
  none: empty('Nothing waits for you', 'New requests appear here as they come.'),
};
const TABS = [
  WAITING,
  {
    text: 'Decided',
    status: 'decided',
    list: DECISIONS,
    order: 'The latest decision is first.',
    none: empty('No decisions yet', 'What you decide is kept here.'),
  },
  {
    text: 'Withdrawn',
    status: 'withdrawn',
    list: WITHDRAWALS,
    order: 'The latest request is first.',
    none: empty('Nothing was withdrawn', 'A request is withdrawn when its work ends, or its content changes.'),
  },
];

export async function queuePage(site: Site): Promise<Page> {
  const { base, query } = site;
  const tab = TABS.find(({ status }) => status === query.get('status')) ?? WAITING;
  const search = searchIn(site);
  // The search index of undecided requests is ordered by request time, so a search needs a list in the same order.
  const list = search && tab.status === 'withdrawn' ? indexPrefix('withdrawn') : tab.list;
  const { ids, pages } = await findPage(site, list, tab.status === 'decided' ? 'decided' : 'asked');
  const found = (await Promise.all(ids.map((id) => currentRequest(site, id)))).flatMap((request) => request ?? []);
  const rows = (search ? closestFirst(found, search) : found).map((request) => row(site, request));
  const nothing = search
    ? empty('Nothing matches', 'A search looks in this tab for whole words of the summary, the names and the notes.')
    : tab.none;
  const links = TABS.map(({ text, status }) => ({
    href: `${base}/${withQuery(site, { status, after: undefined })}`,
    text,
    isCurrent: status === tab.status,
  }));
  const body = [
    heading('Approvals', search ? 'The closest matches on each page are first.' : tab.order),
    html`<div class="toolbar">${tabs('Requests', links)}${searchForm(site, `${base}/`, 'Search the requests')}</div>`,
    live([rows.length > 0 ? html`<ul class="rows card">${rows}</ul>` : nothing, pages]),
  ];
  return { title: 'Approvals', section: 'approvals', body };
}

/** A summary that has the words in their order comes first, and the shorter the better. */
function closestFirst(requests: readonly ApprovalRequest[], search: string): ApprovalRequest[] {
  const spaced = (text: string) => ` ${wordsIn(text).join(' ')} `;
  const distance = ({ summary }: ApprovalRequest) =>
    spaced(summary).includes(spaced(search)) ? wordsIn(summary).length : Number.MAX_SAFE_INTEGER;
  return requests.toSorted((a, b) => distance(a) - distance(b));
}

function row(site: Site, request: ApprovalRequest) {
  const { id, status, summary, kind, workflow, runId, taskId, author, requestedAt, decision, deadline } = request;
  const { quorum = 1, votes = [] } = request;
  const standing = decision
    ? [`decided by ${(decision.votes ?? [decision]).map(({ reviewer }) => reviewer).join(', ')}`]
    : status === 'pending' && [
        quorum > 1 && `${votes.length} of ${quorum} approvals`,
        deadline && `${duration(Math.max(0, Date.parse(deadline) - Date.now()))} left`,
      ];
  const source = runId ? html`${workflow} <code>${shortId(runId)}</code>` : `Task ${taskId}`;
  const notes = answersIn(request).findLast((answer) => answer.notes)?.notes;
  return html`<li class="row" id="request-${id}"><div><a class="title" href="${requestLink(site, id)}">${excerpt(summary, 200)}</a>
    ${facts([documentOf(request), source, author && `by ${author}`, ...(standing || []), ago(decision?.decidedAt ?? requestedAt)])}
    ${notes && html`<blockquote>${excerpt(notes, 200)}</blockquote>`}
  </div>${badge(decision?.decision ?? (status === 'pending' ? kind : status))}</li>`;
}
