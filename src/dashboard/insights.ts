import { duration, plural } from '../core/text.js';
import type { MemoryMetrics } from '../memory/metrics.js';
import { isSuccess, type Pattern, statementOf } from '../memory/pattern.js';
import { type Content, html } from './html.js';
import { badge, card, empty, figures, heading, percent, tabs } from './parts.js';
import { type Page, type Site, shows } from './site.js';

const PERIODS = ['day', 'week', 'month'] as const;
/** How many periods a chart spans at most. */
const SPAN = 60;
const DAY_MS = 86_400_000;
const PATTERNS = 50;
const KINDS = {
  structure: 'what good work has',
  decision: 'a decision',
  concern: "a reviewer's concern",
  quality: 'a fault to avoid',
  failure: 'a cause of failure',
  intervention: "a person's correction",
};
const decimal = (value: number) => String(Number(value.toFixed(1)));
type Chart = [
  key: Exclude<keyof MemoryMetrics, 'period' | 'measured'>,
  title: string,
  /** What the figure is a mean or a share of. */
  basis: (period: MemoryMetrics) => string,
  format: (value: number) => string | undefined,
];
const perRun = ({ runs }: MemoryMetrics) => `mean of ${plural(runs, 'run')}`;
const chartsFor = ({ money }: Site): Chart[] => [
  ['runs', 'Runs', () => 'that ended, in workflows with a memory', String],
  [
    'firstAttemptPassRate',
    'Passed at the first attempt',
    ({ measured }) =>
      `share of ${plural(measured.firstAttemptPassRate, 'document or change', 'documents and changes')}`,
    percent,
  ],
  [
    'qualityScore',
    'Quality score',
    ({ measured }) => `mean of ${plural(measured.qualityScore, 'document')} with a score`,
    decimal,
  ],
  ['reworkCycles', 'Revisions', perRun, decimal],
  ['interventions', 'Escalations, send-backs and rejections', perRun, decimal],
  [
    'cost',
    'Cost',
    ({ measured, runs }) => `mean of the ${measured.cost} of ${plural(runs, 'run')} that reported one`,
    money,
  ],
];

export async function insightsPage(site: Site): Promise<Page> {
  const { base, query, memory, board } = site;
  const by = PERIODS.find((period) => period === query.get('by')) ?? 'day';
  const [metrics, patterns, tasks] = await Promise.all([memory.metrics({ by }), memory.patterns(), board.metrics()]);
  const { turnaroundMs, rejectionRate, decisions } = tasks.approvals.all;
  const learned = patterns
    .filter(({ status }) => status !== 'candidate' && status !== 'forgotten')
    .sort((a, b) => b.count - a.count);
  const body = [
    heading('Insights', 'How the work is going, and what the agents have learned.'),
    shows(site, 'tasks') &&
      figures([
        ['Tasks awaiting the owner', tasks.byStatus.awaiting_po_approval],
        ['Tasks blocked', tasks.byStatus.blocked],
        [
          `Mean wait, over ${plural(decisions, 'decision')} on tasks`,
          turnaroundMs === undefined ? undefined : duration(turnaroundMs),
        ],
        ['Share of those that rejected', percent(rejectionRate)],
      ]),
    metrics.length === 0
      ? empty('No runs are remembered yet', 'Give a workflow a memory, and its figures and lessons appear here.')
      : [
          tabs(
            'Period',
            PERIODS.map((period) => ({
              href: `${base}/insights?by=${period}`,
              text: `By ${period}`,
              isCurrent: period === by,
            })),
          ),
          html`<div class="charts">${chartsFor(site).map((each) => chart(metrics, by, each))}</div>`,
        ],
    learned.length > 0 &&
      card('Learned patterns', html`<ul class="rows">${learned.slice(0, PATTERNS).map(pattern)}</ul>`),
  ];
  return { title: 'Insights', section: 'insights', body };
}

/** A period's index: consecutive periods have consecutive numbers. */
function numberOf(period: string, by: (typeof PERIODS)[number]): number {
  const date = new Date(period);
  if (by === 'month') return date.getUTCFullYear() * 12 + date.getUTCMonth();
  return Math.floor(date.getTime() / DAY_MS / (by === 'week' ? 7 : 1));
}

/** Each bar is positioned by its date, so a period with no runs is a gap. */
function chart(
  all: readonly MemoryMetrics[],
  by: (typeof PERIODS)[number],
  [key, title, basis, format]: Chart,
): Content {
  const end = numberOf(all.at(-1)?.period ?? '', by);
  const periods = all.filter(({ period }) => numberOf(period, by) > end - SPAN);
  const start = numberOf(periods[0]?.period ?? '', by);
  const points = periods.flatMap((each) => (each[key] === undefined ? [] : { ...each, value: each[key] }));
  const latest = points.at(-1);
  if (!latest) return undefined;
  const top = Math.max(...points.map(({ value }) => value)) || 1;
  const slots = end - start + 1;
  const step = 300 / Math.max(slots, 7);
  const described = points.map(({ period, value }) => `${period}: ${format(value)}`);
  const bars = points.map(({ value, period }, at) => {
    const height = Math.max(1, (70 * value) / top);
    return html`<rect x="${(numberOf(period, by) - start) * step}" y="${76 - height}" width="${step * 0.85}" height="${height}" rx="2"><title>${described[at]}</title></rect>`;
  });
  return html`<figure><figcaption>${title}<strong>${format(latest.value)}</strong>${basis(latest)}, ${by === 'day' ? 'on' : `in the ${by} from`} ${latest.period}</figcaption>
    <svg viewBox="0 0 300 92" role="img" aria-label="${described.join(', ')}">${bars}<text y="90">${periods[0]?.period}</text>
    ${slots > 3 && html`<text x="${(slots - 0.15) * step}" y="90" text-anchor="end">${periods.at(-1)?.period}</text>`}</svg></figure>`;
}

function pattern(learned: Pattern): Content {
  const { fix, type, kind, count, frequency, status } = learned;
  return html`<li class="row"><div><strong>${statementOf(learned)}</strong>${fix && html`<p class="said">${fix}</p>`}
    <p class="meta"><span>${type}</span><span>${KINDS[kind]}</span><span>in ${plural(count, 'run')}, or ${percent(frequency)} of those of its type${isSuccess(learned) && ' whose work was verified'}</span></p></div>${badge(status)}</li>`;
}
