// What a page costs with 100 and with 10,000 runs, requests and events: node bench/dashboard.js
import { join } from 'node:path';
import { createDashboard } from '../dist/dashboard.js';
import { Approvals, Workflow } from '../dist/index.js';
import { openSqliteStore } from '../dist/sqlite.js';
import { medians, printMachine, scratch, time } from './support.js';

async function siteWith(count) {
  const store = await openSqliteStore(join(scratch(), 'state.db'));
  const asking = new Workflow({
    name: 'asking',
    store,
    run: (ctx, n) => ctx.approval('go', { summary: `Invoice ${n}.` }),
  });
  const approvals = new Approvals(store);
  let id;
  for (let n = 0; n < count; n++) {
    id = (await asking.start(n)).waiting[0].approvalId;
    if (n % 2 === 0) await approvals.decide(id, { decision: 'approved', reviewer: 'owner' });
  }
  async function run(ctx) {
    for (let n = 0; n < count / 2; n++) await ctx.step(`step ${n}`, () => n);
  }
  await new Workflow({ name: 'long', store, run }).start(undefined, { id: 'long' });
  // It stands in for a delivery that has not ended, whose page is made from its whole journal.
  const unfinished = async (ctx) => run(ctx).then(() => ctx.approval('go', { summary: 'Go on?' }));
  await new Workflow({ name: 'deliver', store, run: unfinished }).start(
    { path: 'PLAN.md' },
    { id: 'night', affinity: 'here' },
  );
  const dashboard = createDashboard({ store, reviewer: () => 'owner' });
  return (path) => async () => {
    const response = await dashboard(new Request(`http://app.test${path.replace('ID', id)}`));
    if (!response.ok) throw new Error(`${path} answered ${response.status}.`);
    await response.text();
  };
}

printMachine();
const sites = [await siteWith(100), await siteWith(10_000)];
const PATHS = [
  '/',
  '/?status=decided',
  '/approvals/ID',
  '/runs',
  '/runs?status=failed',
  '/runs/long',
  '/insights',
  '/runs/night',
  '/?q=nothing',
  '/?q=invoice',
  '/?q=invoice+77',
  '/?status=decided&q=owner+42',
  '/runs?q=asking+77',
  '/runs?status=suspended&q=asking',
];
for (const path of PATHS) {
  const [few, many] = await medians(
    41,
    sites.map((page) => () => time(page(path))),
  );
  console.log(`${path.padEnd(32)} ${few.toFixed(2)} ms, then ${many.toFixed(2)} ms: ${(many / few).toFixed(1)} times`);
}
