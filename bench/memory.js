// What recording and advice cost on SQLite as runs pile up, and how conventions do on real stories: node bench/memory.js [DATA]
// DATA is as for documents.js, and its stories also need a `repo` and a `dialect`.
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { InMemoryStore, QualityGate, WorkflowMemory } from '../dist/index.js';
import { openSqliteStore } from '../dist/sqlite.js';
import { medians, printMachine, scratch, time } from './support.js';

const word = (n) => `w${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit])}k`;
/** Each run has a concern that recurs, one that recurs rarely, and one that never does, so that the patterns keep growing. */
function run(n) {
  const topics = [n % 40, 1000 + Math.floor(n / 3), 100_000 + n];
  const findings = topics.map((topic) => ({
    rule: 'review-concern',
    severity: 'warning',
    message: `The ${word(topic)} ${word(topic * 7 + 1)} handling is weak`,
  }));
  return {
    id: `run ${n}`,
    outcome: 'completed',
    work: [{ name: 'prd.md', checks: [{ gate: 'panel', draft: 1, verdict: { status: 'passed', findings } }] }],
  };
}

printMachine();
const sizes = [1000, 10_000];
const filled = [];
for (const size of sizes) {
  const memory = new WorkflowMemory({ store: await openSqliteStore(join(scratch(), 'memory.db')) });
  for (let n = 0; n < size; n++) await memory.record(run(n));
  filled.push({ memory, next: size });
}
const recording = await medians(
  101,
  filled.map((each) => () => time(() => each.memory.record(run(each.next++)))),
);
const advising = await medians(
  101,
  filled.map(
    ({ memory }) =>
      () =>
        time(() => memory.advise({ type: 'prd' })),
  ),
);
console.table(
  sizes.map((runs, index) => ({
    runs,
    'record, ms': Number(recording[index].toFixed(2)),
    'advise, ms': Number(advising[index].toFixed(2)),
  })),
);

if (process.argv[2]) {
  const folder = join(process.argv[2], 'documents');
  const stories = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'))
    .filter(({ kind }) => kind === 'story')
    .map(({ file, path, repo, dialect }) => ({
      repo,
      dialect,
      name: basename(path),
      type: 'story',
      content: readFileSync(join(folder, file), 'utf8'),
    }));
  // Each story in turn is the next one, after those of its project and dialect.
  const tally = { accepted: 0, next: 0, flagged: 0, foreign: 0 };
  for (const next of stories) {
    const earlier = stories.filter(
      (other) => other !== next && other.repo === next.repo && other.dialect === next.dialect,
    );
    if (earlier.length < 2) continue;
    const memory = new WorkflowMemory({ store: new InMemoryStore() });
    await memory.learn(earlier);
    const check = async (story) =>
      (await new QualityGate({ validators: [memory.conventions()] }).check(story)).findings;
    const own = await check(next);
    if (own.length > 0) console.log(`${next.repo} ${next.name}: ${own.map(({ message }) => message).join(' ')}`);
    tally.accepted += Number(own.length === 0);
    tally.next++;
    for (const foreign of stories.filter(({ dialect }) => dialect !== next.dialect)) {
      tally.flagged += Number((await check(foreign)).length > 0);
      tally.foreign++;
    }
  }
  console.log(
    `Conventions accept ${tally.accepted} of ${tally.next} next stories, and flag ${tally.flagged} of ${tally.foreign} of another dialect.`,
  );
}
