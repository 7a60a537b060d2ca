import { Agent, ConsensusPolicy, ReviewPanel } from 'countersign';
import { ScriptedLlm, votes } from 'countersign/testing';

const llm = new ScriptedLlm({ architect: votes.concerns('No rollback plan') });
const panel = new ReviewPanel({
  reviewers: [
    { agent: new Agent({ name: 'architect', llm }), focus: 'Feasibility' },
    { name: 'length', review: () => ({ vote: 'approve' }) },
  ],
  policy: ConsensusPolicy.veto(['architect']),
});
const { status, reviews } = await panel.check({ name: 'plan.md', content: 'Add a waiting list.' });
console.log(status, reviews.length);
