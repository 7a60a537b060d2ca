// Runs `check` on public projects, and then on damaged copies: node bench/check.js CLONE...
// With FINDINGS, it writes every finding to that file and damages nothing.
// Whether an author would act on a finding is model-labelled from that file, with each finding read in its place.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { percent, scratch } from './support.js';

const CLI = fileURLToPath(new URL('../dist/cli.js', import.meta.url));
const FOLDERS = ['specs', '.kiro/specs', 'openspec', '_bmad-output', 'docs'];
const SCENARIO = '\n\n1. Given a key, when it is turned, then the door opens.\n';

/** By the gate and the name of a file that passes, its damaged text. `null` deletes it. */
const DAMAGE = {
  'an open question': {
    'spec-kit spec.md|Kiro requirements.md|OpenSpec proposal.md': (text) =>
      `${text}\n\nKeep it for [NEEDS CLARIFICATION: how long?].\n`,
  },
  'a task cites what does not exist': {
    'spec-kit tasks.md': (text) => text.replace(/(?<=T\d+.*)\[US1\]/, '[US19]'),
    'Kiro tasks.md': (text) => text.replace(/(?<=_\S+: )\d+\.\d+/, '$&, 99.1'),
  },
  'a requirement with no task': {
    'spec-kit spec.md': (text) =>
      text.replace(/^### User Story 1\b/m, `### User Story 18 - Doors (Priority: P3)${SCENARIO}\n$&`),
    'Kiro requirements.md': (text) =>
      text.replace(/^(### \D{1,14})1\b/m, (heading, word) => `${word}98${SCENARIO}\n${heading}`),
  },
  'a requirement with no scenario': { 'OpenSpec spec.md': (text) => text.replace(/^#### .*/gm, '') },
  'a story file is gone': { 'story .*': (text, index) => (index % 4 === 0 ? null : text) },
  'a status is set back': { 'story .*': (text) => text.replace(/^(Status: *)done/im, '$1ready-for-dev') },
  'a story has other criteria': {
    'story .*': (text) => text.replace(/(?<=^## Acceptance Criteria\n)[\s\S]*?(?=^## )/m, `${SCENARIO}\n`),
  },
};

function check(cwd) {
  const args = [CLI, 'check', `{${FOLDERS}}/**/*.md`, '--json'];
  const { stdout, stderr } = spawnSync('node', args, { cwd, encoding: 'utf8', maxBuffer: 1e9 });
  if (!stdout) throw new Error(`${cwd}: ${stderr}`);
  const reports = JSON.parse(stdout);
  if (!Array.isArray(reports)) throw new Error(`${cwd} has only one planning file.`);
  return reports;
}

const errorsIn = (reports) =>
  reports.flatMap(({ name, verdict }) =>
    verdict.findings.flatMap(({ severity, message }) => (severity === 'error' ? { name, message } : [])),
  );

/** For each file that was damaged, whether that was caught. */
function tryDamage(clone, reports, edits) {
  const damaged = reports.flatMap(({ name, gate, verdict }, index) => {
    const [, edit] =
      Object.entries(edits).find(([which]) => new RegExp(`^(?:${which})$`).test(`${gate} ${basename(name)}`)) ?? [];
    const text = edit && verdict.status === 'passed' && readFileSync(join(clone, name), 'utf8');
    return text && edit(text, index) !== text ? { name, text: edit(text, index) } : [];
  });
  if (damaged.length === 0) return [];
  const copy = scratch();
  for (const folder of FOLDERS)
    if (existsSync(join(clone, folder))) cpSync(join(clone, folder), join(copy, folder), { recursive: true });
  for (const { name, text } of damaged)
    text === null ? rmSync(join(copy, name)) : writeFileSync(join(copy, name), text);
  const errors = errorsIn(check(copy));
  const idOf = (name) => /\d+[-.]\d+/.exec(basename(name))?.[0].replace('-', '.');
  return damaged.map(({ name, text }) =>
    errors.some((error) =>
      text === null ? error.message.includes(`has story ${idOf(name)} as`) : error.name === name,
    ),
  );
}

const rows = [];
const findings = [];
const caught = new Map(Object.keys(DAMAGE).map((kind) => [kind, []]));
for (const clone of process.argv.slice(2)) {
  const reports = check(clone);
  const count = (status) => reports.filter(({ verdict }) => verdict.status === status).length;
  rows.push({
    project: basename(clone),
    files: reports.length,
    checked: count('passed') + count('failed'),
    failed: count('failed'),
  });
  findings.push(...reports.flatMap(({ verdict }) => verdict.findings.map((finding) => ({ clone, ...finding }))));
  if (process.env.FINDINGS) writeFileSync(process.env.FINDINGS, JSON.stringify(findings));
  else for (const [kind, edits] of Object.entries(DAMAGE)) caught.get(kind).push(...tryDamage(clone, reports, edits));
}
console.table(rows);
const total = (key) => rows.reduce((sum, row) => sum + row[key], 0);
console.log(
  `Failed: ${percent(total('failed'), total('files'))} of all, ${percent(total('failed'), total('checked'))} of those checked.`,
);
for (const [kind, all] of caught)
  if (all.length > 0) console.log(`${kind}: ${percent(all.filter(Boolean).length, all.length)} fail`);
