import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PLAN, PROJECT as SHOP } from '../../examples/deliver/project.js';
import { GOOD_PRD } from '../support/documents.js';
import { git, repository } from '../support/git.js';
import { manifest, NODES, pack, run } from '../support/package.js';
import { ROOT, read, tempDir, write } from '../support/system.js';

// With NODES set, it also installs from git, which builds the package afresh.
const SOURCES = process.env.NODES ? ['a tarball', 'a git URL'] : ['a tarball'];

const [, example] = /```js\n([\s\S]*?)```/.exec(read(ROOT, 'README.md'));
const MAIN_JOB = `import { ScriptedLlm, votes } from 'countersign/testing';
  const llm = new ScriptedLlm({ pm: ${JSON.stringify(GOOD_PRD)}, architect: votes.approve(), qa: votes.approve() });
  ${example}`;
const PROJECT = {
  'package.json': { private: true },
  'job.mjs': MAIN_JOB,
  'job.cjs': `(async () => { ${MAIN_JOB.replace(/import (\{.*\}) from ('.*');/g, 'const $1 = require($2);')} })();`,
  'countersign.config.mjs': `${MAIN_JOB.slice(0, MAIN_JOB.indexOf('import { Agent'))} export default { llm };`,
  'entries.cjs': `for (const name of ${JSON.stringify(Object.keys(manifest.exports).filter((name) => name !== './temporal/workflows'))}) require('countersign' + name.slice(1));`,
  'peers.mjs': `import { InMemoryStore, Workflow } from 'countersign';
    const workflow = new Workflow({ name: 'a', store: new InMemoryStore(), run() {} });
    const uses = [
      async () => (await import('countersign/otel')).traceWorkflow(workflow),
      async () => (await import('countersign/temporal')).workerOptions({ workflows: [workflow] }),
      async () => (await import('countersign/ai-sdk')).fromAiSdk('a').complete({}),
      async () => (await import('countersign/postgres')).openPostgresStore(),
    ];
    for (const use of uses) await use().catch(({ message }) => console.log(message));`,
};

const TYPED_USE = `import { type Store, Workflow } from 'countersign';
  import { openSqliteStore } from 'countersign/sqlite';
  export const make = async (store?: Store) => new Workflow({ name: 'a', store: store ?? (await openSqliteStore('a.db')), async run() {} });
  // @ts-expect-error
  new Workflow({ name: 1 });`;
const TYPED_PEERS = `import { Anthropic } from '@anthropic-ai/sdk';
  import { fromAnthropic } from 'countersign/anthropic';
  import { fromOpenAI } from 'countersign/openai';
  import { OpenAI } from 'openai';
  fromAnthropic(new Anthropic(), { model: 'a' });
  fromOpenAI(new OpenAI(), { model: 'a' });`;

function typeCheck(dir, flags) {
  const types = ['--types', 'node', '--typeRoots', join(ROOT, 'node_modules/@types')];
  return run(dir, [join(ROOT, 'node_modules/.bin/tsc'), '--noEmit', '--strict', ...types, ...flags.split(' ')]);
}

test('publint and attw find nothing', async () => {
  const tarball = await pack();
  const tool = (name) => join(ROOT, 'test/toolbox/node_modules/.bin', name);
  expect(await run(ROOT, [tool('publint'), '--strict', tarball])).toMatchObject({ code: 0 });
  expect(await run(ROOT, [tool('attw'), tarball])).toMatchObject({ code: 0 });
});

test.each(SOURCES)(
  'installed into an empty project from %s, it runs a workflow by import, require and the CLI, and checks and delivers code',
  async (source) => {
    const installed = tempDir(PROJECT);
    const from = source === 'a tarball' ? await pack() : `git+file://${ROOT}`;
    expect(await run(installed, ['npm', 'install', '--no-audit', from])).toMatchObject({ code: 0 });

    for (const node of NODES) {
      const dir = tempDir();
      cpSync(installed, dir, { recursive: true, verbatimSymlinks: true });
      const inProject = (line) => run(dir, line.split(' '), node);
      const countersign = (line) => inProject(`node_modules/.bin/countersign ${line}`);
      expect(await inProject('node entries.cjs')).toMatchObject({ code: 0 });
      expect((await inProject('node peers.mjs')).stdout).toMatch(
        /npm install @opentelemetry\/api[\s\S]*npm install @temporalio\/worker[\s\S]*npm install ai[\s\S]*the package pg/,
      );
      if ((await inProject('node -v')).stdout.startsWith('v20')) {
        expect((await inProject('node job.mjs')).stderr).toContain('npm install better-sqlite3@12');
        // The driver takes minutes to compile, so the repository's is lent.
        symlinkSync(join(ROOT, 'node_modules/better-sqlite3'), join(dir, 'node_modules/better-sqlite3'));
      }
      for (const job of ['job.mjs', 'job.cjs'])
        expect(await inProject(`node ${job}`)).toMatchObject({
          code: 0,
          stdout: expect.stringContaining('Acceptance Criteria'),
        });

      await countersign('init --planning');
      expect((await countersign('run planning.yaml --model openai:a')).stderr).toContain('npm install openai');
      const { waiting } = JSON.parse((await countersign('run planning.yaml --json')).stdout);
      expect(await countersign(`approve ${waiting[0].approvalId} --reviewer owner`)).toMatchObject({ code: 0 });
      expect(read(dir, 'out/prd.md')).toContain('Acceptance Criteria');

      const project = repository({ ...SHOP, 'PLAN.md': /^[\s\S]*?\[ \].*\n/.exec(PLAN)[0] });
      const inShop = (...args) => run(project, [join(dir, 'node_modules/.bin/countersign'), ...args], node);
      const agent = `node ${join(ROOT, 'examples/deliver/agent.js')}`;
      expect(await inShop('deliver', 'PLAN.md', '--branch', 'work', '--agent-command', agent)).toMatchObject({
        code: 0,
      });
      git(project, 'switch', '--quiet', 'work');
      expect(await inShop('verify', '--base', 'main')).toMatchObject({ code: 0 });
      write(project, { 'src/total.js': 'export const total = () => 0;\n' });
      expect(await inShop('verify', '--base', 'main')).toMatchObject({ code: 1 });
    }

    const imports = ['', '/dashboard', '/delivery', '/postgres', '/sqlite', '/testing'].map(
      (name) => `import 'countersign${name}';`,
    );
    const use = `${imports.join('')}${TYPED_USE}`;
    write(installed, { 'use.mts': use, 'use.cts': use, 'use.ts': use });
    expect(await typeCheck(installed, '--module nodenext use.mts use.cts')).toMatchObject({ code: 0, stdout: '' });
    expect(await typeCheck(installed, '--module node16 use.cts')).toMatchObject({ code: 0, stdout: '' });
    const node10 = '--module commonjs --moduleResolution node10 --ignoreDeprecations 6.0 use.ts';
    expect(await typeCheck(installed, node10)).toMatchObject({ code: 0, stdout: '' });

    // These have one set of classes for import and another for require, and neither passes for the other.
    for (const name of ['openai', '@anthropic-ai'])
      symlinkSync(join(ROOT, 'node_modules', name), join(installed, 'node_modules', name));
    write(installed, { 'use.mts': TYPED_PEERS, 'use.cts': TYPED_PEERS });
    expect(await typeCheck(installed, '--module node16 --skipLibCheck use.mts use.cts')).toMatchObject({
      code: 0,
      stdout: '',
    });
  },
  900_000,
);
