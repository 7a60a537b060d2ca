import { CountersignError, messageOf } from '../../core/errors.js';
import { explainMissing } from '../../core/peer.js';
import { placeOf } from '../../workflow/prefix-store.js';
import { isReady } from '../../workflow/ready.js';
import { workflowFor } from '../../workflow/versions.js';
import type { AnyWorkflow } from '../../workflow/workflow.js';
import { type Activities, HEARTBEAT_TIMEOUT_MS, type RunReference } from './protocol.js';

export async function createActivities(workflows: readonly AnyWorkflow[]): Promise<Activities> {
  const { ApplicationFailure, Context } = await import('@temporalio/activity').catch(
    explainMissing('@temporalio/worker', 'A Temporal worker'),
  );
  function versionsOf({ workflow: name, prefix }: RunReference): [AnyWorkflow, ...AnyWorkflow[]] {
    const [first, ...more] = workflows.filter((each) => each.name === name && placeOf(each.store).prefix === prefix);
    if (!first) throw ApplicationFailure.retryable(`This worker does not have the workflow "${name}".`, 'not-found');
    return [first, ...more];
  }
  return {
    async countersignResume(reference) {
      const { id } = reference;
      const versions = versionsOf(reference);
      const activity = Context.current();
      const beating = setInterval(() => activity.heartbeat(), HEARTBEAT_TIMEOUT_MS / 5);
      try {
        const before = await versions[0].get(id);
        if (!before)
          throw ApplicationFailure.nonRetryable(
            `There is no run "${id}". Do the workers share its store?`,
            'not-found',
          );
        const workflow = workflowFor(versions, before) ?? versions[0];
        // Signals may come twice or late, and only the store knows whether there is anything to do.
        if (!(await isReady(workflow.store, before))) return before.status;
        const run = await workflow.resume(id, { signal: activity.cancellationSignal, isAutomatic: true });
        // A worker that is shutting down has released the run. Failing the attempt hands the run to another worker.
        if (run.waiting.some(({ reason }) => reason === 'interrupted'))
          throw activity.cancellationSignal.reason ?? ApplicationFailure.retryable('The run was interrupted.');
        return run.status;
      } catch (error) {
        // A held lease, a store outage and changed code can all be temporary, so each is retried.
        throw error instanceof CountersignError ? ApplicationFailure.retryable(messageOf(error), error.code) : error;
      } finally {
        clearInterval(beating);
      }
    },
    async countersignCancel(reference) {
      await versionsOf(reference)[0].cancel(reference.id);
    },
  };
}
