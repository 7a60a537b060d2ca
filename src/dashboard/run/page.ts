import { duration, plural } from '../../core/text.js';
import type { AcceptanceResult } from '../../delivery/acceptance/result.js';
import type { RunEvent } from '../../workflow/events.js';
import { readActivity } from '../../workflow/latest-activity.js';
import { hasEnded, type Run } from '../../workflow/run.js';
import { completeRunId, countEvents, noSuchRun } from '../../workflow/run-records.js';
import { checkRow } from '../evidence.js';
import { type Content, html } from '../html.js';
import { ago, badge, card, cost, figures, heading, live, pager } from '../parts.js';
import { type Page, type Site, withQuery } from '../site.js';
import { isDelivery, outcomeOf, titleOf } from './headline.js';
import { type Item, itemsOf } from './items.js';
import { nextSteps } from './next-steps.js';
import { activityCard, itemsCard, verdictsCard } from './results.js';
import { timeline } from './timeline.js';

/** How many of the latest events a page reads, so that a long run costs no more than a short one. */
const WINDOW = 120;

/** Answers "what happened, and what do I do now?", and only then shows the timeline. */
export async function runPage(site: Site, given: string): Promise<Page> {
  const { store, runs, query } = site;
  const id = await completeRunId(store, given);
  const run = await runs.get(id);
  if (!run) throw noSuchRun(id);
  const [outcome, count] = await Promise.all([outcomeOf(site, run), countEvents(store, id)]);
  // A delivery's results are spread over its whole journal, until its output has them all.
  const readsAll = query.has('whole') || (isDelivery(run) && (run.workflow === 'uat' || !run.output));
  const events = await runs.events(id, { after: readsAll ? 0 : Math.max(0, count - WINDOW) });
  const activities = outcome === 'running' ? stillAtWork(await readActivity(store, id), events) : [];
  const { items, problems } = isDelivery(run) ? itemsOf(run, events) : { items: [], problems: [] };
  const acceptance = isDelivery(run) && (run.output as Partial<AcceptanceResult> | undefined)?.verdict;
  const isPartial = items.length === 0 && !readsAll && count > WINDOW;

  const title = titleOf(run);
  const body = [
    heading(title, [html`<span role="status">${badge(outcome)}</span>`, html`<code>${id}</code>`, ago(run.createdAt)]),
    await nextSteps(site, run, outcome),
    problems.map((problem) => html`<p class="notice wait">${problem}</p>`),
    totals(run, items),
    acceptance && card('Acceptance tests', html`<ul class="rows">${checkRow('Scenarios', acceptance)}</ul>`),
    !items.some(({ phase }) => phase) && activityCard(activities),
    isPartial &&
      html`<p class="notice plain">The verdicts below are from the last ${WINDOW} of ${count} events. <a href="${withQuery(site, { whole: 1 })}">Show all verdicts</a></p>`,
    items.length > 0 ? itemsCard(items, activities) : verdictsCard(events),
    await timelineCard(site, run, { count, latest: events, isRunning: outcome === 'running' }),
  ];
  return {
    title,
    section: 'runs',
    body: live(body, run.status === 'completed' || run.status === 'cancelled' || run.output ? 'done' : 'open'),
  };
}

function stillAtWork<T extends { path: string }>(activities: readonly T[], events: readonly RunEvent[]): T[] {
  return activities.filter(
    ({ path }) =>
      (events.findLast((event) => 'path' in event && event.path === path)?.type ?? 'step-started') === 'step-started',
  );
}

function totals({ usage, status, createdAt, updatedAt }: Run, items: readonly Item[]): Content {
  const taken = items.filter((item) => item.status !== 'skipped');
  const landed = taken.filter((item) => item.status === 'landed' || item.status === 'completed');
  const proofs = landed.flatMap((item) => item.proofs ?? []);
  const ofWork: [string, Content][] = [
    ['Landed', `${landed.length} of ${taken.length}`],
    ['Faults caught', taken.reduce((sum, { caught = [] }) => sum + caught.length, 0)],
    [
      'Criteria with a test',
      proofs.length > 0 ? `${proofs.filter(({ tests }) => tests.length > 0).length} of ${proofs.length}` : undefined,
    ],
    ['New tests', landed.reduce((sum, { testsAdded = 0 }) => sum + testsAdded, 0)],
  ];
  const tokens = usage.inputTokens + usage.outputTokens;
  return figures([
    ...(items.length > 0 ? ofWork : []),
    [usage.cost ? `Cost of ${plural(usage.calls, 'call')}` : 'Model calls', cost(usage.cost) ?? usage.calls],
    ...(tokens > 0 && items.length === 0 ? [['Tokens', tokens.toLocaleString('en')] as const] : []),
    ['Time, with waits', duration((hasEnded(status) ? Date.parse(updatedAt) : Date.now()) - Date.parse(createdAt))],
  ]);
}

async function timelineCard(
  site: Site,
  { id }: Run,
  { count, latest, isRunning }: { count: number; latest: readonly RunEvent[]; isRunning: boolean },
) {
  const wanted = Number(site.query.get('until'));
  const until = Number.isInteger(wanted) && wanted > 0 && wanted < count ? wanted : undefined;
  const after = Math.max(0, (until ?? count) - WINDOW);
  const events = until
    ? await site.runs.events(id, { after, limit: until - after })
    : latest.filter(({ seq }) => seq > after);
  const link = (seq: number | undefined) => `${withQuery(site, { until: seq })}#timeline`;
  const pages = pager([
    after > WINDOW && ['The start', link(WINDOW)],
    after > 0 && ['Earlier', link(after)],
    until !== undefined && ['Later', link(until + WINDOW)],
    until !== undefined && ['The latest', link(undefined)],
  ]);
  return html`<section class="card" id="timeline"><h2>Timeline ${count > WINDOW && html`<small>events ${after + 1} to ${until ?? count} of ${count}</small>`}</h2>
    ${pages}${timeline(events, until ? 'continued' : isRunning ? 'running' : 'interrupted')}</section>`;
}
