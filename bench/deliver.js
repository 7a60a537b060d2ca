// Delivers 8 independent items with scripted calls of 5 seconds: node bench/deliver.js [ARCHITECTURE.md]
// The tests and the mutants are real, and there are no hidden tests.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PlanDelivery } from '../dist/delivery.js';
import { InMemoryStore } from '../dist/index.js';
import { createRepository } from '../examples/repository.js';
import { filesFor, planAgent } from '../test/fixtures/plan-agent.js';
import { printMachine, scratch, time } from './support.js';

const NAMES = ['login', 'logout', 'search', 'upload', 'export_', 'billing', 'profile', 'alerts'];
const madeUp = (_, n) =>
  `## Module ${n}\n\n${`The ${NAMES[n % 8]} service reconciles its records nightly. `.repeat(6)}\n`;
const content = process.argv[2]
  ? readFileSync(process.argv[2], 'utf8')
  : Array.from({ length: 860 }, madeUp).join('\n');
const items = NAMES.map((name, index) => ({
  id: `${index + 1}`,
  title: `Add ${name}() to the service's API`,
  criteria: [`${name}() gives its name`],
}));
const source = {
  load: () => ({ name: 'bench', items, background: [{ name: 'architecture.md', content }] }),
  tick() {},
};

async function deliver(parallel) {
  const log = join(scratch(), 'trees');
  const { dir } = createRepository(
    {
      'package.json': '{ "type": "module", "scripts": { "test": "sh note.sh; node --test" } }',
      // Mutants are trees too, and each differs from every other.
      'note.sh': `cat src/* test/* | cksum >> ${log}`,
      ...filesFor('old'),
    },
    scratch(),
  );
  const llm = planAgent(() => sleep(5000));
  const delivery = new PlanDelivery({ dir, store: new InMemoryStore(), llm, source });
  const ms = await time(async () => {
    const { output, error } = await delivery.start({ path: 'bench', parallel, skip: ['hidden-tests'] });
    if (output?.status !== 'passed') throw new Error(error?.stack ?? JSON.stringify(output));
  });
  const sent = NAMES.map((name) => llm.calls.filter(({ prompt }) => prompt.includes(`${name}() gives`)));
  const trees = readFileSync(log, 'utf8').trim().split('\n');
  return {
    parallel,
    seconds: Math.round(ms / 100) / 10,
    'calls an item': llm.calls.length / NAMES.length,
    'most characters an item': Math.max(
      ...sent.map((calls) => calls.reduce((sum, { prompt }) => sum + prompt.length, 0)),
    ),
    'test runs': trees.length,
    'of a tree tested before': trees.length - new Set(trees).size,
  };
}

printMachine();
const rows = [await deliver(1), await deliver(4)];
console.table(rows);
console.log(`The architecture has ${content.length} characters.`);
console.log(`Four at once are ${(rows[0].seconds / rows[1].seconds).toFixed(2)} times as fast.`);
