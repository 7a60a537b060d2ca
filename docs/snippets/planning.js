const { scriptedLlm: llm } = await import('../../examples/prd/script.js');

// ---cut---
import { Agent, Approvals, QualityGate, ReviewPanel, Workflow } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';

const store = await openSqliteStore('.countersign/state.db');
const panel = new ReviewPanel({
  reviewers: [
    { agent: new Agent({ name: 'architect', llm }), focus: 'Feasibility' },
    { agent: new Agent({ name: 'qa', llm }), focus: 'Testability' },
  ],
});
const planning = new Workflow({
  name: 'planning',
  store,
  async run(ctx, /** @type {string} */ brief) {
    const prd = await ctx.produce('prd.md', {
      author: new Agent({ name: 'pm', llm }),
      task: 'Write the PRD for this brief.',
      inputs: [{ name: 'brief.md', content: brief }],
      gates: [QualityGate.preset('prd'), panel], // a draft that fails the first costs no review
    });
    await ctx.approval('sign-off', { summary: 'The PRD is ready', subject: prd });
    return prd.content;
  },
});

const run = await planning.start('Members want to book classes from their phones.'); // suspended

const approvals = new Approvals(store);
const [request] = await approvals.list({ status: 'pending', runId: run.id });
await approvals.decide(request.id, { decision: 'approved', reviewer: 'product-owner' });
const { output } = await planning.resume(run.id); // in any process; no finished step runs again
console.log(output);
