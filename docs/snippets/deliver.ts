import { fromAgentCli } from 'countersign/agent-cli';
import { openPullRequest, PlanDelivery } from 'countersign/delivery';
import { openSqliteStore } from 'countersign/sqlite';

const store = await openSqliteStore('.countersign/state.db');
const delivery = new PlanDelivery({ dir: '.', store, llm: fromAgentCli('codex') });
const { output } = await delivery.start({ path: 'TODO.md', parallel: 4, assume: true });
if (output) console.log(output.status, await openPullRequest('.', output));
