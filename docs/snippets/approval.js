import { Approvals, InMemoryStore, Workflow } from 'countersign';

const store = new InMemoryStore();
const release = new Workflow({
  name: 'release',
  store,
  run: (ctx) => ctx.approval('go', { summary: 'Release 2.0?', subject: { version: '2.0' }, roles: ['legal'] }),
});
const run = await release.start(); // suspended

const approvals = new Approvals(store);
for (const { id } of await approvals.list({ status: 'pending' }))
  await approvals.decide(id, { decision: 'approved', reviewer: 'counsel', roles: ['legal'] });
console.log((await release.resume(run.id)).status); // completed
