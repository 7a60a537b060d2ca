import { join, posix, resolve } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { readTextIfPresent } from '../../core/files.js';
import type { Artifact } from '../../core/gate.js';
import { expectOption } from '../../core/options.js';
import { sameId } from '../../plan/bmad/ids.js';
import { projectFiles, recordsFolder } from '../../plan/bmad/project-files.js';
import type { Store } from '../../store/store.js';
import { Runs } from '../../workflow/runs.js';
import { metricsPath, readMetrics } from '../epic/metrics-file.js';
import { expectEpicId } from '../epic/options.js';
import { usageWithin } from '../usage.js';
import type { EpicRow } from './epic-row.js';
import { formatChainReport } from './format-report.js';
import type { ChainPlan } from './plan.js';
import type { ChainLink } from './result.js';

type ReadFile = (path: string) => Promise<string | undefined>;

export const reportPath = (records: string) => posix.join(records, 'chain-execution-report.md');

/** A markdown report on these epics, from their metrics files alone, including files from the legacy shell scripts. */
export async function reportChain(epics: readonly string[], { dir = '.' }: { dir?: string } = {}): Promise<string> {
  expectOption(Array.isArray(epics) && epics.length > 0, 'epics', 'a list of ids, such as ["1", "2"]', epics);
  const records = await recordsFolder(dir);
  const rows: EpicRow[] = [];
  for (const id of new Set(epics)) {
    expectEpicId(id);
    const planned = await projectFiles.load(resolve(dir), id).catch((error) => {
      if (!hasCode(error, 'not-found')) throw error;
    });
    const found = await metricsOf((file) => readTextIfPresent(join(dir, file)), records, id);
    const needs = epics.filter((other) => planned?.needs?.some((need) => sameId(need, other)));
    rows.push({ id, name: found.metrics?.epic_name ?? planned?.name ?? '', needs, ...found });
  }
  return formatChainReport({ epics: rows });
}

/** The report on a chain's run, finished or not. */
export async function reportOnRun(
  store: Store,
  { id: runId, status, stop }: { id: string; status: string; stop?: string[] },
  read: ReadFile,
): Promise<Artifact | undefined> {
  const results = new Map<string, unknown>();
  const events = await new Runs(store).events(runId);
  for (const event of events) if ('result' in event) results.set(event.path, event.result);
  const plan = results.get('plan') as ChainPlan | undefined;
  if (!plan) return undefined;
  const epics: EpicRow[] = [];
  for (const { id, name, needs, stories } of plan.epics) {
    const path = `epic-${id}`;
    const hasBegun = events.some((event) => 'path' in event && event.path.startsWith(`${path}/`));
    const { status = hasBegun ? 'unfinished' : 'not-reached', reason } =
      (results.get(path) as ChainLink | undefined) ?? {};
    epics.push({
      id,
      name,
      needs,
      stories,
      status,
      reason,
      usage: await usageWithin(store, { runId, path }),
      ...(await metricsOf(read, plan.records, id)),
    });
  }
  return { name: reportPath(plan.records), content: formatChainReport({ epics, run: { id: runId, status, stop } }) };
}

/** Reads an epic's metrics. An invalid file becomes a `problem` in the report, and does not fail it. */
async function metricsOf(read: ReadFile, records: string, epic: string): Promise<Pick<EpicRow, 'metrics' | 'problem'>> {
  const file = metricsPath(records, epic);
  try {
    const text = await read(file);
    return text === undefined ? {} : { metrics: readMetrics(text, file) };
  } catch (error) {
    if (!hasCode(error, 'invalid-input')) throw error;
    return { problem: (error as Error).message };
  }
}
