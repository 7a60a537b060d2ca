import { excerpt } from '../../core/text.js';
import type { AcceptanceResult } from '../../delivery/acceptance/result.js';
import { Lease } from '../../store/lease.js';
import { keys } from '../../workflow/keys.js';
import { type Run, waitsFor } from '../../workflow/run.js';
import type { Site } from '../site.js';

/** The inputs of our own deliveries. */
type Asked = Partial<Record<'epic' | 'path' | 'task' | 'epicOrFile', string>> & { epics?: string[] };

/** Whether this is one of our deliveries. A workflow of the user's may have the same name, and has no checkout. */
export function isDelivery({ workflow, affinity, metadata }: Run): boolean {
  return ['deliver', 'epic', 'chain', 'uat'].includes(workflow) && Boolean(affinity ?? metadata.delivery);
}

/** A run's title. For a delivery it names the epic, plan or task, since the workflow's name is the same for all. */
export function titleOf(run: Run): string {
  if (run.workflow === 'task-board' && run.metadata.task) return `Work on task ${run.metadata.task}`;
  if (!isDelivery(run)) return run.workflow;
  const { epic, epics, path, task, epicOrFile } = run.input as Asked;
  if (epic ?? epics) return epic ? `Epic ${epic}` : `Epics ${epics?.join(', ')}`;
  return epicOrFile ? `Acceptance tests of ${epicOrFile}` : `Deliver ${excerpt(path ?? task ?? '', 100)}`;
}

/** The status to show. A completed delivery may not have passed, and a run whose process died still says "running". */
export async function outcomeOf({ store }: Site, run: Run): Promise<string> {
  const { status, waiting, output } = run;
  if (status === 'running') return (await Lease.isHeld(store, keys.lease(run.id))) ? status : 'stalled';
  if (status === 'completed' && isDelivery(run))
    return (output as Partial<AcceptanceResult>).verdict?.status ?? (output as { status: string }).status;
  if (waitsFor(run, 'refused')) return 'refused';
  const all = (reason: string) =>
    status === 'suspended' && waiting.length > 0 && waiting.every((wait) => wait.reason === reason);
  return all('sleep') ? 'sleeping' : all('interrupted') ? 'interrupted' : status;
}
