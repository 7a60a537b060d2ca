import { prefixStore, Workflow } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';

const shared = await openSqliteStore('state.db');
/** @param {import('countersign').Store} store */
const orderOn = (store) =>
  new Workflow({
    name: 'order',
    version: 1,
    store,
    logger: console,
    run: async (ctx) => `${ctx.metadata.tenant} paid ${await ctx.waitFor('payment')}`,
  });

// One worker serves every tenant.
const stop = new AbortController();
const working = orderOn(shared).work({
  signal: stop.signal,
  tenants: (prefix) => orderOn(prefixStore(shared, prefix)),
});

// Your routes create runs, send them values and stream their events.
const order = orderOn(prefixStore(shared, 'north'));
const { id } = await order.create(undefined, { metadata: { tenant: 'north' } });
await order.runs.send(id, 'payment', 40);
for await (const event of order.runs.watch(id)) console.log(event.seq, event.type);

stop.abort();
await working;
await shared.close();
