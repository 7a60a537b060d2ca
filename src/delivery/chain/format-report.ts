import { bullets, paragraphs } from '../../agent/prompt.js';
import { addUsage, NO_USAGE } from '../../core/usage.js';
import { inline, section, table } from '../../report/escape.js';
import type { EpicMetrics } from '../epic/metrics-file.js';
import { dependencyGraph, timeline } from './diagrams.js';
import {
  type EpicRow,
  gateOf,
  scenariosPassed,
  scenariosTotal,
  statusOf,
  storyFixes,
  withMetricsOfRun,
} from './epic-row.js';

type Row = EpicRow & { status: string };
type Cell = string | number | undefined;

const NOT_KNOWN = '–';
const tableOf = (header: string[], rows: Cell[][]) =>
  rows.length > 0
    ? table(
        header,
        rows.map((row) => row.map((cell) => cell ?? NOT_KNOWN)),
      )
    : 'None.';
const listOf = (items: string[]) => bullets(items.map(inline)) || 'None.';

export function formatChainReport({
  epics,
  run,
}: {
  epics: EpicRow[];
  run?: { id: string; status: string; stop?: string[] };
}): string {
  const rows = epics.map(
    (epic): Row => ({ ...withMetricsOfRun(epic, run?.id), status: epic.status ?? statusOf(epic) }),
  );
  const sum = (pick: (metrics: EpicMetrics) => number | undefined) => {
    const known = rows.flatMap(({ metrics }) => (metrics && pick(metrics)) ?? []);
    return known.length > 0 ? known.reduce((total, value) => total + value) : undefined;
  };
  const outOf = (part: Cell, whole: Cell) => (part === undefined ? undefined : `${part} of ${whole}`);
  const summary: Cell[][] = [
    ['Epics passed', outOf(rows.filter(({ status }) => status === 'passed').length, rows.length)],
    [
      'Stories completed',
      outOf(
        sum(({ stories }) => stories?.completed),
        sum(({ stories }) => stories?.total),
      ),
    ],
    ['Stories failed', sum(({ stories }) => stories?.failed)],
    ['Stories skipped', sum(({ stories }) => stories?.skipped)],
    ['Scenarios passed', outOf(sum(scenariosPassed), sum(scenariosTotal))],
    ['Story fix attempts', sum(storyFixes)],
    ['UAT fix attempts', sum(({ validation }) => validation?.fix_attempts)],
    ['False claims caught', sum((metrics) => metrics.false_claims_caught)],
    ['Regressions caught', sum((metrics) => metrics.regressions_caught)],
    ['Seconds of delivery', sum(({ execution }) => execution?.duration_seconds)],
  ];
  const details = rows.flatMap(({ id, metrics }) => metrics?.story_details.map((story) => ({ id, ...story })) ?? []);
  const stories = details.filter(({ status }) => status);
  return `${paragraphs(
    '# Chain report',
    `${run ? `Run ${inline(run.id)}: **${run.status}**. ` : ''}Every figure is computed from the records. ${NOT_KNOWN} is one that was not recorded.`,
    section('## Summary', tableOf(['Figure', 'Value'], summary)),
    section('## Timeline', timeline(rows)),
    section('## Dependencies', dependencyGraph(rows)),
    section(
      '## Gates',
      tableOf(
        ['Epic', 'Name', 'Result', 'Stories', 'Criteria traced', 'Acceptance', 'Scenarios'],
        rows.map(({ id, name, status, metrics }) => {
          const traced = metrics?.traceability;
          return [
            id,
            name,
            status,
            outOf(metrics?.stories?.completed, metrics?.stories?.total),
            typeof traced === 'object' ? outOf(traced.covered, traced.criteria) : traced,
            gateOf(metrics),
            metrics && outOf(scenariosPassed(metrics), scenariosTotal(metrics)),
          ];
        }),
      ),
    ),
    section(
      '## Stories',
      tableOf(
        ['Story', 'Result', 'Commit', 'Files changed', 'Tests added', 'Fix attempts'],
        stories.map((each) => [
          each.story,
          each.status,
          each.commit?.slice(0, 10),
          each.files_changed,
          each.tests_added,
          each.fix_attempts,
        ]),
      ),
    ),
    section(
      '## Fix history',
      tableOf(
        ['Epic', 'Of', 'Attempt', 'Outcome', 'Commit', 'Reason'],
        [
          ...details
            .filter(({ fix_attempt }) => fix_attempt)
            .map((each) => [each.id, each.story, each.fix_attempt, each.outcome, undefined, undefined]),
          ...rows.flatMap(
            ({ id, metrics }) =>
              metrics?.validation?.fixes.map((fix) => [
                id,
                'acceptance',
                fix.attempt,
                fix.outcome,
                fix.commit?.slice(0, 10),
                fix.reason,
              ]) ?? [],
          ),
        ],
      ),
    ),
    section(
      '## Waivers',
      tableOf(
        ['For', 'Rule', 'By', 'Reason'],
        [
          ...stories,
          ...rows.flatMap(
            ({ id, metrics }) =>
              metrics?.validation?.fixes.map(({ attempt, waivers }) => ({
                story: `epic ${id}, fix ${attempt}`,
                waivers,
              })) ?? [],
          ),
        ].flatMap(({ story, waivers }) => waivers.map(({ rule, by, reason }) => [story, rule, by, reason])),
      ),
    ),
    section('## Skipped checks', listOf(rows.flatMap(skippedChecks))),
    section('## Tokens and cost', usageTable(rows)),
    section(
      '## Next steps',
      listOf([
        ...(run?.stop ?? []).map((message) => `${message} Then resume the run ${run?.id}.`),
        ...rows.flatMap(nextSteps),
      ]),
    ),
  )}\n`;
}

