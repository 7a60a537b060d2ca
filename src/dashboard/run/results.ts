import { isApproval, isArtifact } from '../../core/decision.js';
import type { Verdict } from '../../core/gate.js';
import { clip } from '../../core/text.js';
import type { RunActivity, RunEvent } from '../../workflow/events.js';
import { checkRow } from '../evidence.js';
import { type Content, html } from '../html.js';
import { card } from '../parts.js';
import { nameOf } from './timeline.js';

const OUTPUT_LENGTH = 200_000;

/** What a run returned. A document is shown as its text, since its verdicts have a card of their own. */
export function outputCard(output: unknown): Content {
  if (output === undefined || output === null) return undefined;
  const isDocument = isArtifact(output) && 'checks' in output;
  const text = isDocument ? output.content : typeof output === 'string' ? output : JSON.stringify(output, null, 2);
  return card(isDocument ? `Output: ${output.name}` : 'Output', html`<pre>${clip(text, OUTPUT_LENGTH)}</pre>`);
}

/** The verdicts of a workflow of any kind, with what people decided about those that did not pass. */
export function verdictsCard(events: readonly RunEvent[]): Content {
  const verdicts = new Map<string, { title: string; verdict: Verdict }>();
  for (const event of events) {
    if (event.type === 'gate-checked') {
      const work = nameOf(event.path.split('/').slice(0, -2).join('/'));
      verdicts.set(event.path, {
        title: `${work && `${work}, `}draft ${event.draft}: ${event.gate}`,
        verdict: event.verdict,
      });
    }
    const ruled = event.type === 'approval-decided' && verdicts.get(event.path.replace(/\/\(escalation\)$/, ''));
    if (ruled) ruled.verdict = { ...ruled.verdict, decision: event.decision };
  }
  const all = [...verdicts.values()];
  const isNotable = ({ verdict }: (typeof all)[number]) =>
    verdict.status !== 'passed' || (verdict.decision && !isApproval(verdict.decision));
  const rows = (some: typeof all) =>
    html`<ul class="rows">${some.map(({ title, verdict }) => checkRow(title, verdict))}</ul>`;
  const [caught, passed] = [all.filter(isNotable), all.filter((each) => !isNotable(each))];
  return [
    caught.length > 0 && card('What was caught', rows(caught)),
    passed.length > 0 && card('What passed', rows(passed)),
  ];
}

export function activityCard(activities: readonly RunActivity[]): Content {
  const rows = activities.map(
    ({ path, agent, text }) =>
      html`<li><p class="meta"><strong>${agent}</strong><span>${nameOf(path)}</span></p><p class="doing">${text}</p></li>`,
  );
  return rows.length > 0 && card('Now', html`<ul class="rows">${rows}</ul>`);
}
