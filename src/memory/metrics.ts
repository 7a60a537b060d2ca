import { isUnplanned } from './experience.js';
import type { RunRecord } from './record.js';

/** Means over the runs of one period. A figure is absent when no run had anything to measure. Rates run from 0 to 1. */
export interface MemoryMetrics {
  /** `all`, or the first day of the period in UTC. */
  period: string;
  runs: number;
  completionRate?: number;
  durationMs?: number;
  consensusMs?: number;
  /** Mean per run, not counting planned sign-offs that approved. */
  interventions?: number;
  /** Drafts after the first, as a mean per run. */
  reworkCycles?: number;
  firstAttemptPassRate?: number;
  qualityScore?: number;
  /** Mean per run. */
  repeatedMistakes?: number;
  conventionAdherence?: number;
  /** Mean per run. */
  cost?: number;
  /** The sample size of each figure: a count of documents and changes, or of runs for `cost`. */
  measured: Record<'firstAttemptPassRate' | 'qualityScore' | 'cost', number>;
}

/** How runs are grouped. Weeks start on Monday. */
export type MetricsPeriod = 'day' | 'week' | 'month' | 'all';

function startOf(time: string, period: MetricsPeriod): string {
  const date = new Date(time);
  if (period === 'week') date.setUTCDate(date.getUTCDate() - ((date.getUTCDay() + 6) % 7));
  if (period === 'month') date.setUTCDate(1);
  return period === 'all' ? period : date.toISOString().slice(0, 10);
}

function mean(values: readonly (number | boolean | undefined)[]): number | undefined {
  const known = values.filter((value) => value !== undefined).map(Number);
  return known.length > 0 ? known.reduce((sum, value) => sum + value) / known.length : undefined;
}

/** The oldest period first. */
export function computeMetrics(records: readonly RunRecord[], by: MetricsPeriod): MemoryMetrics[] {
  const periods = new Map<string, RunRecord[]>();
  for (const record of records.toSorted((a, b) => a.endedAt.localeCompare(b.endedAt))) {
    const period = startOf(record.endedAt, by);
    const runs = periods.get(period) ?? [];
    runs.push(record);
    periods.set(period, runs);
  }
  return Array.from(periods, ([period, runs]) => {
    const work = runs.flatMap((run) => run.work);
    return {
      period,
      runs: runs.length,
      completionRate: mean(runs.map(({ outcome }) => outcome === 'completed')),
      durationMs: mean(runs.map(({ durationMs }) => durationMs)),
      consensusMs: mean(work.map(({ consensusMs }) => consensusMs)),
      interventions: mean(runs.map(({ interventions }) => interventions.filter(isUnplanned).length)),
      reworkCycles: mean(runs.map((run) => run.work.reduce((sum, { drafts }) => sum + drafts - 1, 0))),
      firstAttemptPassRate: mean(work.map(({ passedFirstTime }) => passedFirstTime)),
      qualityScore: mean(work.map(({ score }) => score)),
      repeatedMistakes: mean(runs.map(({ repeatedMistakes }) => repeatedMistakes)),
      conventionAdherence: mean(work.map(({ followedConventions }) => followedConventions)),
      cost: mean(runs.map(({ usage }) => usage?.cost || undefined)),
      measured: {
        firstAttemptPassRate: work.filter(({ passedFirstTime }) => passedFirstTime !== undefined).length,
        qualityScore: work.filter(({ score }) => score !== undefined).length,
        cost: runs.filter(({ usage }) => usage?.cost).length,
      },
    };
  });
}
