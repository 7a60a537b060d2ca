import type { Gate, Snapshot, Store } from 'countersign';

declare const store: Store;
declare const licenceGate: Gate<Snapshot>;

// ---cut---
import { fromAgentCli } from 'countersign/agent-cli';
import { EpicDelivery, type Phase, STORY_PHASES } from 'countersign/delivery';

const phases: Phase[] = [
  ...STORY_PHASES.filter(({ name }) => name !== 'design'),
  { name: 'licences', gate: () => licenceGate },
  { name: 'changelog', run: (work) => work.edit('entry', { role: 'developer', task: 'Add a changelog entry.' }) },
];
await new EpicDelivery({ dir: '.', store, llm: fromAgentCli('codex'), phases }).start({ epic: '1' });
