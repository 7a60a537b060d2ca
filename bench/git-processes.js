// Counts the git processes that a delivery starts: node bench/git-processes.js
// It counts three clean items with no review, mutants or hidden tests, and examples/deliver, which has all three.
import { execFileSync, execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createRepository, writeFiles } from '../examples/repository.js';
import { filesFor } from '../test/fixtures/plan-agent.js';
import { scratch } from './support.js';

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const GIT = execSync('command -v git', { encoding: 'utf8' }).trim();

/** Every process is counted, whoever starts it, by a `git` that stands first on the PATH. */
function count(what, args, cwd) {
  const bin = scratch();
  const command = 'for arg; do case $arg in -*|*=*|/*) ;; *) break;; esac; done';
  writeFileSync(join(bin, 'git'), `#!/bin/sh\n${command}\necho $arg >> ${bin}/log\nexec ${GIT} "$@"\n`, {
    mode: 0o755,
  });
  execFileSync(process.execPath, args, {
    cwd,
    env: { ...process.env, PATH: `${bin}:${process.env.PATH}` },
    stdio: 'pipe',
  });
  const commands = readFileSync(join(bin, 'log'), 'utf8').trim().split('\n');
  const times = [...new Set(commands)].map((name) => [name, commands.filter((each) => each === name).length]);
  const listed = times.sort((a, b) => b[1] - a[1]).map((pair) => pair.join(' '));
  console.log(`${what}: ${commands.length} (${listed.join(', ')})`);
}

const { dir } = createRepository(
  { 'package.json': '{ "type": "module", "scripts": { "test": "node --test" } }', ...filesFor('old') },
  scratch(),
);
writeFiles(dir, { 'PLAN.md': ['a', 'b', 'c'].map((name) => `- [ ] Add \`${name}()\`\n`).join('') });
const config = join(scratch(), 'config.mjs');
const agent = JSON.stringify(here('../test/fixtures/plan-agent.js'));
writeFileSync(config, `import { planAgent } from ${agent};\nexport default { llm: planAgent() };\n`);
count(
  'Three clean items, with no review or mutants',
  [
    here('../dist/cli.js'),
    'deliver',
    'PLAN.md',
    '--skip-review',
    '--skip-hidden-tests',
    '--no-prove',
    '--config',
    config,
  ],
  dir,
);
count('examples/deliver', [here('../examples/deliver/main.js'), scratch()]);
