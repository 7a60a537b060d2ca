import { describeDecision } from '../../core/decision.js';
import { duration, excerpt } from '../../core/text.js';
import type { RunEvent } from '../../workflow/events.js';
import { type Content, html } from '../html.js';
import { badge, toneOf } from '../parts.js';
import type { Site } from '../site.js';

interface Entry {
  path: string;
  status: string;
  start: number;
  end?: number;
  details: (string | false | undefined)[];
}

/** The library's internal steps, listed by name because a user's step may have parentheses too. */
const OUR_STEPS = /(?:^|\/)\((?:advice|snapshot)\)$/;
const OUR_SCOPES = ['(draft)', '(change)'];

/** Steps, verdicts and decisions in the order that they began. `unended` is the status of a step that these events leave open. */
export function timeline(
  site: Site,
  events: readonly RunEvent[],
  unended: 'running' | 'interrupted' | 'continued',
): Content {
  const entries = entriesOf(site, events);
  const first = entries[0]?.start ?? 0;
  const last = unended === 'running' ? Date.now() : Date.parse(events.at(-1)?.at ?? '');
  const share = (ms: number) => (100 * ms) / Math.max(1, last - first);
  const rows = entries.map(({ path, status: stated, start, end, details }) => {
    const status = stated === 'running' || (stated === 'suspended' && unended === 'continued') ? unended : stated;
    const ms = (end ?? (status === 'interrupted' ? start : last)) - start;
    return html`<li class="timeline ${toneOf(status)}"><div><strong>${nameOf(path)}</strong><p class="meta">${badge(status)}${details.map((text) => text && html`<span>${excerpt(text, 300)}</span>`)}</p></div>
      <svg aria-hidden="true"><rect x="${Math.min(share(start - first), 98).toFixed(1)}%" width="${Math.max(share(ms), 2).toFixed(1)}%" height="8" rx="4"/></svg><span>${ms > 0 && duration(ms)}</span></li>`;
  });
  return html`<ol class="rows">${rows}</ol>${rows.length === 0 && 'Nothing has run yet.'}`;
}

/** `prd.md/2/(draft)/revise/1` reads as `prd.md › 2 › revise`: a first try needs no number. */
export function nameOf(path: string): string {
  const parts = path.replace(/(?<=\/[^/\d][^/]*)\/1$/, '').split('/');
  return parts
    .filter((part) => !OUR_SCOPES.includes(part))
    .map(decodeURIComponent)
    .join(' › ');
}

function entriesOf({ money }: Site, events: readonly RunEvent[]): Entry[] {
  const entries: Entry[] = [];
  const open = new Map<string, Entry>();
  for (const event of events) {
    if (!('path' in event) || OUR_STEPS.test(event.path)) continue;
    const { path } = event;
    const at = Date.parse(event.at);
    const add = (status: string, ...details: Entry['details']) =>
      entries[entries.push({ path, status, start: at, details }) - 1] as Entry;
    const close = (status: string, ...details: Entry['details']) => {
      // The step may have started on an earlier page of events.
      Object.assign(open.get(path) ?? add(status), { status, end: at, details });
      open.delete(path);
    };
    switch (event.type) {
      case 'step-started':
        if (open.has(path)) close('interrupted');
        open.set(path, add('running'));
        break;
      case 'step-completed': {
        const { inputTokens = 0, outputTokens = 0, cost: spent } = event.usage ?? {};
        close('completed', inputTokens + outputTokens > 0 && `${inputTokens + outputTokens} tokens`, money(spent));
        break;
      }
      case 'step-failed':
        close('failed', event.error.message);
        break;
      case 'gate-checked':
        add(event.verdict.status, `attempt ${event.attempt} of ${event.maxAttempts}`, event.verdict.summary).end = at;
        break;
      case 'approval-requested':
        open.set(path, add('suspended', event.summary));
        break;
      case 'approval-reminded':
      case 'approval-escalated':
        add(event.type.slice('approval-'.length)).end = at;
        break;
      case 'approval-decided':
        close(event.decision.decision, describeDecision(event.decision));
        break;
      case 'approval-withdrawn':
        close('withdrawn');
        break;
      case 'sleep-started':
        open.set(path, add('sleeping', `until ${event.until}`));
        break;
      case 'signal-awaited':
        open.set(path, add('suspended', `for the signal "${event.name}"`));
        break;
      case 'signal-refused':
        add('refused', event.message).end = at;
        break;
      case 'signal-timed-out':
        close('failed', 'It did not come in time.');
        break;
      case 'child-started':
        open.set(path, add('suspended', `for its run of ${event.workflow}`));
        break;
      case 'child-ended':
        close(event.error ? 'failed' : 'completed', event.error?.message);
        break;
      case 'signal-received':
      case 'sleep-ended':
        close('completed');
    }
  }
  return entries;
}
