import { Agent, Checkout, ToolingGate, verifiedChange } from 'countersign';
import { fromAgentCli } from 'countersign/agent-cli';

const tooling = new ToolingGate();
const { commit, shelved, reason } = await verifiedChange({
  checkout: await Checkout.open('.'),
  author: new Agent({ name: 'developer', llm: fromAgentCli('codex') }),
  task: 'total([]) throws, and should be 0. Fix that, and add a test.',
  gates: [tooling.against(await tooling.baseline('.'))],
  message: 'Give an empty basket a total of 0',
});
console.log(commit ?? `${reason} The edits are in ${shelved}.`);
