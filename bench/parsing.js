// How a check grows with the document, and what it adds to remark's own parse: node bench/parsing.js [DATA]
// DATA is as for documents.js.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import remarkFrontmatter from 'remark-frontmatter';
import remarkGfm from 'remark-gfm';
import remarkParse from 'remark-parse';
import { unified } from 'unified';
import { QualityGate } from '../dist/index.js';
import { medians, printMachine, time } from './support.js';

const SHAPES = {
  stories: [
    '# PRD\n\n',
    (n) =>
      `## Story 1.${n}: Export ${n}\n\nAs a clerk, I want export ${n}, so that I can file it.\n\n**Acceptance Criteria:**\n\n1. Given a report, when I export it, then a file is saved.\n\n`,
  ],
  'nested list': ['', (n) => `- item ${n}\n  - part *${n}*\n    - detail\n`],
  'list under one item': ['- top\n', (n) => `  - part ${n}\n    - detail\n`],
  'quoted list': ['', (n) => `> - part ${n}\n>   - detail\n`],
  table: ['| id | text |\n| --- | --- |\n', (n) => `| FR${n} | The system exports report ${n} |\n`],
  'pasted log': ['', (n) => `2026-01-01T00:00:00Z [INFO] worker_${n} GET /a?b=${n} <ok> *done*\n`],
  'fenced log': ['```\n', (n) => `2026-01-01T00:00:00Z [INFO] worker_${n} GET /a?b=${n}\n`],
  'one line': ['', (n) => `word [${n} *and `],
  backlog: ['', (n) => `As a clerk, I want to export report ${n} and print it, so that I can file it.\n`],
};

function build([head, unit], kilobytes) {
  let text = head;
  for (let n = 1; text.length < kilobytes * 1024; n++) text += unit(n);
  return text;
}

const gate = QualityGate.preset('prd');
const check = (content) => () => time(() => gate.check({ name: 'bench.md', content }));
printMachine();

const growth = {};
for (const [name, shape] of Object.entries(SHAPES)) {
  await check(build(shape, 100))();
  const [small, large] = await medians(3, [check(build(shape, 50)), check(build(shape, 500))]);
  growth[name] = {
    '50 KB, ms': Math.round(small),
    '500 KB, ms': Math.round(large),
    ratio: Number((large / small).toFixed(1)),
  };
}
console.table(growth);

const refusals = {
  '3 MB': 'x'.repeat(3 * 1024 * 1024),
  'quotes 4,000 deep, after 1.9 MB': `${'text\n\n'.repeat(320_000)}${'>'.repeat(4000)} x`,
};
for (const [name, content] of Object.entries(refusals)) {
  let message = 'NOT REFUSED';
  const ms = await time(() => gate.check({ name: 'bench.md', content }).catch((error) => (message = error.message)));
  console.log(`${name}: ${ms.toFixed(0)} ms. ${message}`);
}

const data = process.argv[2];
const texts = data
  ? JSON.parse(readFileSync(join(data, 'documents/manifest.json'), 'utf8'))
      .filter(({ file }) => file.endsWith('.md'))
      .map(({ file }) => readFileSync(join(data, 'documents', file), 'utf8'))
  : [build(SHAPES.stories, 30)];
const remark = unified().use(remarkParse).use(remarkGfm).use(remarkFrontmatter).freeze();
const overAll = (work) => () =>
  time(async () => {
    for (const text of texts) await work(text);
  });
const [parsing, checking] = await medians(7, [
  overAll((text) => remark.parse(text)),
  overAll((content) => gate.check({ name: 'bench.md', content })),
]);
console.log(
  `A warm check costs ${(checking / parsing).toFixed(2)} times remark's parse (${checking.toFixed(0)} and ${parsing.toFixed(0)} ms).`,
);
