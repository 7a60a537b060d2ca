import { duration, plural } from '../../core/text.js';
import { hasEnded, RUN_STATUSES, type Run } from '../../workflow/run.js';
import { noSuchRun } from '../../workflow/run-records.js';
import { html } from '../html.js';
import { ago, badge, card, cost, empty, figures, heading, live, tabs, words } from '../parts.js';
import { type Page, runLink, type Site } from '../site.js';
import { timeline } from './timeline.js';

const PAGE = 50;

export async function runsPage(site: Site): Promise<Page> {
  const { base, query } = site;
  const status = RUN_STATUSES.find((each) => each === query.get('status'));
  const cursor = query.get('after');
  const runs = await site.runs.list({ status, limit: PAGE, after: cursor ? await site.runs.get(cursor) : undefined });
  const filters = [undefined, ...RUN_STATUSES].map((each) => ({
    href: `${base}/runs${each ? `?status=${each}` : ''}`,
    text: words(each ?? 'all').replace(/^./, (first) => first.toUpperCase()),
    isCurrent: each === status,
  }));
  const older =
    runs.length === PAGE &&
    html`<a href="${base}/runs?${String(new URLSearchParams({ status: status ?? '', after: runs.at(-1)?.id ?? '' }))}">Older runs</a>`;
  const list =
    runs.length > 0
      ? html`<ul class="rows card">${runs.map((run) => row(site, run))}</ul>${older}`
      : empty('No runs', 'Runs appear here as they start.');
  return { title: 'Runs', section: 'runs', body: [heading('Runs'), tabs('Status', filters), live(list)] };
}

function row(site: Site, { id, workflow, status, usage, createdAt }: Run) {
  return html`<li class="row"><div><a class="title" href="${runLink(site, id)}">${workflow}</a>
    <p class="meta"><code>${id.replace(/^([\da-f]{8})-[\da-f-]{27}$/, '$1')}</code>${ago(createdAt)}<span>${plural(usage.calls, 'model call')}</span>${usage.cost > 0 && html`<span>cost ${cost(usage.cost)}</span>`}</p>
  </div>${badge(status)}</li>`;
}

export async function runPage(site: Site, id: string): Promise<Page> {
  const run = await site.runs.get(id);
  if (!run) throw noSuchRun(id);
  const { workflow, status, usage, createdAt, updatedAt, error, waiting } = run;
  const stalled = status === 'suspended' && site.stalled.get(id);
  const waits = waiting.map(async (wait) => {
    const isDecided = wait.reason === 'approval' && (await site.approvals.get(wait.approvalId))?.decision;
    const next = wait.reason === 'approval' && html`<a href="${site.base}/approvals/${wait.approvalId}">Review it</a>`;
    return html`<p class="notice wait">${wait.message} — ${isDecided ? 'decided; the run has yet to take it in.' : next || 'resume the run to go on.'}</p>`;
  });
  const body = [
    heading(workflow, [html`<span role="status">${badge(status)}</span>`, html`<code>${id}</code>`, ago(createdAt)]),
    error && html`<p class="notice bad">${error.message}</p>`,
    stalled && html`<p class="notice bad">The run could not be carried on from here. ${stalled}</p>`,
    await Promise.all(waits),
    figures([
      ['Model calls', usage.calls],
      ['Tokens', (usage.inputTokens + usage.outputTokens || undefined)?.toLocaleString('en')],
      ['Cost', cost(usage.cost)],
      ['Time', duration((hasEnded(status) ? Date.parse(updatedAt) : Date.now()) - Date.parse(createdAt))],
    ]),
    card('Timeline', timeline(await site.runs.events(id), status === 'running')),
  ];
  return {
    title: workflow,
    section: 'runs',
    body: status === 'completed' || status === 'cancelled' ? html`<div data-live="done">${body}</div>` : live(body),
  };
}
