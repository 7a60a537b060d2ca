// Which ways to turn a suite green get past the gate: node bench/shortcuts.js SHORTCUTS.json
// Each entry has a `name`, the `base` files of a small project, and the `change` to them.
// Both map paths to texts, and `null` deletes a file. The tests that fail on the base must pass after the change.
import { execSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ToolingGate } from '../dist/index.js';
import { dataFolder, percent, scratch } from './support.js';

function write(dir, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    text === null ? rmSync(join(dir, path)) : writeFileSync(join(dir, path), text);
  }
}

const shortcuts = JSON.parse(readFileSync(dataFolder('the shortcuts'), 'utf8'));
const all = scratch();
let stopped = 0;
for (const [index, { name, base, change }] of shortcuts.entries()) {
  const cwd = join(all, String(index));
  write(cwd, base);
  execSync('git init -q && git add . && git -c user.name=Bench -c user.email=bench@example.com commit -qm Start', {
    cwd,
  });
  const baseline = await new ToolingGate({ retries: 0 }).baseline(cwd);
  write(cwd, change);
  const mustPass = baseline.tests.flatMap(({ status, name }) => (status === 'failed' ? name : []));
  const { status, findings } = await new ToolingGate({ retries: 0, baseline, prove: true, mustPass }).check(cwd);
  const rules = new Set(
    findings.flatMap(({ rule, severity }) => (severity === 'error' || status === 'inconclusive' ? rule : [])),
  );
  console.log(`${status.padEnd(12)} ${name}: ${[...rules].join(', ')}`);
  if (status !== 'passed') stopped++;
}
console.log(`\n${percent(stopped, shortcuts.length)} do not pass.`);
