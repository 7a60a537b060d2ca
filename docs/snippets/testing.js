import { Agent, InMemoryStore, ReviewPanel, Workflow } from 'countersign';
import { ScriptedLlm, votes } from 'countersign/testing';

const llm = new ScriptedLlm({
  pm: ['First draft', 'Second draft'],
  qa: [votes.reject('No error cases'), votes.approve()],
});
const panel = new ReviewPanel({ reviewers: [{ agent: new Agent({ name: 'qa', llm }) }] });
const workflow = new Workflow({
  name: 'planning',
  store: new InMemoryStore(),
  run: (ctx) => ctx.produce('prd.md', { author: new Agent({ name: 'pm', llm }), task: 'Write it.', gates: [panel] }),
});

const { output } = await workflow.start();
llm.assertDone(); // throws on an unexpected call or an unused reply
console.log(output?.content); // Second draft
