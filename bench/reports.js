// Compares the report readers with independent counts: node bench/reports.js DATA
// DATA/junit and DATA/coverage each hold reports, and an expected.json of counts that a script made, by file name: {
// total, passed, failed, skipped, flaky }, or { linesCovered, linesTotal }.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readCoverageReport, readTestReport } from '../dist/index.js';
import { dataFolder, percent } from './support.js';

const data = dataFolder('junit/expected.json and coverage/expected.json');
const READERS = {
  async junit(text) {
    const { tests } = await readTestReport(text);
    const count = (status) => tests.filter((test) => test.status === status).length;
    return {
      total: tests.length,
      passed: count('passed'),
      failed: count('failed'),
      skipped: count('skipped'),
      flaky: tests.filter(({ flaky }) => flaky).length,
    };
  },
  async coverage(text) {
    const { covered, total } = await readCoverageReport(text);
    return { linesCovered: covered, linesTotal: total };
  },
};

for (const [folder, reader] of Object.entries(READERS)) {
  const expected = Object.entries(JSON.parse(readFileSync(join(data, folder, 'expected.json'), 'utf8')));
  let right = 0;
  for (const [file, counts] of expected) {
    const found = await reader(readFileSync(join(data, folder, file), 'utf8'));
    if (Object.entries(found).every(([key, value]) => counts[key] === value)) right++;
    else console.log(file, found, counts);
  }
  console.log(`${folder}: ${percent(right, expected.length)} read as expected`);
}
