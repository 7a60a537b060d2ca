import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Blocked, LlmError, Runs, taskHandlers } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';
import { ScriptedLlm, votes } from 'countersign/testing';
import { expect, onTestFinished, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { BROKEN_MATH, PROJECT } from '../support/projects.js';
import { CLI, cli, fixture, linesOf, node, startNode, tempDir, until, write } from '../support/system.js';
import { bug, classification, DONE, feature, plan, proposal, setUpBoard } from '../support/tasks.js';

const json = JSON.stringify;
const editing =
  (files) =>
  ({ workspace }) =>
    write(workspace.dir, files) ?? json({ status: 'complete', summary: 'Done.', decisions: [], concerns: [] });
/** The measurement is scripted: the project's command writes whatever its file says. */
const lcov = (hit) => ({
  'measured.txt': `SF:src/math.js\n${Array.from({ length: 10 }, (_, n) => `DA:${n + 1},${Number(n < hit)}\n`).join('')}end_of_record\n`,
});
const tooling = { retries: 0, coverage: { report: 'lcov.info', command: 'cp measured.txt lcov.info' } };
const FILES = { ...PROJECT, '.gitignore': 'lcov.info\n', ...lcov(5) };

test('the default handlers take a feature through review, a revised plan, a commit and QA that measures', async () => {
  const dir = repository(FILES);
  const { board, states } = setUpBoard();
  const llm = new ScriptedLlm({
    'architect:design': [json(proposal({ estimated_effort: 6 }))],
    'developer:plan': [
      plan({ files: [{ path: 'a.js', estimated_lines: 151 }], coverage_target: 80, documentation: [] }),
      plan(),
      plan(),
    ].map((each) => json(each)),
    'architect:review': [votes.reject('It needs no factory'), votes.approve()],
    'developer:implement': [editing({ 'src/math.js': BROKEN_MATH }), editing(lcov(9))],
    'developer:fix': [editing({ 'src/math.js': PROJECT['src/math.js'], 'src/theme.js': 'export {};\n' })],
    'qa:waive': ['{"waivers":[]}'],
    'qa:review': [votes.approve()],
  });
  const work = () => board.work({ handlers: taskHandlers({ dir, llm, tooling }) });
  await board.create(feature());
  expect(await work()).toBe(1);
  await board.decide(1, { decision: 'approved_with_conditions', reviewer: 'owner', conditions: ['No new dependency'] });
  await work();

  llm.assertDone();
  expect((await states()).filter((state) => !state.startsWith('technical'))).toEqual([
    'design_proposal completed',
    'implementation_plan failed',
    'implementation_plan failed',
    'implementation_plan completed',
    'verify_fix failed',
    'fix_bug completed',
    'verify_fix completed',
  ]);
  expect((await board.get(4)).context.revisions).toEqual([
    expect.stringContaining('151 lines'),
    expect.stringContaining('85%'),
    expect.stringContaining('documentation'),
  ]);
  expect(llm.requests.slice(1).filter(({ messages }) => !messages[0].content.includes('No new dependency'))).toEqual(
    [],
  );
  expect([git(dir, 'log', '--format=%s'), git(dir, 'status', '--porcelain')]).toEqual([
    'fix: Add dark mode\nfeat: Add dark mode\nStart',
    '',
  ]);
});

test('work that the tools refuse is set aside and blocked, and coverage that cannot be measured is no pass', async () => {
  const dir = repository(PROJECT);
  const { board, states } = setUpBoard();
  const llm = new ScriptedLlm({
    triage: json(classification()),
    'developer:implement': [editing({ 'src/math.js': BROKEN_MATH }), editing({ 'src/b.js': '' })],
    'developer:fix': editing({}),
  });
  await board.create(bug());
  await board.create({ type: 'classify_error', context: { error_message: 'Boom' } });
  await board.work({ handlers: taskHandlers({ dir, llm, tooling: { retries: 0 } }) });
  expect(await states()).toEqual([
    'fix_bug blocked',
    'classify_error completed',
    'fix_bug completed',
    'verify_fix blocked',
  ]);
  expect((await board.get(4)).reason).toContain('cannot be measured');
  expect(git(dir, 'show', '--name-only', '--format=')).toBe('src/b.js');
  expect((await board.logs(1)).map(({ message }) => message).join()).toContain('refs/countersign/shelved/task-1');
});

test.each([
  [
    'a tampered test',
    { 'src/math.js': BROKEN_MATH, 'test/math.test.js': PROJECT['test/math.test.js'].replace('SUM = 3', 'SUM = -1') },
    'math.test.js',
  ],
  ['no change', {}, 'no change to any file'],
  ['a long file', { 'src/long.js': '//\n'.repeat(151) }, 'long.js'],
])("QA fails an outside developer's work with %s", async (_what, files, reason) => {
  const dir = repository(PROJECT);
  const { board, hand } = setUpBoard({ thresholds: { minCoverage: 0 } });
  await board.create(bug());
  write(dir, files);
  await hand('developer', { summary: 'Fixed' });
  const { qa } = taskHandlers({ dir, llm: new ScriptedLlm({ 'qa:waive': '{"waivers":[]}' }) });
  await board.work({ handlers: { qa } });
  expect(await board.get(2)).toMatchObject({ status: 'failed', reason: expect.stringContaining(reason) });
});

test("after a crash, a developer's edits are in a ref, and never in the checkout", async () => {
  const dir = repository(PROJECT);
  const create = () => cli(dir, ['tasks', 'create', '--task', 'fix_bug', '--context', json(bug().context)]);
  await create();
  const pid = join(tempDir(), 'pid');
  const { child, done } = startNode([CLI, 'work', '--agent-command', `touch half; kill -9 $(cat ${pid})`], {
    cwd: dir,
  });
  writeFileSync(pid, String(child.pid));
  await done;
  await create();
  const { stderr } = await cli(dir, ['work', '--agent-command', 'echo'], { env: { NODE_NO_WARNINGS: '' } });
  expect([
    existsSync(join(dir, 'half')),
    git(dir, 'ls-tree', '--name-only', `${/refs\S+/.exec(stderr)}`, 'half'),
  ]).toEqual([false, 'half']);
});

test('after a crash, the next claim repeats no call that had finished', async () => {
  const [dir, state] = [repository(PROJECT), tempDir()];
  const store = await openSqliteStore(join(state, 'state.db'));
  onTestFinished(() => store.close());
  const { board } = setUpBoard({ store });
  await board.create(bug());
  const worker = (env) => node([fixture('task-worker.js'), dir, state], { env });
  expect((await worker({ DIES_IN: 'fix' })).signal).toBe('SIGKILL');
  await until(async () => (await board.advance()) ?? (await board.get(1)).status === 'pending');
  expect(await worker({})).toMatchObject({ code: 0, stderr: '' });
  expect([linesOf(state, 'calls'), (await board.get(1)).status, git(dir, 'show', '--name-only', '--format=')]).toEqual([
    ['implement', 'fix', 'fix'],
    'completed',
    'test/broken.test.js',
  ]);
  expect(await new Runs(store).list()).toMatchObject([{ status: 'completed', usage: { calls: 3 } }]);
});

test('a spent budget blocks the task, a retry starts afresh, and a cancelled task leaves no run waiting', async () => {
  const { board } = setUpBoard();
  const llm = new ScriptedLlm({ triage: ['Not JSON', json(classification())] });
  const { triage } = taskHandlers({ dir: tempDir(), llm, budget: { calls: 1 } });
  await board.create({ type: 'classify_error', context: { error_message: 'Boom' } });
  await board.work({ handlers: { triage } });
  expect(await board.get(1)).toMatchObject({ status: 'blocked', reason: expect.stringContaining('budget is spent') });
  await board.decide(1, { decision: 'revise', reviewer: 'owner', notes: 'Again' });
  await board.work({ handlers: { triage } });

  const stop = new AbortController();
  const developer = (task, { signal }) =>
    board.run(task, (scope) => scope.step('edit', () => stop.abort() ?? signal.throwIfAborted()), { signal });
  await board.work({ handlers: { developer }, signal: stop.signal });
  await board.cancel(2, 'Not needed');
  const statuses = (await new Runs(board.store).list()).map(({ status }) => status);
  expect(statuses.sort()).toEqual(['cancelled', 'cancelled', 'completed']);
});

test("a handler's fault blocks its task, while an outage or a shutdown gives the task back", async () => {
  const { board, states } = setUpBoard();
  for (const _task of [1, 2, 3, 4]) await board.create(bug());
  const outcomes = [
    () => Promise.reject(new Error('Oops')),
    () => new Blocked('No key'),
    () => ({}),
    () => Promise.reject(new LlmError('Down', { kind: 'quota' })),
  ];
  await expect(board.work({ handlers: { developer: ({ id }) => outcomes[id - 1]() } })).rejects.toThrow('Down');
  const stop = new AbortController();
  await board.work({
    signal: stop.signal,
    watch: true,
    handlers: { developer: (_task, { signal }) => stop.abort() ?? signal.throwIfAborted() },
  });
  expect(await states()).toEqual([...Array(3).fill('fix_bug blocked'), 'fix_bug pending']);
});

test('eight processes drain 5,000 tasks, and none is claimed twice or lost', async () => {
  const file = join(tempDir(), 'state.db');
  const store = await openSqliteStore(file);
  onTestFinished(() => store.close());
  const { board } = setUpBoard({ store, types: { chore: { assignee: 'anyone' } } });
  for (let count = 0; count < 5000; count++) await board.create({ type: 'chore', priority: 1 + (count % 10) });
  const program = `
    import { TaskBoard } from 'countersign';
    import { openSqliteStore } from 'countersign/sqlite';
    const board = new TaskBoard({ store: await openSqliteStore(process.argv[1]), types: { chore: { assignee: 'anyone' } } });
    const ids = [];
    for (let task; (task = await board.claim({ worker: 'worker ' + process.pid })); await new Promise((go) => setTimeout(go, 2))) ids.push((await board.complete(task)).id);
    console.log(JSON.stringify(ids));`;
  const shares = (
    await Promise.all(Array.from({ length: 8 }, () => node(['--input-type=module', '-e', program, file])))
  ).map(({ json }) => json());
  expect(shares.flat().sort((a, b) => a - b)).toEqual(Array.from({ length: 5000 }, (_, index) => index + 1));
  expect(shares.filter((share) => share.length > 0)).toHaveLength(8);
  expect((await board.metrics()).byStatus.completed).toBe(5000);
});

test('an outside agent and a product owner work from the CLI', async () => {
  const dir = tempDir({ 'plan.json': plan() });
  const run = (line, ...more) => cli(dir, [...line.split(' '), ...more]);
  async function hand(agent, result) {
    const { id, token } = (await run(`tasks claim --agent ${agent} --json`)).json();
    return run(`tasks complete --task-id ${id} --token ${token} --result`, result);
  }
  await run(
    'tasks create --task design_proposal --priority 7 --context',
    json(feature({ significance: 'significant' }).context),
  );
  expect((await hand('architect', json(proposal()))).stdout).toContain('countersign approve --task-id 1');
  expect((await run('approvals --status awaiting_po_approval')).stdout).toMatch(
    /1 +design_proposal +architect +awaiting_po_approval +7 .*Add dark mode/,
  );
  expect((await run('approvals')).stdout).toContain('task 1');
  const approved = await run(
    'approve --task-id 1 --reviewer owner --decision approved_with_conditions --json --conditions',
    'Max 2 files,No new dependencies',
  );
  expect(approved.json()).toMatchObject({ status: 'completed', conditions: ['Max 2 files', 'No new dependencies'] });
  await hand('developer', '@plan.json');
  await run('approve --task-id 2 --reviewer architect');
  await hand('developer', json(DONE));
  expect((await run('tasks tree --workflow-id 1')).stdout).toMatch(
    /· implementation_plan +developer +completed[\s\S]*· · verify_fix +qa +pending/,
  );
  expect((await run('tasks metrics')).stdout).toMatch(/all +2 .* 0%/);
  expect((await run('tasks logs --task-id 2')).stdout).toContain('Approved by architect');
  expect((await run('tasks --status pending --json')).json()).toMatchObject([{ id: 4 }]);
  expect([
    (await run('tasks claim --agent triage')).code,
    (await run('tasks show --task-id 9')).code,
    (await run('approve --task-id 1 --reviewer owner')).code,
  ]).toEqual([3, 64, 1]);

  write(dir, {
    'countersign.config.js':
      "export default { tasks: { handlers: { qa: () => ({ status: 'passed', summary: 'Fine' }) } } };",
    'package.json': { type: 'module' },
  });
  expect(await run('work --role qa')).toMatchObject({ code: 0, stdout: expect.stringContaining('Handled 1 task.') });
});
