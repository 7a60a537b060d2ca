import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { votes } from 'countersign/testing';
import { expect, test } from 'vitest';
import { BAD_PRD, GOOD_PRD } from '../support/documents.js';
import { git, repository } from '../support/git.js';
import { PLANNING, planningFiles } from '../support/planning.js';
import { chatCompletion, startProvider } from '../support/provider-server.js';
import { CLI, cli, ROOT, read, startNode, tempDir, until, write } from '../support/system.js';

async function provider(isHeld = () => false) {
  const calls = [];
  const server = await startProvider(({ body: { messages } }) => {
    const text = messages.map(({ content }) => content).join('\n');
    const who = /Your focus: (\w+)/.exec(text)?.[1] ?? (text.includes('sent back') ? 'revise' : 'draft');
    calls.push(who);
    return isHeld(who)
      ? new Promise(() => {})
      : chatCompletion({ draft: BAD_PRD, revise: GOOD_PRD }[who] ?? votes.approve());
  });
  return { calls, env: { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: 'dummy' } };
}
const RUN = ['run', 'planning.yaml', '--model', 'openai:test', '--id', 'r'];

test('a YAML workflow on the OpenAI SDK is killed mid-panel, and resumes with no finished call repeated', async () => {
  let isHolding = true;
  const { calls, env } = await provider((who) => isHolding && who === 'Testability');
  const dir = tempDir(planningFiles());
  const first = startNode([CLI, ...RUN], { cwd: dir, env });
  await until(async () => {
    const { events = [] } = (await cli(dir, ['runs', 'r', '--json'])).json();
    return events.filter(({ type, path }) => type === 'step-completed' && path.includes('panel')).length === 2;
  });
  first.child.kill('SIGKILL');
  await first.done;
  isHolding = false;

  const resumed = await cli(dir, ['resume', 'r'], { env });
  expect([resumed.code, resumed.stdout]).toEqual([3, expect.stringContaining('Waiting: The PRD is ready')]);
  expect(calls.toSorted()).toEqual(['Effort', 'Feasibility', 'Testability', 'Testability', 'draft', 'revise']);
  expect([existsSync(join(dir, 'out/prd.md')), read(dir, 'out/drafts/r/prd.md')]).toEqual([false, GOOD_PRD]);

  write(dir, { 'out/prd.md': 'My own notes' });
  const [{ id }] = (await cli(dir, ['approvals', '--json'])).json();
  expect((await cli(dir, ['approvals', id])).stdout).toMatch(/# PRD: exports[\s\S]*Review panel passed/);
  const approved = await cli(
    dir,
    ['approve', id, '--reviewer', 'owner', '--conditions', 'Under 1,000 lines, No new services', '--json'],
    { env },
  );
  expect([approved.code, approved.json().status, calls.length]).toEqual([0, 'completed', 6]);
  expect(read(dir, 'out/prd.md')).toBe(GOOD_PRD);
  expect(read(/kept as (.*)/.exec(approved.stderr)[1])).toBe('My own notes');
  expect(read(dir, 'out/reports/r/prd.md/1/prd.md')).toContain('# Quality gate failed: prd.md');
  expect((await cli(dir, ['approvals', id, '--json'])).json().decision.conditions).toEqual([
    'Under 1,000 lines',
    'No new services',
  ]);
  expect(await cli(dir, ['approve', id, '--reviewer', 'other'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('already decided'),
  });
});

test('init --planning writes a workflow that runs, keeps its state out of the work tree, and can be budgeted, cancelled and pruned', async () => {
  const { env } = await provider();
  const dir = repository({ 'brief.md': 'Mine' });
  expect((await cli(dir, ['init', '--planning', '--json'])).json()).toMatchObject({
    created: ['planning.yaml'],
    kept: ['brief.md'],
  });
  const run = await cli(dir, [...RUN, '--max-calls', '1'], { env });
  expect([run.code, run.stdout]).toEqual([3, expect.stringContaining('The calls budget is spent')]);
  expect(run.stderr).toContain('✗ prd.md/1/prd failed');
  expect(run.stderr).not.toContain('\x1b');
  expect(git(dir, 'status', '--porcelain')).toBe('?? out/\n?? planning.yaml');

  expect((await cli(dir, ['resume', 'r', '--max-calls', '9', '--json'], { env })).json().waiting[0].reason).toBe(
    'approval',
  );
  expect((await cli(dir, ['runs'])).stdout).toMatch(/r +planning +suspended +4/);
  expect((await cli(dir, ['cancel', 'r'])).code).toBe(0);
  expect((await cli(dir, ['approvals'])).stdout).toBe('No pending requests.\n');
  expect((await cli(dir, ['runs', '--prune', '0', '--json'])).json()).toEqual(['r']);
});

test('Ctrl-C leaves a run ready to be resumed', async () => {
  const { calls, env } = await provider(() => true);
  const running = startNode([CLI, ...RUN, '--json'], { cwd: tempDir(planningFiles()), env });
  await until(() => calls.length > 0);
  running.child.kill('SIGINT');
  expect((await running.done).json().waiting).toMatchObject([{ reason: 'interrupted' }]);
});

test('a configuration supplies the model, the store and workflows in code', async () => {
  const dist = join(ROOT, 'dist');
  const dir = tempDir(
    planningFiles(
      read(ROOT, 'test/fixtures/planning.yaml').replace('output: prd.md', 'output: prd.md\n    on_exhausted: fail'),
    ),
  );
  write(dir, {
    'n.json': '{"n":2}',
    'countersign.config.mjs': `
      import { Workflow } from '${dist}/index.js';
      import { openSqliteStore } from '${dist}/sqlite.js';
      const store = await openSqliteStore('own.db');
      const run = async (ctx, { n }) => (await ctx.approval('ok', { summary: 'Double it?' })) && n * 2;
      export default { llm: { complete: async () => ({ text: 'No PRD' }) }, workflows: [new Workflow({ name: 'double', store, run })] };`,
  });
  expect((await cli(dir, ['run', 'planning.yaml'])).code).toBe(2);
  const { waiting } = (await cli(dir, ['run', 'double', '--input', 'n.json', '--json'])).json();
  expect((await cli(dir, ['approve', waiting[0].approvalId, '--reviewer', 'owner', '--json'])).json().output).toBe(4);
  expect(existsSync(join(dir, '.countersign'))).toBe(false);
});

test.each([
  [['run', 'planning.yaml'], 'There is no model'],
  [['run', 'planning.yaml', '--model', 'opnai:x'], 'Did you mean "openai"?'],
  [['run', 'planning.yaml', '--model', 'openai:x'], 'Set OPENAI_API_KEY'],
  [['run', 'planning.yaml', '--input', 'breif.md=x'], 'Did you mean "brief.md"?'],
  [['run', 'gone.yaml'], 'gone.yaml does not exist'],
  [['resume', 'nope'], 'There is no run "nope"'],
  [['approve', 'nope'], "required option '--reviewer"],
  [['chek'], 'Did you mean check?'],
])('%j is bad usage', async (args, message) => {
  expect(await cli(tempDir(planningFiles()), args, { env: { OPENAI_API_KEY: '' } })).toMatchObject({
    code: 64,
    stderr: expect.stringContaining(message),
  });
});

test('people with a role meet a quorum from the command line, one of them with an edit, and a short id names the run', async () => {
  const { env } = await provider();
  const yaml = PLANNING.replace('type: approval', 'type: approval\n    roles: [product]\n    quorum: 2');
  const dir = tempDir(planningFiles(yaml));
  const run = (...args) => cli(dir, args, { env });
  const { id: runId } = (await run(...RUN.slice(0, -2), '--json')).json();
  const pending = async () => (await run('approvals', '--json')).json()[0].id;
  const first = await pending();
  expect((await run('approve', first, '--reviewer', 'a')).stderr).toContain('anyone with the role product');

  write(dir, { 'edit.md': `${(await run('approvals', first, '--content')).stdout}\nWe ship it in May.\n` });
  expect((await run('approve', first, '--reviewer', 'a', '--role', 'product', '--content', 'edit.md')).code).toBe(3);
  expect((await run('approve', await pending(), '--reviewer', 'b', '--role', 'product')).code).toBe(0);
  expect(read(dir, 'out/prd.md')).toBe(read(dir, 'edit.md'));
  expect((await run('runs', runId.slice(0, 8), '--json')).stdout).toContain(runId);
});
