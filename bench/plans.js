// Reads every plan in some clones, and counts its checkboxes a second way: node bench/plans.js CLONE... [--verbose]
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import remarkParse from 'remark-parse';
import { unified } from 'unified';
import { visit } from 'unist-util-visit';
import { readPlan } from '../dist/delivery.js';

const BOX = /^[\s>]*(?:#+ +(?:- )?|(?:[-*+]|\d+[.)]) *)\[([^\]P\d]?)\](?!\(|:)/u;
const verbose = process.argv.includes('--verbose');
const clones = process.argv.slice(2).filter((argument) => argument !== '--verbose');
if (clones.length === 0) throw new Error('Name at least one clone: node bench/plans.js CLONE...');

function* filesIn(clone, folder = '.') {
  for (const entry of readdirSync(join(clone, folder), { withFileTypes: true })) {
    if (entry.isFile()) yield join(folder, entry.name);
    else if (entry.isDirectory() && !['.git', 'node_modules'].includes(entry.name))
      yield* filesIn(clone, join(folder, entry.name));
  }
}

function formatOf(clone, file) {
  if (basename(file) === 'tasks.md') {
    if (file.includes('.kiro/specs/')) return 'Kiro';
    const isBeside = (name) => existsSync(join(clone, dirname(file), name));
    if (file.includes('openspec/changes/') || isBeside('proposal.md')) return 'OpenSpec';
    if (isBeside('spec.md')) return 'spec-kit';
  }
  if (file.includes('templates/')) return undefined;
  return /(?:todo|roadmap|backlog|checklist|^tasks)[^/]*\.md$/i.test(basename(file)) ? 'checklist' : undefined;
}

/** Whether each checkbox is ticked. A markdown parser, which the readers do not use, says what is code or a comment. */
function marksIn(text) {
  const lines = text.split(/\r\n?|\n/);
  visit(unified().use(remarkParse).parse(text), ({ type, position: { start, end } }) => {
    const opening = lines[start.line - 1].slice(start.column - 1);
    if (type === 'code' ? /^\s*(?:```|~~~)/.test(opening) : type === 'html' && /^\s*<!--/.test(opening))
      lines.fill('', start.line, end.line);
  });
  return lines.flatMap((line) => BOX.exec(line)?.[1] ?? []).map((mark) => /[x✓✔✅]/iu.test(mark));
}

const totals = {};
const projects = {};
const tally = (marks) => `${marks.filter(Boolean).length} of ${marks.length} ticked`;

function countPlan(format, clone) {
  projects[format] = (projects[format] ?? new Set()).add(clone);
  totals[format] ??= { projects: 0, plans: 0, refused: 0, miscounted: 0, checkboxes: 0, items: 0, withCriteria: 0 };
  return Object.assign(totals[format], { projects: projects[format].size, plans: totals[format].plans + 1 });
}

for (const clone of clones) {
  for (const file of filesIn(clone)) {
    const format = formatOf(clone, file);
    const marks = format ? marksIn(readFileSync(join(clone, file), 'utf8')) : [];
    if (!format || (format === 'checklist' && marks.length === 0)) continue;
    try {
      const { format: found, items, criteria = [], warnings = [] } = await readPlan(clone, file);
      // A file's name only suggests a checklist, whereas the folders of the other formats leave no doubt.
      if (found !== format && format !== 'checklist') {
        process.exitCode = 1;
        console.log(`misrecognised: ${join(clone, file)} lies where ${format} puts it, and is read as ${found}`);
      }
      // An epic's checkboxes are in many files.
      if (found === 'bmad') continue;
      const total = countPlan(found, clone);
      const read = items.flatMap(({ tasks }) => tasks.map(({ done }) => done));
      total.checkboxes += read.length;
      total.items += items.length;
      total.withCriteria += items.filter(({ criteria }) => criteria.length > 0).length;
      // Boxes under a heading such as "Success criteria" are the plan's criteria, and no tasks.
      const isAccountedFor = marks.length > read.length && marks.length - read.length <= criteria.length;
      if (tally(read) !== tally(marks) && !isAccountedFor) {
        total.miscounted++;
        process.exitCode = 1;
        console.log(`miscounted: ${join(clone, file)} has ${tally(marks)}, and its items have ${tally(read)}`);
      }
      if (verbose) for (const warning of warnings) console.log(`warning: ${clone}: ${warning}`);
    } catch (error) {
      if (error.name !== 'CountersignError') throw error;
      countPlan(format, clone).refused++;
      console.log(`refused: ${clone}: ${error.message}`);
    }
  }
}
console.table(totals);
for (const [format, some] of Object.entries(projects))
  console.log(`${format}: ${[...some].map((clone) => basename(clone)).join(', ')}`);
