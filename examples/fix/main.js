// Fixes a bug and commits it, verified: node examples/fix/main.js
// For your own repository, give `dir` its path, and make `llm` a real agent, such as fromAgentCli('codex').
import { Agent, Checkout, ToolingGate, verifiedChange } from 'countersign';
import { dir, llm } from './scripted.js';

const checkout = await Checkout.open(dir);
const tooling = new ToolingGate();
const result = await verifiedChange({
  checkout,
  author: new Agent({ name: 'developer', llm }),
  task: 'total([]) throws, and should be 0. Fix that, and add a test.',
  gates: [tooling.against(await tooling.baseline(dir))],
  message: 'Give an empty basket a total of 0',
});

for (const { draft, gate, verdict } of result.checks) console.log(`Draft ${draft}: ${gate} ${verdict.status}`);
if (result.commit) console.log(`Committed ${result.commit.slice(0, 10)}: ${result.filesChanged.join(', ')}`);
else console.log(result.reason ?? 'Nothing changed.', result.shelved ? `The edits are in ${result.shelved}` : '');
