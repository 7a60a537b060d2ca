import { hasCode } from '../core/errors.js';
import { parseRecord, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { keys, type Ready } from './keys.js';
import { hasEnded, type Run, type RunState, waitsFor } from './run.js';
import { wakeTimeOf } from './run-records.js';
import { workflowFor } from './versions.js';
import type { AnyWorkflow } from './workflow.js';

/** A store record that marks a run as able to make progress. Its version changes when it is written again. */
export interface ReadyRecord {
  id: string;
  key: string;
  version: number;
}

/** Yields a workflow's due timers and ready records. `onNextTimer` gets the time of the first timer not yet due. */
export async function* readyRecords(
  store: Store,
  workflow: string,
  onNextTimer?: (at: number) => void,
): AsyncGenerator<ReadyRecord> {
  const now = Date.now();
  for await (const record of scan(store, keys.timers(workflow), undefined, 1)) {
    const { id, at = 0 } = parseRecord<Ready>(record).value;
    if (at > now) {
      onNextTimer?.(at);
      break;
    }
    yield { id, key: record.key, version: record.version };
  }
  const prefix = keys.readyRuns(workflow);
  // Take the run id from the key's first part, since the value may name one of that run's children.
  for await (const { key, version } of scan(store, prefix))
    yield { id: decodeURIComponent(key.slice(prefix.length).split('/', 1)[0] ?? ''), key, version };
}

export async function isReady(store: Store, run: Run | RunState): Promise<boolean> {
  if (run.status === 'pending' || run.status === 'running' || (wakeTimeOf(run) ?? Infinity) <= Date.now()) return true;
  if (waitsFor(run, 'interrupted', 'refused')) return true;
  if (hasEnded(run.status)) return (await store.get(keys.ready(run))) !== undefined;
  return (await store.list({ prefix: keys.wake(run, ''), limit: 1 })).length > 0;
}

/**
 * Resumes a run with whichever of one workflow's versions suits it. Resolves to nothing when another process has the run, or has
 * dealt with it since it was listed. `before` may throw, to leave the run alone.
 */
export async function resumeIfReady(
  versions: readonly AnyWorkflow[],
  id: string,
  signal: AbortSignal | undefined,
  before?: (run: Run, workflow: AnyWorkflow) => void,
): Promise<Run | undefined> {
  const found = await versions[0]?.get(id);
  const workflow = found && workflowFor(versions, found);
  if (!found || !workflow || !(await isReady(workflow.store, found)) || signal?.aborted) return undefined;
  before?.(found, workflow);
  try {
    // For a run that has ended, this only records it in the memory.
    const run = await workflow.resume(id, { signal, isAutomatic: true });
    return hasEnded(found.status) ? undefined : run;
  } catch (error) {
    if (hasCode(error, 'busy')) return undefined;
    throw error;
  }
}
