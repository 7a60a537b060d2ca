// Delivers three stories into a real git repository, with real tests and a scripted agent: node examples/epic/main.js
import { fileURLToPath } from 'node:url';
import { InMemoryStore } from 'countersign';
import { fromAgentCli } from 'countersign/agent-cli';
import { EpicDelivery } from 'countersign/delivery';
import { createRepository } from '../repository.js';
import { PROJECT } from './project.js';

const { dir, git } = createRepository(PROJECT, process.argv[2]);

const llm = fromAgentCli(
  { command: 'node "$AGENT"' },
  { env: { AGENT: fileURLToPath(new URL('agent.js', import.meta.url)) } },
);
const delivery = new EpicDelivery({ dir, store: new InMemoryStore(), llm, tooling: { retries: 0 } });
delivery.on('progress', ({ message }) => console.log(message));
delivery.on('gate-checked', ({ verdict }) => {
  for (const { severity, rule, message } of verdict.findings)
    if (severity === 'error') console.log(`  caught: ${rule}: ${message.split('\n')[0]}`);
});

console.log('The agent is scripted. The repository, the tests and the gates are real.\n');
const run = await delivery.start({ epic: '1' });
console.log(
  `\nThe epic has ${run.output?.status ?? `stopped: ${run.error?.stack}`}. In ${dir}:\n${git('log', '--format=%s')}`,
);
