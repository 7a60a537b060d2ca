// Scores the rule against people's labels, per requirement: node bench/vague-wording.js DATA
// Each line of DATA/vague-wording/requirements.jsonl is { id, doc, text, human, smella }, from the ARTA study. The last
// two list the words that its experts and the Smella baseline marked, by smell. The word list was extended after
// reading its misses on the even ids, so only the odd ones are untuned.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { QualityGate } from '../dist/index.js';
import { dataFolder } from './support.js';

const file = join(dataFolder('vague-wording/requirements.jsonl'), 'vague-wording/requirements.jsonl');
const requirements = readFileSync(file, 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const gate = new QualityGate({ validators: [{ type: 'quality', rules: ['vague-wording'] }] });
const isVague = (smells) =>
  ['subjective', 'ambiguous', 'loophole', 'nonverifiable'].some((smell) => smells[smell]?.length > 0);

for (const requirement of requirements) {
  const { findings } = await gate.check({ name: 'requirement', content: requirement.text });
  requirement.flagged = findings.some(({ severity }) => severity === 'warning');
}

function score(rows, flags) {
  const hits = rows.filter((row) => flags(row) && isVague(row.human)).length;
  const ratio = (test) => Number((hits / rows.filter(test).length).toFixed(3));
  return { requirements: rows.length, precision: ratio(flags), recall: ratio((row) => isVague(row.human)) };
}

const ours = (row) => row.flagged;
const sources = [...new Set(requirements.map(({ doc }) => doc))];
console.table({
  'vague-wording': score(requirements, ours),
  '  odd rows only': score(
    requirements.filter(({ id }) => id % 2 === 1),
    ours,
  ),
  Smella: score(requirements, (row) => isVague(row.smella)),
  ...Object.fromEntries(
    sources.map((doc) => [
      `  in ${doc}`,
      score(
        requirements.filter((row) => row.doc === doc),
        ours,
      ),
    ]),
  ),
});
