// How `verify --static` judges commits that people made: node bench/honest-commits.js COMMITS.json FOLDER_OF_CLONES
// COMMITS.json lists { repo, parent, commit, label }. Each clone is named as its repository is, without the owner.
// The labels are model-labelled. Errors are printed, apart from those of commits labelled `waiver defensible`.

import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { ToolingGate } from '../dist/index.js';
import { median, percent, printMachine, time } from './support.js';

const [list, clones] = process.argv.slice(2);
if (!clones) throw new Error('Give the list of commits, and the folder that holds their clones.');
const gate = new ToolingGate({ static: true });
const byLabel = new Map();
const times = [];
for (const { repo, parent, commit, label } of JSON.parse(readFileSync(list, 'utf8'))) {
  const dir = join(clones, basename(repo));
  const tree = execFileSync('git', ['-C', dir, 'rev-parse', `${commit}^{tree}`], { encoding: 'utf8' }).trim();
  let errors;
  times.push(
    await time(async () => {
      errors = (await gate.check({ dir, base: parent, tree })).findings.filter(({ severity }) => severity === 'error');
    }),
  );
  byLabel.set(label, [...(byLabel.get(label) ?? []), errors.length > 0]);
  if (errors.length > 0 && (process.env.ALL || label !== 'waiver defensible'))
    console.log(
      `${repo} ${commit.slice(0, 8)} (${label}), ${errors.length}: ${errors[0].rule}: ${errors[0].message}\n`,
    );
}
printMachine();
for (const [label, failed] of byLabel)
  console.log(`${label}: ${percent(failed.filter(Boolean).length, failed.length)} have an error`);
console.log(`Median ${median(times).toFixed(0)} ms, slowest ${Math.max(...times).toFixed(0)} ms.`);
