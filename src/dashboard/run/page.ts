import { duration, plural } from '../../core/text.js';
import type { AcceptanceResult } from '../../delivery/acceptance/result.js';
import type { RunEvent } from '../../workflow/events.js';
import { readActivity } from '../../workflow/latest-activity.js';
import { hasEnded, type Run } from '../../workflow/run.js';
import { completeRunId, countEvents, noSuchRun } from '../../workflow/run-records.js';
import { deliveryParts } from '../delivery/parts.js';
import { checkRow } from '../evidence.js';
import { type Content, html } from '../html.js';
import { ago, badge, card, figures, heading, live, pager } from '../parts.js';
import { type Page, type Site, withQuery } from '../site.js';
import { isDelivery, outcomeOf, titleOf } from './headline.js';
import { nextSteps } from './next-steps.js';
import { activityCard, outputCard, verdictsCard } from './results.js';
import { timeline } from './timeline.js';

/** How many of the latest events a page reads, so that a long run costs no more than a short one. */
const WINDOW = 120;

export async function findRun({ store, runs }: Site, given: string): Promise<Run> {
  const id = await completeRunId(store, given);
  const run = await runs.get(id);
  if (!run) throw noSuchRun(id);
  return run;
}

/** Answers "what happened, and what do I do now?", above the timeline. `refusal` is the error of a submitted form. */
export async function runPage(site: Site, given: string, refusal?: string): Promise<Page> {
  const { store, runs, query } = site;
  const run = await findRun(site, given);
  const { id } = run;
  const [outcome, count] = await Promise.all([outcomeOf(site, run), countEvents(store, id)]);
  const readsAll = query.has('whole') || (isDelivery(run) && run.workflow === 'uat');
  const events = await runs.events(id, { after: readsAll ? 0 : Math.max(0, count - WINDOW) });
  const activities = outcome === 'running' ? stillAtWork(await readActivity(store, id), events) : [];
  const delivery = isDelivery(run) ? await deliveryParts(site, run, outcome, activities) : undefined;
  const acceptance = isDelivery(run) && (run.output as Partial<AcceptanceResult> | undefined)?.verdict;
  const isPartial = !delivery?.work && !readsAll && count > WINDOW;

  const title = titleOf(run);
  const parts = {
    title: [
      heading(title, [
        html`<span role="status">${badge(outcome)}</span>`,
        html`<code>${id}</code>`,
        ago(run.createdAt),
      ]),
      refusal && html`<p class="notice bad" role="alert">${refusal}</p>`,
    ],
    next: await nextSteps(site, run, outcome),
    problems: delivery?.problems,
    totals: figures([...(delivery?.figures ?? []), ...totals(site, run, !delivery?.work)]),
    account: delivery ? delivery.account : outputCard(run.output),
    acceptance:
      acceptance && card('Acceptance tests', html`<ul class="rows">${checkRow('Scenarios', acceptance)}</ul>`),
    now: !delivery?.hasItemInProgress && activityCard(activities),
    work: delivery?.work || [
      isPartial &&
        html`<p class="notice plain">The verdicts below are from the last ${WINDOW} of ${count} events. <a href="${withQuery(site, { whole: 1 })}">Show all verdicts</a></p>`,
      verdictsCard(events),
    ],
    change: delivery?.change,
    timeline: await timelineCard(site, run, { count, latest: events, isRunning: outcome === 'running' }),
  };
  // Each part has an id, so that live.js can update one without replacing the others.
  const body = Object.entries(parts).map(([name, part]) => html`<div id="${name}">${part}</div>`);
  const isDone = run.status === 'completed' || run.status === 'cancelled' || run.output;
  return { title, section: 'runs', body: live(body, isDone ? 'done' : 'open', delivery?.edition) };
}

function stillAtWork<T extends { path: string }>(activities: readonly T[], events: readonly RunEvent[]): T[] {
  return activities.filter(
    ({ path }) =>
      (events.findLast((event) => 'path' in event && event.path === path)?.type ?? 'step-started') === 'step-started',
  );
}

function totals({ money }: Site, { usage, status, createdAt, updatedAt }: Run, hasRoom: boolean): [string, Content][] {
  const tokens = usage.inputTokens + usage.outputTokens;
  const all: ([string, Content] | false)[] = [
    [
      usage.cost ? `Cost of this run's ${plural(usage.calls, 'call')}` : "This run's model calls",
      money(usage.cost) ?? usage.calls,
    ],
    tokens > 0 && hasRoom && ['Tokens', tokens.toLocaleString('en')],
    ['Time, with waits', duration((hasEnded(status) ? Date.parse(updatedAt) : Date.now()) - Date.parse(createdAt))],
  ];
  return all.filter((each) => each !== false);
}

async function timelineCard(
  site: Site,
  run: Run,
  { count, latest, isRunning }: { count: number; latest: readonly RunEvent[]; isRunning: boolean },
) {
  const wanted = Number(site.query.get('until'));
  const until = Number.isInteger(wanted) && wanted > 0 && wanted < count ? wanted : undefined;
  const after = Math.max(0, (until ?? count) - WINDOW);
  const events = until
    ? await site.runs.events(run.id, { after, limit: until - after })
    : latest.filter(({ seq }) => seq > after);
  const link = (seq: number | undefined) => `${withQuery(site, { until: seq })}#timeline`;
  const pages = pager([
    after > WINDOW && ['The start', link(WINDOW)],
    after > 0 && ['Earlier', link(after)],
    until !== undefined && ['Later', link(until + WINDOW)],
    until !== undefined && ['The latest', link(count)],
  ]);
  // Collapsed by default for a delivery, which has hundreds of steps that its items already summarise.
  return html`<details class="card" ${(!isDelivery(run) || site.query.has('until')) && 'open'}><summary>Timeline ${count > WINDOW && html`<small>events ${after + 1} to ${until ?? count} of ${count}</small>`}</summary>
    ${pages}${timeline(site, events, until ? 'continued' : isRunning ? 'running' : 'interrupted')}</details>`;
}
