// Scores the reader and the presets on labelled documents: node bench/documents.js DATA [--verbose]
// DATA/documents holds files from public repositories, and a manifest.json that lists { file, kind, path, labels }.
// `kind` is a preset, `uat` or `sprint-status`, and `path` is where the file was in its repository. The labels
// `stories`, `status` and `criteriaPerStory` are model-labelled. DATA/backlogs may hold backlogs as .txt files, with a
// story on each line. A document with a story that has no criteria is not held to its preset.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parseDocument, QualityGate } from '../dist/index.js';
import { damagedCopies } from './damage.js';
import { dataFolder, percent } from './support.js';

const data = dataFolder('documents/manifest.json');
const verbose = process.argv.includes('--verbose');
const read = (...path) => readFileSync(join(data, ...path), 'utf8');
const scores = new Map();

function count(measure, isRight, detail) {
  const score = scores.get(measure) ?? { right: 0, all: 0 };
  scores.set(measure, { right: score.right + Number(isRight), all: score.all + 1 });
  if (!isRight && (verbose || measure !== 'preset picked')) console.log(`${measure}: ${detail}`);
}

for (const { file, kind, labels, path } of JSON.parse(read('documents/manifest.json'))) {
  if (kind === 'uat' || kind === 'sprint-status') continue;
  const artifact = { name: basename(path), content: read('documents', file) };
  const document = await parseDocument(artifact.content);
  const { stories, status = null } = document;
  if ('stories' in labels)
    count(
      'story count exact',
      stories.length === labels.stories,
      `${file} has ${stories.length}, not ${labels.stories}`,
    );
  if ('status' in labels)
    count('status exact', status === labels.status, `${file} has ${status}, not ${labels.status}`);
  for (const [index, expected] of (labels.criteriaPerStory ?? []).entries()) {
    const found = stories[index]?.criteria.length;
    count('criteria count exact', found === expected, `${file}, story ${index + 1}, has ${found}, not ${expected}`);
  }
  const picked = await QualityGate.presetFor(artifact);
  count('preset picked', picked === kind, `${file} was taken for ${picked}`);
  if (labels.criteriaPerStory?.includes(0)) continue;

  const gate = QualityGate.preset(kind);
  const verdict = await gate.check(artifact);
  const errors = verdict.findings.filter(({ severity }) => severity === 'error');
  count(
    'passes its preset',
    verdict.status === 'passed',
    `${file}: ${errors.map((e) => `${e.location.line} ${e.message}`).join(' ')}`,
  );
  if (verbose) console.log(`${verdict.score}\t${verdict.findings.length} findings\t${file}`);
  if (verdict.status !== 'passed') continue;
  for (const [damage, line, content] of damagedCopies(document, kind)) {
    count(`fails when ${damage}`, (await gate.check({ ...artifact, content })).status === 'failed', `${file}:${line}`);
  }
}

for (const file of existsSync(join(data, 'backlogs')) ? readdirSync(join(data, 'backlogs')) : []) {
  if (!file.endsWith('.txt')) continue;
  const content = read('backlogs', file);
  const { stories } = await parseDocument(content);
  const lines = content.split(/\r?\n|\r/).filter((line) => line.trim()).length;
  const verdict = await QualityGate.preset('backlog').check({ name: file, content });
  count('backlog passes', verdict.status === 'passed', file);
  if (verbose) console.log(`${verdict.score}\t${stories.length} stories in ${lines} lines\t${file}`);
  for (const story of stories)
    count('backlog story has a role and a goal', Boolean(story.role && story.goal), `${file}:${story.line}`);
}

console.table(Object.fromEntries(Array.from(scores, ([measure, { right, all }]) => [measure, percent(right, all)])));
