import { existsSync, readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { InMemoryStore } from 'countersign';
import { PlanDelivery } from 'countersign/delivery';
import { poolOf } from '../../src/git/worktree/pool.js';
import { filesFor, planAgent } from '../fixtures/plan-agent.js';
import { git, repository, sh } from './git.js';
import { fixture, read, tempDir, write } from './system.js';

export const PROJECT = { 'package.json': { type: 'module', scripts: { test: 'node --test' } }, ...filesFor('old') };

/** An input that leaves out every call but the author's and the reviewer's. */
export const QUICK = { skip: ['questions', 'hidden-tests', 'traceability', 'summary'] };

export const checklistOf = (...names) => `# Words\n\n${names.map((name) => `- [ ] Add \`${name}()\`\n`).join('')}`;

/** A project with a checklist of these functions in PLAN.md, which is not committed. */
export function projectWith(names, files = {}) {
  const dir = repository({ ...PROJECT, ...files });
  write(dir, { 'PLAN.md': checklistOf(...names) });
  return dir;
}

/** Starting npm takes longer than the tests that it runs, so the usual script is run without it. */
function toolingFor(dir) {
  const isUsual = existsSync(`${dir}/package.json`) && read(dir, 'package.json').includes('"test": "node --test"');
  return { retries: 0, ...(isUsual && { commands: [{ kind: 'test', command: 'node --test' }] }) };
}

export function deliveryOf(dir, script = undefined, options = {}) {
  const llm = planAgent(script);
  const delivery = new PlanDelivery({ dir, store: new InMemoryStore(), llm, tooling: toolingFor(dir), ...options });
  const start = (input = {}, more = {}) =>
    delivery.start({ ...(!('task' in input) && { path: 'PLAN.md' }), branch: 'work', prove: false, ...input }, more);
  return { delivery, start, calls: llm.calls };
}

/** The flags that give the CLI the scripted agent. `script` is source code. */
export function agentFlags(script = 'undefined') {
  const agent = JSON.stringify(fixture('plan-agent.js'));
  const config = `import { planAgent } from ${agent};\nexport default { llm: planAgent(${script}), tooling: { retries: 0 } };\n`;
  return ['--config', `${tempDir({ 'config.mjs': config })}/config.mjs`];
}

export const subjectsOn = (dir, branch = 'work') =>
  git(dir, 'log', '--reverse', '--format=%s', `main..${branch}`).split('\n');

/** Throws unless the tests pass at each commit, where nothing but the commit is. */
export function testEachCommit(dir, branch = 'work', since = 'main') {
  const clone = tempDir();
  git(clone, 'clone', '--quiet', dir, '.');
  for (const commit of git(dir, 'rev-list', `${since}..${branch}`).split('\n'))
    sh(clone, `git checkout -q ${commit} && node --test`);
}

/** All that a user would notice of their checkout. */
export const stateOf = (dir) =>
  sh(
    dir,
    'git status --porcelain --ignored -b; git rev-parse HEAD; git ls-files -s; git stash list; git worktree list; cat .git/config; find . -path ./.git -prune -o -type f -exec cksum {} + | sort',
  );

/** Those that are in use, or were left so. */
export function worktreesOf(dir) {
  const root = git(dir, 'rev-parse', '--show-toplevel');
  const pool = poolOf(root);
  return existsSync(pool) ? readdirSync(pool).filter((name) => existsSync(`${pool}/${name}/${basename(root)}`)) : [];
}

/** Resolves for each caller once `count` of them wait. */
export function barrier(count) {
  const waiting = [];
  return () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) >= count) for (const release of waiting) release(undefined);
    });
}
