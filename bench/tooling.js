// What the gate adds to a 10-second test run, in a repository of 5,000 files.
import { execSync } from 'node:child_process';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ToolingGate } from '../dist/index.js';
import { medians, printMachine, scratch, time } from './support.js';

const cwd = scratch();
function write(path, text) {
  mkdirSync(dirname(join(cwd, path)), { recursive: true });
  writeFileSync(join(cwd, path), text);
}
for (let n = 0; n < 5000; n++) write(`src/${n % 100}/${n}.js`, `export const value = ${n};\n`.repeat(40));
write('package.json', '{ "type": "module", "scripts": { "test": "node --test test/a.test.js" } }');
const tests = Array.from({ length: 200 }, (_, n) => `test('case ${n}', () => setTimeout(48));\n`);
write(
  'test/a.test.js',
  `import test from 'node:test';\nimport { setTimeout } from 'node:timers/promises';\n${tests.join('')}`,
);
execSync('git init -q && git add . && git -c user.name=Bench -c user.email=bench@example.com commit -qm Start', {
  cwd,
});

const gate = new ToolingGate().against(await new ToolingGate().baseline(cwd));
for (let n = 0; n < 20; n++) appendFileSync(join(cwd, `src/${n}/${n}.js`), '// Changed.\n');
appendFileSync(join(cwd, 'test/a.test.js'), "test('new', () => {});\n");

async function gated() {
  const { status, summary } = await gate.check(cwd);
  if (status !== 'passed') throw new Error(summary);
}
printMachine();
const [bare, checked] = await medians(3, [() => time(() => execSync('npm test', { cwd })), () => time(gated)]);
console.log(
  `npm test: ${bare.toFixed(0)} ms. Through the gate: ${checked.toFixed(0)} ms, or ${(100 * (checked / bare - 1)).toFixed(1)}% more.`,
);