function skippedChecks({ id, metrics }: Row): string[] {
  if (!metrics) return [];
  const open = metrics.validation?.open.filter(({ status }) => status !== 'failed') ?? [];
  return [
    ...metrics.story_details.flatMap(({ story, skipped_phases }) =>
      skipped_phases.length > 0 ? `${story}: ${skipped_phases.join(', ')}` : [],
    ),
    ...(metrics.traceability === 'skipped' ? [`Epic ${id}: traceability`] : []),
    ...(/not run|SKIP/.test(gateOf(metrics))
      ? [`Epic ${id}: acceptance tests`]
      : open.map(({ scenario, status, reason }) => `Epic ${id}, scenario ${scenario}: ${status}. ${reason}`)),
  ];
}

function usageTable(rows: readonly Row[]): string {
  const known = rows.flatMap(({ id, usage, metrics }) => {
    const recorded = [metrics?.usage, metrics?.validation?.usage].flatMap((each) =>
      each
        ? { calls: each.calls, inputTokens: each.input_tokens, outputTokens: each.output_tokens, cost: each.cost }
        : [],
    );
    return usage || recorded.length > 0 ? { id, usage: usage ?? recorded.reduce(addUsage, NO_USAGE) } : [];
  });
  if (known.length === 0) return 'Not recorded.';
  const all = [...known, { id: 'Total', usage: known.map(({ usage }) => usage).reduce(addUsage, NO_USAGE) }];
  return tableOf(
    ['Epic', 'Calls', 'Input tokens', 'Output tokens', 'Cost'],
    all.map(({ id, usage }) => [
      id,
      usage.calls,
      usage.inputTokens || undefined,
      usage.outputTokens || undefined,
      usage.cost ? usage.cost.toFixed(4) : undefined,
    ]),
  );
}

function nextSteps({ id, status, reason, metrics, problem }: Row): string[] {
  const failed =
    metrics?.validation?.open.filter((each) => each.status === 'failed' || each.status === 'blocked') ?? [];
  const isUnproved = metrics?.validation?.open.some((each) => each.status === 'skipped' || each.status === 'unchecked');
  const steps = [
    problem && `Fix the metrics file: ${problem}`,
    ...(metrics?.issues.map(({ story, message }) => `${story ? `${story}: ` : ''}${message}`) ?? []),
    ...failed.map(
      (each) => `Scenario ${each.scenario} is ${each.status === 'failed' ? 'failing' : 'blocked'}. ${each.reason}`,
    ),
    /^(?:not-reached|unfinished|no records)$/.test(status) && `It is still to be delivered. ${reason ?? ''}`,
    (status === 'inconclusive' ||
      (status === 'passed' && gateOf(metrics) !== 'PASS') ||
      (status === 'failed' && gateOf(metrics) === 'FAIL')) &&
      `Get its acceptance tests to pass, with: countersign uat ${id}${metrics?.validation?.gate_mode === 'full' ? ' --gate-mode full' : ''}`,
    isUnproved && `Have a person check what no program could, with: countersign uat ${id} --gate-mode full`,
  ];
  return steps.flatMap((step) => (step ? `Epic ${id}: ${step}` : []));
}
