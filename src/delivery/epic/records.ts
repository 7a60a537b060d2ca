import { posix } from 'node:path';
import { stringify } from 'yaml';
import { bullets, paragraphs } from '../../agent/prompt.js';
import type { Artifact } from '../../core/gate.js';
import type { UsageTotals } from '../../core/usage.js';
import type { PlannedEpic } from '../../plan/bmad/source.js';
import { inline, section, table } from '../../report/escape.js';
import type { ItemResult } from '../result.js';
import { usageRecord } from '../usage.js';
import { metricsPath } from './metrics-file.js';

/** All that the record files are made from. They are written whole each time, so writing them again is harmless. */
export interface Ledger {
  epic: PlannedEpic;
  runId: string;
  startedAt: string;
  /** The decision log as earlier runs left it. */
  earlierDecisions: string;
  /** The stories that have ended. */
  items: readonly ItemResult[];
  usage: UsageTotals;
}

/** What is known only once every story has ended. */
interface End {
  issues: readonly string[];
  isTraced: boolean;
}

export const decisionLogPath = ({ records, id }: PlannedEpic) => posix.join(records, `epic-${id}-decisions.md`);
export const recordPaths = (epic: PlannedEpic) => [metricsPath(epic.records, epic.id), decisionLogPath(epic)];

/** The metrics, the decision log and, at the end, the traceability matrix. */
export function epicRecords(ledger: Ledger, end?: End): Artifact[] {
  const { epic } = ledger;
  const matrixPath = posix.join(epic.records, `traceability/epic-${epic.id}-traceability.md`);
  return [
    {
      name: metricsPath(epic.records, epic.id),
      content: stringify(metricsOf(ledger, end), { aliasDuplicateObjects: false }),
    },
    { name: decisionLogPath(epic), content: decisionLog(ledger) },
    ...(end?.isTraced ? [{ name: matrixPath, content: matrix(ledger) }] : []),
  ];
}

function decisionLog({ epic, earlierDecisions, items }: Ledger): string {
  const entries = items.map(({ id, key = id, status, decisions }) =>
    section(
      `## ${inline(key)}`,
      status === 'landed' &&
        bullets(decisions.map(({ phase, what, why }) => `${phase}: ${inline(what)} Why: ${inline(why)}`)),
    ),
  );
  return `${paragraphs(earlierDecisions.trim() || `# Epic ${epic.id} Decision Log`, ...entries)}\n`;
}

/** With the keys and the words of `epic-execute.sh`. */
function metricsOf({ epic, runId, startedAt, items, usage }: Ledger, end: End | undefined) {
  const having = (...statuses: ItemResult['status'][]) => items.filter(({ status }) => statuses.includes(status));
  const sum = (key: 'falseClaims' | 'regressions') => items.reduce((total, item) => total + item[key], 0);
  const proofs = items.flatMap((item) => item.proofs);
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
      completed: having('landed').length,
      failed: having('failed', 'blocked').length,
      skipped: having('skipped').length,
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
        ? { criteria: proofs.length, covered: proofs.filter(({ tests }) => tests.length > 0).length }
        : 'skipped'),
    story_details: items.map((item) => ({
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
    })),
  };
}

function matrix({ epic, items }: Ledger): string {
  const rows = items.flatMap(({ id, proofs }) =>
    proofs.map(({ criterion, tests, untestable = '' }) => [
      id,
      criterion,
      tests.join('; ') || `NO TEST ${untestable}`.trim(),
    ]),
  );
  return `# Epic ${epic.id} traceability\n\nA model matched the criteria to tests. Each test named here ran and passed.\n\n${table(['Story', 'Criterion', 'Tests'], rows)}\n`;
}
