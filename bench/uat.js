// Compares parseUat with labelled UAT documents, and runs none of them: node bench/uat.js DATA
// DATA is here the folder of the manifest that documents.js describes. Its `uat` entries have the labels `scenarios`
// and, optionally, `withCommands`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseUat } from '../dist/delivery.js';
import { dataFolder } from './support.js';

const folder = dataFolder('manifest.json and the documents');
const manifest = JSON.parse(readFileSync(join(folder, 'manifest.json'), 'utf8'));
const rows = [];
for (const { file, labels } of manifest.filter(({ kind }) => kind === 'uat')) {
  const { scenarios } = await parseUat(readFileSync(join(folder, file), 'utf8'));
  const runnable = ({ steps, placeholders }) =>
    steps.some(({ kind }) => kind === 'command') && placeholders.length === 0;
  rows.push({
    file: file.slice(4, 44),
    scenarios: scenarios.length,
    labelled: labels.scenarios,
    withCommands: scenarios.filter(runnable).length,
    labelledWithCommands: labels.withCommands,
    automatable: scenarios.filter(({ kind }) => kind === 'automatable').length,
  });
}
console.table(rows);
const labelled = rows.filter((row) => row.labelled !== undefined);
console.log(
  `Counts match on ${labelled.filter((row) => row.scenarios === row.labelled).length} of ${labelled.length}.`,
);
