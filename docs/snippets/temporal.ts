import type { AnyWorkflow } from 'countersign';

declare const workflows: AnyWorkflow[];
declare const address: string;

// ---cut---
import { Client, Connection } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { relayRuns, workerOptions } from 'countersign/temporal';

const connection = await NativeConnection.connect({ address });
const client = new Client({ connection: await Connection.connect({ address }) });
const queues = await workerOptions({ workflows }); // every version, for every tenant
await Promise.all([
  ...queues.map(async (options) => (await Worker.create({ connection, ...options })).run()),
  relayRuns({ client, workflows, watch: true }),
]);
