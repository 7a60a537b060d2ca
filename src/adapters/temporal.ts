/**
 * Runs unchanged workflows on Temporal workers that share a store.
 *
 * @module countersign/temporal
 */

import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { messageOf } from '../core/errors.js';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { logging, warn } from '../core/warn.js';
import { DeliveryWorkflow } from '../delivery/delivery-workflow.js';
import { checkoutId } from '../git/repository.js';
import { duePrefixes, placeOf } from '../workflow/prefix-store.js';
import { readyRecords } from '../workflow/ready.js';
import { expectDistinctVersions } from '../workflow/versions.js';
import { byQueue } from '../workflow/worker.js';
import type { AnyWorkflow } from '../workflow/workflow.js';
import { createActivities } from './temporal/activities.js';
import { WAKE_SIGNAL, WORKFLOW_TYPE } from './temporal/protocol.js';

/** Which workflows go to which task queue. */
export interface TemporalOptions {
  workflows: readonly AnyWorkflow[];
  /** Default: `countersign`. A checkout's runs go to a queue of their own, whose name starts with this one's. */
  taskQueue?: string;
}

/** How runs are handed to Temporal. */
export interface RelayOptions extends TemporalOptions {
  client: Client;
  /** Keeps relaying, twice a second, until `signal` aborts. Default: one pass. */
  watch?: boolean;
  signal?: AbortSignal;
}

/** How often a signal is resent. One can be lost, as when somebody terminates the run's Temporal workflow. */
const RESEND_MS = 60_000;
const POLL_MS = 500;

/**
 * Options for `Worker.create`: one set for the task queue, and one for each checkout that a workflow edits. It needs
 * `@temporalio/worker`. Temporal sees only names, ids, statuses and the messages of retried errors. A dead worker's run
 * is retried after ten seconds without a heartbeat. A delivery can go on only where its checkout is, so create its runs
 * and list its workflow only on that machine.
 */
export async function workerOptions(
  options: TemporalOptions,
): Promise<{ taskQueue: string; workflowsPath: string; activities: object }[]> {
  const { workflows, taskQueue } = check('workerOptions', options);
  const queues = await Promise.all(
    workflows.map(async (workflow) =>
      queueOf(taskQueue, workflow instanceof DeliveryWorkflow && workflow.dir && (await checkoutId(workflow.dir))),
    ),
  );
  const workflowsPath = createRequire(import.meta.url).resolve('countersign/temporal/workflows');
  return Promise.all(
    [...new Set(queues)].map(async (queue) => ({
      taskQueue: queue,
      workflowsPath,
      activities: await createActivities(workflows.filter((_, index) => queues[index] === queue)),
    })),
  );
}

/**
 * Signals the Temporal workflow of each run that can make progress, and starts it if there is none. Its id is
 * `countersign/RUN`, or for a tenant `countersign:PREFIX/RUN`. Any number of relays may run. Resolves to the number of
 * signals sent. It finds only the tenants whose workflows are listed.
 */
export async function relayRuns(options: RelayOptions): Promise<number> {
  const { workflows, taskQueue } = check('relayRuns', options, ' client watch signal');
  const { client, watch, signal } = options;
  expectOption(
    typeof client?.workflow?.signalWithStart === 'function',
    'client',
    'a Client of the package @temporalio/client',
    client,
  );
  const sentAt = new Map<string, number>();
  let sent = 0;
  let warnedAt = 0;

  async function pass(): Promise<void> {
    for (const [mark, at] of sentAt) if (Date.now() - at > RESEND_MS) sentAt.delete(mark);
    for (const group of byQueue(workflows)) {
      const byPrefix = new Map(group.map((each) => [placeOf(each.store).prefix, each]));
      const hasTenants = [...byPrefix.keys()].some((prefix) => prefix !== undefined);
      for (const prefix of [
        undefined,
        ...(hasTenants ? await duePrefixes(placeOf(group[0].store).base, group[0].name) : []),
      ]) {
        const workflow = byPrefix.get(prefix);
        if (workflow) await relay(workflow, prefix);
      }
    }
  }

  async function relay(workflow: AnyWorkflow, prefix: string | undefined): Promise<void> {
    const sending = workflow.executor?.sendNotifications();
    if (!watch) await sending;
    for await (const { id, key, version } of readyRecords(workflow.store, workflow.name)) {
      const run = signal?.aborted ? undefined : await workflow.get(id);
      // A key that is deleted and recreated repeats its version, so the run's `updatedAt` distinguishes the two.
      const mark = JSON.stringify([prefix, key, version, run?.status === 'running' || run?.updatedAt]);
      if (!run || sentAt.has(mark)) continue;
      await client.workflow.signalWithStart(WORKFLOW_TYPE, {
        workflowId: `countersign${prefix === undefined ? '' : `:${encodeURIComponent(prefix)}`}/${id}`,
        taskQueue: queueOf(taskQueue, run.affinity),
        args: [{ workflow: workflow.name, id, prefix }],
        signal: WAKE_SIGNAL,
      });
      sentAt.set(mark, Date.now());
      sent++;
    }
  }

  if (!watch) await pass();
  for (; watch && !signal?.aborted; await sleep(POLL_MS, undefined, { signal }).catch(() => {})) {
    // The wake records stay in the store, so an outage only delays them.
    await pass().catch((error) => {
      if (Date.now() - warnedAt < RESEND_MS) return;
      warnedAt = Date.now();
      const report = () => warn('relay-failed', `Runs could not be relayed to Temporal: ${messageOf(error)}`);
      logging(workflows[0]?.executor?.options.logger, {}, report);
    });
  }
  return sent;
}

function check(what: string, options: TemporalOptions, more = ''): Required<TemporalOptions> {
  expectKeys(what, options, `workflows taskQueue${more}`);
  const { workflows, taskQueue = 'countersign' } = options;
  expectOption(Array.isArray(workflows) && workflows.length > 0, 'workflows', 'a list of workflows', workflows);
  expectDistinctVersions(workflows);
  expectName('taskQueue', taskQueue);
  return { workflows, taskQueue };
}

function queueOf(taskQueue: string, checkout: string | false | undefined): string {
  return checkout ? `${taskQueue}-checkout-${checkout}` : taskQueue;
}
