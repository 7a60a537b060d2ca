import { excerpt, listed, plural } from '../../core/text.js';
import { keys } from '../../workflow/keys.js';
import { RUN_STATUSES, type Run, type RunWait } from '../../workflow/run.js';
import { labelsOf, waitingFor } from '../../workflow/run-listing.js';
import { type Content, html } from '../html.js';
import { ago, badge, empty, facts, heading, live, shortId, spent, tabs, words } from '../parts.js';
import { findPage, searchForm, searchIn } from '../search.js';
import { type Page, runLink, type Site, withQuery } from '../site.js';
import { isDelivery, outcomeOf, titleOf } from './headline.js';

/** What a run can wait for. The waits that need action but create no approval request come first. */
const WAITS: Readonly<Record<RunWait['reason'], string>> = {
  budget: 'a higher budget',
  refused: 'a change to be accepted',
  interrupted: 'a resume',
  quota: 'a usage limit to reset',
  approval: 'a decision',
  signal: 'a signal',
  sleep: 'a time',
};
const REASONS = Object.keys(WAITS) as RunWait['reason'][];

export async function runsPage(site: Site): Promise<Page> {
  const { base, query } = site;
  const status = RUN_STATUSES.find((each) => each === query.get('status'));
  const reason = status === 'suspended' ? REASONS.find((each) => each === query.get('for')) : undefined;
  const list = reason ? waitingFor(reason) : status ? keys.byStatus(status) : keys.listing();
  const { ids, pages } = await findPage(site, list, 'runs');
  const found = await Promise.all(ids.map((id) => row(site, id, status)));
  const rows = found.filter(Boolean);
  const filters = [undefined, ...RUN_STATUSES].map((each) => ({
    href: `${base}/runs${withQuery(site, { status: each, for: undefined, after: undefined })}`,
    text: words(each ?? 'all').replace(/^./, (first) => first.toUpperCase()),
    isCurrent: each === status,
  }));
  const nothing = searchIn(site)
    ? empty(
        'Nothing matches',
        'A search looks in this tab for whole words of the workflow, the id, the input and the metadata.',
      )
    : empty('No runs', 'Runs appear here as they start.');
  const body = [
    heading('Runs'),
    html`<div class="toolbar">${tabs('Status', filters)}${searchForm(site, `${base}/runs`, 'Search the runs')}</div>`,
    live([
      status === 'suspended' && (await waitTabs(site, reason)),
      rows.length > 0 ? html`<ul class="rows card" id="runs">${rows}</ul>` : nothing,
      pages,
    ]),
  ];
  return { title: 'Runs', section: 'runs', body };
}

/** A tab for each reason that at least one run is waiting for. */
async function waitTabs(site: Site, current: RunWait['reason'] | undefined): Promise<Content> {
  const firsts = await Promise.all(REASONS.map((each) => site.store.list({ prefix: waitingFor(each), limit: 1 })));
  const present = REASONS.filter((each, index) => each === current || firsts[index]?.length);
  const links = [undefined, ...present].map((each) => ({
    href: withQuery(site, { for: each, after: undefined }),
    text: `For ${each ? WAITS[each] : 'anything'}`,
    isCurrent: each === current,
  }));
  return present.length > 0 && tabs('What they wait for', links);
}

async function row(site: Site, id: string, tab: Run['status'] | undefined): Promise<Content> {
  const run = await site.runs.get(id);
  const outcome = run && (await outcomeOf(site, run));
  if (!run || !outcome || (tab === 'completed' && outcome === 'failed')) return undefined;
  const waits = REASONS.flatMap((reason) => {
    const count = run.waiting.filter((wait) => wait.reason === reason).length;
    return count === 0 ? [] : reason === 'approval' && count > 1 ? plural(count, 'decision') : WAITS[reason];
  });
  const labels = !isDelivery(run) && excerpt(listed(labelsOf(run), 4), 80);
  return html`<li class="row" id="run-${id}"><div><a class="title" href="${runLink(site, id)}">${titleOf(run)}</a>
    ${facts([html`<code>${shortId(id)}</code>`, labels, waits.length > 0 && html`<strong>waits for ${listed(waits)}</strong>`, ago(run.createdAt), spent(site, run.usage)])}
  </div>${badge(outcome)}</li>`;
}
