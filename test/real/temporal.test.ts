import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { Approvals } from 'countersign';
import { EpicDelivery } from 'countersign/delivery';
import { relayRuns, workerOptions } from 'countersign/temporal';
import { ScriptedLlm } from 'countersign/testing';
import { expect, onTestFinished, test } from 'vitest';
import { PROJECT } from '../../examples/epic/project.js';
import { openStore } from '../fixtures/open-store.js';
import { allOrders } from '../fixtures/orders.js';
import { createShift } from '../fixtures/shift.js';
import { repository } from '../support/git.js';
import { shipOrders } from '../support/orders.js';
import { usePostgres, useTemporal } from '../support/servers.js';
import { fixture, linesOf, startNode, tempDir, until } from '../support/system.js';

const postgres = usePostgres();
const temporal = useTemporal();

/** One run, whose id also names its table and its task queue, with a relay that keeps going. */
async function setUp(id) {
  const place = `${postgres.url}#${id}`;
  const store = await openStore(place);
  const connection = await Connection.connect({ address: temporal.address });
  const client = new Client({ connection });
  const { workflow } = createShift(store, () => {});
  const stop = new AbortController();
  const relay = { client, workflows: [workflow, ...allOrders(store)], taskQueue: id };
  await workflow.create(undefined, { id });
  await until(() => relayRuns(relay).catch(() => false));
  const relaying = relayRuns({ ...relay, watch: true, signal: stop.signal });
  onTestFinished(async () => {
    stop.abort();
    await relaying;
    await Promise.all([connection.close(), store.close()]);
  });
  const logFile = join(tempDir(), 'log');
  return {
    store,
    client,
    workflow,
    handle: client.workflow.getHandle(`countersign/${id}`),
    startWorker: (env = {}) =>
      startNode([fixture('temporal-worker.js'), temporal.address, id, place, logFile], { env }),
    times: (line) => linesOf(logFile).filter((each) => each === line.replace(' ', ` ${id} `)).length,
    async approve() {
      const approvals = new Approvals(store);
      const request = await until(async () => (await approvals.list({ status: 'pending' }))[0]);
      for (const reviewer of ['owner', 'lead'])
        await approvals.decide(request.id, { decision: 'approved', reviewer, notes: 'Go' });
    },
  };
}

test.each(['SIGKILL', 'SIGTERM'])(
  'a worker that gets %s mid-panel is taken over, and no finished call is made again',
  async (signal) => {
    const id = signal.toLowerCase();
    const { workflow, handle, startWorker, times, approve } = await setUp(id);
    const first = startWorker({ HOLD: 'slow' });
    await until(() => times('finished quick') === 1 && times('ran slow') === 1);
    first.child.kill(signal);
    await first.done;
    expect((await workflow.get(id)).status).toBe(signal === 'SIGKILL' ? 'running' : 'suspended');

    startWorker();
    await approve();
    expect(await handle.result()).toEqual({ id, status: 'completed' });
    expect((await workflow.get(id)).output).toEqual(['Go', 'Go', 'deadline']);
    expect(['a', 'draft', 'quick', 'slow', 'last'].map((name) => times(`ran ${name}`))).toEqual([1, 1, 1, 2, 1]);
  },
);

test('a held lease is retried, a failed run is a result, and a late signal does not retry it', async () => {
  const { store, client, handle, startWorker, times } = await setUp('held');
  const lease = (expiresAt) =>
    store.commit([
      { type: 'put', key: 'lease/run/held', value: JSON.stringify({ token: 'a', host: 'another', pid: 1, expiresAt }) },
    ]);
  await lease(Date.now() + 600_000);
  startWorker({ FAIL: 'draft' });
  await until(async () =>
    (await handle.describe()).raw.pendingActivities[0]?.lastFailure?.message.includes('in use by process 1'),
  );
  await lease(0);
  expect(await handle.result()).toEqual({ id: 'held', status: 'failed' });

  const again = {
    workflowId: 'countersign/held',
    taskQueue: 'held',
    args: [{ workflow: 'shift', id: 'held' }],
    signal: 'wake',
  };
  expect((await (await client.workflow.signalWithStart('countersignRun', again)).result()).status).toBe('failed');
  expect(times('ran draft')).toBe(1);
});

test('cancelling in Temporal cancels the run', async () => {
  const { workflow, handle, startWorker, times } = await setUp('cancelled');
  startWorker({ HOLD: 'draft' });
  await until(() => times('ran draft') === 1);
  await handle.cancel();
  await expect(handle.result()).rejects.toThrow('cancelled');
  expect((await workflow.get('cancelled')).status).toBe('cancelled');
});

test("a run that edits a checkout goes to that checkout's queue, whoever relays it, and no other checkout resumes it", async () => {
  const { store, client } = await setUp('checkouts');
  const [here, there] = [1, 2].map(
    () => new EpicDelivery({ dir: repository(PROJECT), store, llm: new ScriptedLlm({}) }),
  );
  await here.create({ epic: '1' }, { id: 'epic' });
  await relayRuns({ client, workflows: [there] });
  const [[own], [other]] = await Promise.all([here, there].map((workflow) => workerOptions({ workflows: [workflow] })));
  expect((await client.workflow.getHandle('countersign/epic').describe()).taskQueue).toBe(own.taskQueue);
  expect(other.taskQueue).not.toBe(own.taskQueue);
  await expect(there.resume('epic')).rejects.toThrow('belongs to another checkout');
});

test('versions, tenants, children, signals and retries work on Temporal', async () => {
  const { store, startWorker } = await setUp('orders');
  startWorker();
  await shipOrders(allOrders(store));
});
