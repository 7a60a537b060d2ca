import { posix } from 'node:path';
import { stringify } from 'yaml';
import { bullets, paragraphs } from '../../agent/prompt.js';
import type { Artifact } from '../../core/gate.js';
import type { UsageTotals } from '../../core/usage.js';
import type { PlannedEpic } from '../../plan/bmad/source.js';
import { inline, section, table } from '../../report/escape.js';
import type { ItemResult } from '../result.js';
import { usageRecord } from '../usage.js';
import { completedStories, metricsPath } from './metrics-file.js';

/** The data that an epic's record files are made from. Each file is written whole, so repeating a write is safe. */
export interface Ledger {
  epic: PlannedEpic;
  runId: string;
  startedAt: string;
  /** The records as earlier runs left them. */
  earlier: { decisions?: string | undefined; metrics?: string | undefined; matrix?: string | undefined };
  /** The stories that have ended. */
  items: readonly ItemResult[];
  usage: UsageTotals;
}

/** What is known only once every story has ended. */
interface End {
  issues: readonly string[];
  isTraced: boolean;
}

const NO_TEST = 'NO TEST';
const COLUMNS = ['Story', 'Criterion', 'Tests'];

export const decisionLogPath = ({ records, id }: PlannedEpic) => posix.join(records, `epic-${id}-decisions.md`);
export const matrixPath = ({ records, id }: PlannedEpic) =>
  posix.join(records, `traceability/epic-${id}-traceability.md`);
export const recordPaths = (epic: PlannedEpic) => [metricsPath(epic.records, epic.id), decisionLogPath(epic)];

/** The metrics, the decision log and, at the end, the traceability matrix. */
export function epicRecords(ledger: Ledger, end?: End): Artifact[] {
  const { epic } = ledger;
  return [
    {
      name: metricsPath(epic.records, epic.id),
      content: stringify(metricsOf(ledger, end), { aliasDuplicateObjects: false }),
    },
    { name: decisionLogPath(epic), content: decisionLog(ledger) },
    ...(end?.isTraced ? [{ name: matrixPath(epic), content: matrix(ledger) }] : []),
  ];
}

function decisionLog({ epic, earlier, items }: Ledger): string {
  const entries = items.map(({ id, key = id, status, decisions }) =>
    section(
      `## ${inline(key)}`,
      status === 'landed' &&
        bullets(decisions.map(({ phase, what, why }) => `${phase}: ${inline(what)} Why: ${inline(why)}`)),
    ),
  );
  return `${paragraphs(earlier.decisions?.trim() || `# Epic ${epic.id} Decision Log`, ...entries)}\n`;
}

/** The epic's metrics, with the same keys and status words as `epic-execute.sh` wrote. */
function metricsOf(ledger: Ledger, end: End | undefined) {
  const { epic, runId, startedAt, items, usage, earlier } = ledger;
  const completed = completedStories(earlier.metrics ?? '');
  const keptFor = ({ id, key = id, status }: ItemResult) =>
    status === 'skipped' ? completed.find(({ story }) => story === key) : undefined;
  const kept = items.filter(keptFor).length;
  const having = (...statuses: ItemResult['status'][]) => items.filter(({ status }) => statuses.includes(status));
  const sum = (key: 'falseClaims' | 'regressions') => items.reduce((total, item) => total + item[key], 0);
  const rows = rowsOf(ledger);
  const now = new Date();
  return {
    epic_id: epic.id,
    epic_name: epic.name,
    run_id: runId,
    execution: {
      start_time: startedAt,
      end_time: end ? now.toISOString() : '',
      duration_seconds: Math.round((now.getTime() - Date.parse(startedAt)) / 1000),
    },
    stories: {
      total: epic.stories.length,
      completed: having('landed').length + kept,
      failed: having('failed', 'blocked').length,
      skipped: having('skipped').length - kept,
    },
    validation: { gate_executed: false, gate_status: 'PENDING', fix_attempts: 0 },
    issues: [
      ...having('failed', 'blocked').map(({ id, key = id, status, reason }) => ({
        story: key,
        type: status,
        message: reason,
      })),
      ...(end?.issues ?? []).map((message) => ({ type: 'epic', message })),
    ],
    usage: usageRecord(usage),
    false_claims_caught: sum('falseClaims'),
    regressions_caught: sum('regressions'),
    traceability:
      end &&
      (end.isTraced
        ? { criteria: rows.length, covered: rows.filter((row) => !row.includes(`| ${NO_TEST}`)).length }
        : 'skipped'),
    story_details: items.map(
      (item) =>
        keptFor(item) ?? {
          story: item.key ?? item.id,
          status: item.status === 'landed' ? 'completed' : item.status,
          commit: item.commit,
          fix_attempts: item.fixAttempts,
          false_claims_caught: item.falseClaims,
          regressions_caught: item.regressions,
          seconds_to_first_green: item.secondsToGreen,
          files_changed: item.filesChanged.length,
          tests_added: item.testsAdded,
          skipped_phases: item.skippedPhases,
          waivers: item.waivers.map(({ by, rule, reason }) => ({ by, rule, reason })),
        },
    ),
  };
}

/** The traceability matrix's rows. A story that this run skipped keeps its earlier rows. */
function rowsOf({ items, earlier }: Ledger): string[] {
  const before = earlier.matrix?.split('\n') ?? [];
  return items.flatMap(({ id, status, proofs }) => {
    if (status === 'skipped') return before.filter((line) => line.startsWith(`| ${id} |`));
    const rows = proofs.map(({ criterion, tests, untestable = '' }) => [
      id,
      criterion,
      tests.join('; ') || `${NO_TEST} ${untestable}`.trim(),
    ]);
    return rows.length > 0 ? table(COLUMNS, rows).split('\n').slice(2) : [];
  });
}

function matrix(ledger: Ledger): string {
  const lines = [`| ${COLUMNS.join(' | ')} |`, `|${' --- |'.repeat(COLUMNS.length)}`, ...rowsOf(ledger)];
  return `# Epic ${ledger.epic.id} traceability\n\nA model matched the criteria to tests. Each test named here ran and passed.\n\n${lines.join('\n')}\n`;
}
