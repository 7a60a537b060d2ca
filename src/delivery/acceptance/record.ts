import { join } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import { excerpt } from '../../core/text.js';
import type { UsageTotals } from '../../core/usage.js';
import { signalOf } from '../../uat/signals.js';
import { metricsPath, withValidation } from '../epic/metrics-file.js';
import { usageRecord } from '../usage.js';
import type { AcceptanceResult } from './result.js';

/** The epic's metrics file as it is in `dir`, with the outcome under `validation`. */
export async function metricsWith(
  { dir, records, epic }: { dir: string; records: string; epic: string },
  { verdict, fixes }: AcceptanceResult,
  { startedAt, runId, usage }: { startedAt: string; runId?: string; usage?: UsageTotals },
): Promise<Artifact> {
  const { scenarios } = verdict;
  const count = (wanted: string) => scenarios.filter(({ status }) => status === wanted).length;
  const validation = {
    gate_executed:
      scenarios.some(({ commands, decidedBy }) => commands.length > 0 || decidedBy) || verdict.status === 'failed',
    gate_status: signalOf(verdict),
    gate_mode: verdict.mode,
    fix_attempts: fixes.length,
    scenarios_total: scenarios.length,
    scenarios_passed: count('passed'),
    scenarios_failed: count('failed'),
    start_time: startedAt,
    end_time: new Date().toISOString(),
    run_id: runId,
    usage: usage && usageRecord(usage),
    open: scenarios.flatMap(({ id, title, status, reason = '', expectations, decidedBy }) => {
      const scenario = `${id}: ${title}`;
      if (status !== 'passed') return { scenario, status, reason };
      return expectations.flatMap(({ result, text }) =>
        result === 'unchecked' && !decidedBy ? { scenario, status: 'unchecked', reason: text } : [],
      );
    }),
    fixes: fixes.map(({ attempt, outcome, commit, reason, waivers }) => ({
      attempt,
      outcome,
      commit,
      reason: reason && excerpt(/^1\. (.*)/m.exec(reason)?.[1] ?? reason, 300),
      waivers: waivers.map(({ by, rule, reason }) => ({ by, rule, reason })),
    })),
  };
  const file = metricsPath(records, epic);
  const before = (await readTextIfPresent(join(dir, file))) || `epic_id: ${JSON.stringify(epic)}\n`;
  return { name: file, content: withValidation(before, file, validation) };
}
