import type { UsageTotals } from '../../core/usage.js';
import type { EpicMetrics } from '../epic/metrics-file.js';

export interface EpicRow {
  id: string;
  name: string;
  needs: string[];
  /** The epic's status according to the run. Without a run, the metrics decide. */
  status?: string;
  reason?: string;
  /** How many stories the epic has in the run's plan. */
  stories?: number;
  /** What the run spent on the epic, according to the journal. */
  usage?: UsageTotals;
  metrics?: EpicMetrics;
  /** Why the epic's metrics file could not be read. */
  problem?: string;
}

/** Keeps only the metrics that the run `runId` wrote, since the file may be left from an earlier run. */
export function withMetricsOfRun(epic: EpicRow, runId: string | undefined): EpicRow {
  const { metrics } = epic;
  if (!runId) return epic;
  const validation = metrics?.validation?.run_id === runId ? metrics.validation : undefined;
  const skipped = epic.status === 'unfinished' ? 0 : epic.stories;
  const undelivered = {
    stories: { total: epic.stories, completed: 0, failed: 0, skipped },
    issues: [],
    story_details: [],
  };
  return { ...epic, metrics: { ...(metrics?.run_id === runId ? metrics : undelivered), validation } };
}

export const scenariosPassed = ({ validation }: EpicMetrics) =>
  validation?.scenarios_passed ?? validation?.results?.passed;

export function scenariosTotal(metrics: EpicMetrics): number | undefined {
  const { validation } = metrics;
  const passed = scenariosPassed(metrics);
  return (
    validation?.scenarios_total ??
    (passed === undefined ? undefined : passed + (validation?.scenarios_failed ?? validation?.results?.failed ?? 0))
  );
}

export function storyFixes({ fix_loop, story_details }: EpicMetrics): number | undefined {
  const counts = story_details.flatMap(({ fix_attempts }) => fix_attempts ?? []);
  return (
    fix_loop?.total_fix_attempts ?? (counts.length > 0 ? counts.reduce((total, count) => total + count) : undefined)
  );
}

/**
 * The acceptance tests' status. The legacy shell scripts recorded PASS when nothing ran, so a PASS counts only if a
 * scenario passed.
 */
export function gateOf(metrics: EpicMetrics | undefined): string {
  const status = metrics?.validation?.gate_status?.toUpperCase() ?? 'PENDING';
  if (status === 'PASS' && metrics && !(metrics.validation?.gate_executed && scenariosPassed(metrics)))
    return 'PASS, unproved';
  return status === 'PENDING' ? 'not run' : status;
}

export function statusOf({ metrics }: EpicRow): string {
  if (!metrics) return 'no records';
  const { stories, execution, issues, run_id } = metrics;
  if (stories?.failed || gateOf(metrics) === 'FAIL' || (run_id && issues.length > 0)) return 'failed';
  if (execution && !execution.end_time) return 'unfinished';
  return gateOf(metrics) === 'PASS' ? 'passed' : 'inconclusive';
}
