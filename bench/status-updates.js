// Marks each real story and sprint entry as done, and counts the lines that change: node bench/status-updates.js DATA
// It takes the `story` and `sprint-status` entries of the manifest that documents.js describes. A story needs
// `labels.id`.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { projectFiles } from '../dist/delivery.js';
import { parseDocument } from '../dist/index.js';
import { dataFolder, percent, scratch } from './support.js';

const folder = join(dataFolder('documents/manifest.json'), 'documents');
const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
const record = { work: 'WORK', review: 'REVIEW' };
const tally = { story: [0, 0], 'sprint entry': [0, 0], 'story placed': [0, 0] };
function count(kind, isRight, what) {
  tally[kind] = [tally[kind][0] + Number(isRight), tally[kind][1] + 1];
  if (!isRight) console.log(`${kind}: ${what}`);
}
function project(files) {
  const dir = scratch();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
  return dir;
}
process.setMaxListeners(0);
const meaningful = (text) =>
  text
    .split(/(?<=\n)/)
    .filter((line) => line.trim() && !/^(WORK|REVIEW|## (Dev Agent|Code Review) Record)\s*$/.test(line))
    .map((line) => line.replace(/(?<!\r)\n$/, ''));
/** How many lines of either are not in the other, between their common start and end. */
function difference(before, after) {
  const [a, b] = [meaningful(before), meaningful(after)];
  while (a.length > 0 && a[0] === b[0]) for (const lines of [a, b]) lines.shift();
  while (a.length > 0 && a.at(-1).trimEnd() === b.at(-1)?.trimEnd()) for (const lines of [a, b]) lines.pop();
  return Math.max(a.length, b.length);
}

for (const { kind, file, path, labels } of manifest) {
  const real = readFileSync(join(folder, file), 'utf8');
  if (kind === 'story') {
    // Most are done already, and would have nothing to change.
    const { line, value } = (await parseDocument(real)).metadata.status ?? {};
    const lines = real.split('\n');
    const before = line ? lines.with(line - 1, lines[line - 1].replace(value, 'Review')).join('\n') : real;
    const dir = project({ [path]: before });
    const [story] = await projectFiles.load(dir, labels.id.replace(/[.-][^.-]*$/, '')).then(
      ({ stories }) => stories,
      () => [],
    );
    count('story placed', story?.file === path, path);
    await projectFiles.complete(dir, { file: path, key: '' }, record);
    const after = readFileSync(join(dir, path), 'utf8');
    count('story', difference(before, after) === 1 && /^done$/i.test((await parseDocument(after)).status), file);
  }
  for (const [entry, key] of kind === 'sprint-status' ? real.matchAll(/^ +([a-z]*\d+-\d[\w.-]*): *[\w-]+/gm) : []) {
    const before = real.replace(entry, entry.replace(/[\w-]+$/, 'review'));
    const dir = project({ [path]: before, 'story.md': '# Story' });
    await projectFiles.complete(dir, { file: 'story.md', key }, record);
    count(
      'sprint entry',
      readFileSync(join(dir, path), 'utf8') === real.replace(entry, entry.replace(/[\w-]+$/, 'done')),
      key,
    );
  }
}
console.table(Object.fromEntries(Object.entries(tally).map(([kind, counts]) => [kind, percent(...counts)])));
