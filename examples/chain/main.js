// Chains two epics on a small HTTP service. One scenario fails, and is healed: node examples/chain/main.js
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InMemoryStore } from 'countersign';
import { EpicChain } from 'countersign/delivery';
import { createRepository } from '../repository.js';
import { agent } from './agent.js';
import { PROJECT } from './project.js';

const { dir, git } = createRepository(PROJECT, process.argv[2]);
const chain = new EpicChain({ dir, store: new InMemoryStore(), llm: agent, tooling: { retries: 0 } });
chain.on('gate-checked', ({ verdict }) => {
  if (verdict.kind === 'uat') console.log(`Acceptance tests ${verdict.status}: ${verdict.summary}`);
});

console.log('The agent is scripted. The repository, the service, the requests and the gates are real.\n');
const { output, error } = await chain.start({ epics: ['2', '1'] });
if (!output) throw new Error(error?.stack);
console.log(`\n${readFileSync(join(dir, output.report), 'utf8')}\nIn ${dir}:\n${git('log', '--format=%s')}`);
