/**
 * The Temporal workflow that drives a run. Export it from your own workflows file if a worker has other workflows too.
 *
 * @module countersign/temporal/workflows
 */
import {
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import { type Activities, HEARTBEAT_TIMEOUT_MS, WAKE_SIGNAL } from './protocol.js';

const { countersignResume, countersignCancel } = proxyActivities<Activities>({
  startToCloseTimeout: '365 days',
  heartbeatTimeout: HEARTBEAT_TIMEOUT_MS,
  retry: { initialInterval: '1 second', maximumInterval: '10 seconds' },
});

/** Resumes the run each time that it is woken, until it ends. A run that failed is a result, and is not retried. */
export async function countersignRun(run: {
  workflow: string;
  id: string;
  prefix?: string;
}): Promise<{ id: string; status: 'completed' | 'failed' | 'cancelled' }> {
  let isWoken = false;
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    isWoken = true;
  });
  try {
    while (!workflowInfo().continueAsNewSuggested) {
      isWoken = false;
      const status = await countersignResume(run);
      if (status === 'completed' || status === 'failed' || status === 'cancelled') return { id: run.id, status };
      // Also poll hourly, since a waiting run that is cancelled in the store leaves no wake record.
      await condition(() => isWoken, '1 hour');
    }
  } catch (error) {
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => countersignCancel(run));
    throw error;
  }
  return continueAsNew<typeof countersignRun>(run);
}
