import { Approvals } from 'countersign';
import { expect, vi } from 'vitest';

/** Takes two tenants' runs, which have one id, through a child, signals, a retry and a decision. Something else executes them. */
export async function shipOrders([old, , other]) {
  async function ship(workflow, tenant) {
    const { runs, store, version } = workflow;
    await workflow.create(undefined, { id: 'order', budget: { calls: 0 } });
    const answered = new Set();
    for await (const { type, waiting } of runs.watch('order')) {
      const [wait] = type === 'run-suspended' ? waiting : [];
      // Two workers may each resume the run, which then suspends twice on one wait.
      const key = `${wait?.reason} ${wait?.name}`;
      if (answered.has(key)) continue;
      answered.add(key);
      // A retry is refused while the second of them has the run.
      if (wait?.reason === 'budget') await vi.waitFor(() => runs.retry('order', { budget: { calls: 1 } }), 30_000);
      if (wait?.name === 'paid') await runs.send(wait.runId, 'paid', tenant);
      if (wait?.reason === 'approval')
        await new Approvals(store).decide(wait.approvalId, { decision: 'approved', reviewer: 'owner' });
    }
    expect(await runs.get('order')).toMatchObject({
      output: { tenant, version, paid: tenant, late: 'timeout' },
      usage: { calls: 1 },
    });
  }
  await Promise.all([ship(old, 'north'), ship(other, 'south')]);
}
