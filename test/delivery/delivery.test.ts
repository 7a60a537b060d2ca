import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Approvals, InMemoryStore, LlmError } from 'countersign';
import { EpicDelivery, STORY_PHASES } from 'countersign/delivery';
import { openSqliteStore } from 'countersign/sqlite';
import { votes } from 'countersign/testing';
import { expect, test } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { edit, manifest } from '../support/projects.js';
import { cli, read, tempDir, withoutSandbox, write } from '../support/system.js';
import { deferred, passed } from '../support/workflows.js';

const story = (id, more = '') => ({
  [`docs/stories/${id}.work.md`]: `# Story ${id}: Work\n\nStatus: ready-for-dev\n${more}\n\nAs a clerk, I want it.\n\n## Acceptance Criteria\n\n- It works.\n\n## Tasks\n\n- [ ] First part\n- [x] Old part\n- [ ] Second part\n`,
});
const testFile = (name, body = '') => ({
  [`test/${name}.test.js`]: `import { test } from 'node:test';\ntest('${name}', () => { ${body} });\n`,
});
const BASE = { 'package.json': manifest(), ...testFile('old') };
const QUICK = ['design', 'test-spec', 'test-impl', 'test-quality', 'traceability', 'uat'];
const claim = (status = 'complete', summary = 'Done.') =>
  JSON.stringify({ status, summary, decisions: [], concerns: [] });
const subjects = (dir) => git(dir, 'log', '--format=%s').split('\n');

/** `act` stands in for the agent. If it returns nothing, the agent adds a passing test or approves. */
function setUp(files, act = (_call) => undefined, options = {}) {
  const dir = repository(files);
  const calls = [];
  const llm = (phase) => ({
    async complete({ purpose, messages: [{ content: prompt }], workspace }) {
      const call = { phase, purpose, prompt, ...workspace, id: /# Story (\S+):/.exec(prompt)?.[1] };
      calls.push(call);
      const text = await act(call);
      if (!text && purpose === 'implement') write(call.dir, testFile(`story ${call.id}`));
      return { text: text ?? { review: votes.approve(), waive: '{"waivers":[]}' }[purpose] ?? claim() };
    },
  });
  const { store = new InMemoryStore() } = options;
  const tooling = { retries: 0, commands: files['package.json'] ? [{ kind: 'test', command: 'node --test' }] : [] };
  const delivery = new EpicDelivery({ dir, llm, tooling, maxAttempts: 2, ...options, store });
  return { dir, calls, store, delivery, start: (input = {}) => delivery.start({ epic: '1', skip: QUICK, ...input }) };
}

test("a failed story's edits go to a ref and do not leak, its dependents are blocked, and the others go on", async () => {
  const { dir, start } = setUp(
    { ...BASE, ...story('1.1'), ...story('1.2', 'Depends on: Story 1.1'), ...story('1.3') },
    ({ id, dir }) => {
      if (id === '1.1') return write(dir, testFile('broken', 'throw 1;')) ?? claim();
    },
  );
  const { status, output } = await start();
  expect(status).toBe('failed');
  expect(output).toMatchObject({
    status: 'failed',
    items: [
      { status: 'failed', falseClaims: 2 },
      { status: 'blocked' },
      { status: 'landed', filesChanged: ['test/story 1.3.test.js'] },
    ],
  });
  expect(git(dir, 'show', `${output.items[0].shelved}:test/broken.test.js`)).toContain('throw 1');
  expect([existsSync(join(dir, 'test/broken.test.js')), git(dir, 'status', '--porcelain')]).toEqual([false, '']);
  expect(git(dir, 'log', '-1', '--format=%(trailers:unfold)', 'HEAD~1')).toMatch(/tooling passed;.*design skipped/);
});

test('a blocked story goes to a person while others continue, and is tried again with their notes', async () => {
  const { dir, store, delivery, start } = setUp(
    { ...BASE, ...story('1.1'), ...story('1.2', 'Depends on: Story 1.1'), ...story('1.3') },
    ({ id, prompt }) =>
      id === '1.1' && !prompt.includes('Use euros') ? claim('blocked', 'Which currency?') : undefined,
  );
  const run = await start();
  expect([run.waiting[0].message, subjects(dir)[0]]).toEqual([
    expect.stringContaining('Which currency?'),
    'feat(epic-1): complete 1.3.work',
  ]);
  await new Approvals(store).decide(run.waiting[0].approvalId, {
    decision: 'revise',
    reviewer: 'owner',
    notes: 'Use euros',
  });
  expect((await delivery.resume(run.id)).output.status).toBe('passed');
  expect(subjects(dir).slice(1, 3)).toEqual(['feat(epic-1): complete 1.2.work', 'feat(epic-1): complete 1.1.work']);
});

test('a commit that a person makes while a story waits stays, and the story lands on top of it', async () => {
  let isLimited = true;
  const { dir, delivery, start } = setUp({ ...BASE, ...story('1.1') }, ({ purpose }) => {
    if (purpose === 'review' && isLimited) throw new LlmError('Usage limit', { kind: 'quota' });
  });
  const run = await start();
  expect(run.waiting).toMatchObject([{ reason: 'quota' }]);
  write(dir, testFile('old', '"theirs";'));
  git(dir, 'commit', '-qm', 'Theirs', 'test/old.test.js');
  isLimited = false;
  expect((await delivery.resume(run.id)).output.status).toBe('passed');
  expect([subjects(dir).slice(1), read(dir, 'test/old.test.js')]).toEqual([
    ['feat(epic-1): complete 1.1.work', 'Theirs', 'Start'],
    expect.stringContaining('theirs'),
  ]);
});

test("an agent's own commit is checked, and never becomes the next story's baseline", async () => {
  const { dir, start } = setUp({ ...BASE, ...story('1.1'), ...story('1.2') }, ({ purpose, id, dir }) => {
    if (purpose === 'implement' && id === '1.1') write(dir, { 'test/old.test.js': null });
    if (purpose === 'implement') commitAll(dir, 'Theirs');
  });
  expect((await start()).output.items).toMatchObject([{ status: 'failed' }, { status: 'landed' }]);
  expect([subjects(dir).slice(1), git(dir, 'ls-files', 'test/old.test.js')]).toEqual([
    ['feat(epic-1): complete 1.2.work', 'Start'],
    'test/old.test.js',
  ]);
});

test('an agent may tick its tasks, and may change no status or criterion', async () => {
  const FILE = 'docs/stories/1.1.work.md';
  const edits = [
    edit('docs/sprint-status.yaml', '2-1-other: backlog', '2-1-other: done'),
    edit(FILE, 'It works.', 'It may work.'),
    edit('docs/stories/2.1.work.md', 'ready-for-dev', 'done'),
    edit(FILE, '[ ] First', '[x] First'),
  ];
  const sprint = {
    'docs/sprint-status.yaml': 'development_status:\n  1-1-work: ready-for-dev\n  2-1-other: backlog\n',
  };
  const { dir, calls, start } = setUp(
    { ...BASE, ...sprint, ...story('1.1'), ...story('2.1') },
    ({ access, dir }) => void (access === 'write' && edits.shift()(dir)),
    { maxAttempts: 4 },
  );
  expect((await start()).output.status).toBe('passed');
  expect(calls.map(({ prompt }) => prompt.includes('plan-changed'))).toEqual([false, true, true, true, false]);
  expect(read(dir, FILE)).toMatch(/It works\.[\s\S]*\[x\] First/);
  expect([read(dir, 'docs/sprint-status.yaml'), read(dir, 'docs/stories/2.1.work.md')].join()).toMatch(
    /backlog[\s\S]*ready-for-dev/,
  );
});

test("the user's files outlast stories that rewrite .gitignore, whether they fail or pass", async () => {
  const { dir, start } = setUp(
    { ...BASE, '.gitignore': '.env\n', ...story('1.1'), ...story('1.2'), ...story('1.3') },
    ({ purpose, id, dir }) => {
      if (purpose !== 'implement') return;
      write(dir, { '.gitignore': `node_modules\n# ${id}` });
      if (id === '1.1') write(dir, { 'node_modules/x/a.js': '', ...testFile('broken', 'throw 1;') });
    },
  );
  write(dir, { '.env': 'mine', 'notes/epic-auth-decisions.md': 'mine' });
  expect((await start()).output.items.map(({ status }) => status)).toEqual(['failed', 'landed', 'landed']);
  expect(git(dir, 'status', '--porcelain')).toBe('?? .env\n?? notes/');
  expect(
    sh(dir, 'cat .env notes/*; git log --all -- .env notes; git cat-file -t $(git hash-object .env) || true'),
  ).toBe('minemine');
});

test.each([1, 2])(
  'with %i at once, work stays on a branch while the user is in its way, and says so',
  async (parallel) => {
    const mine = { 'test/story 1.2.test.js': '// Mine' };
    const { dir, start } = setUp({ ...BASE, ...story('1.1'), ...story('1.2', 'Depends on: Story 1.1') }, () =>
      write(dir, mine),
    );
    const { output } = await start({ parallel });
    expect(output).toMatchObject({ status: 'passed', warnings: [expect.stringMatching(/story 1\.2.*git merge/)] });
    expect([subjects(dir)[0], read(dir, 'test/story 1.2.test.js')]).toEqual([
      'feat(epic-1): complete 1.1.work',
      '// Mine',
    ]);
    expect(git(dir, 'log', '--format=%s', `main..${output.branch}`)).toMatch(/record the delivery\n.*complete 1\.2/);
  },
);

test("a run that the user's switch of branch overtakes leaves the other branch alone", async () => {
  const { dir, delivery } = setUp({ ...BASE, ...story('1.1'), ...story('1.2') });
  const { id } = await delivery.start({ epic: '1', skip: QUICK }, { budget: { calls: 2 } });
  git(dir, 'switch', '-qc', 'other');
  const before = subjects(dir);
  const { output } = await delivery.resume(id, { budget: { calls: 9 } });
  expect([output.status, output.branch, subjects(dir)]).toEqual(['passed', 'countersign/epic-1', before]);
});

test("an agent's own branch and commit stay in its worktree", async () => {
  const { dir, start } = setUp(
    { ...BASE, ...story('1.1') },
    ({ purpose, dir }) =>
      void (
        purpose === 'implement' && sh(dir, 'git switch -qc theirs; touch a.js; git add a.js; git commit -qm Theirs')
      ),
  );
  expect((await start()).output.items[0].filesChanged).toEqual(['a.js', 'test/story 1.1.test.js']);
  expect([git(dir, 'branch'), subjects(dir).includes('Theirs')]).toEqual(['* main', false]);
});

test('a shallow clone that lacks the start of a story in review is refused, with the fix', async () => {
  const files = Object.entries(story('1.1')).map(([name, text]) => [name, text.replace('ready-for-dev', 'review')]);
  const { dir, calls, start } = setUp({ ...BASE, ...Object.fromEntries(files) });
  sh(dir, 'git commit -q --allow-empty -m Later; git rev-parse HEAD > .git/shallow');
  await expect(start()).rejects.toThrow('git fetch --unshallow');
  expect(calls).toEqual([]);
});

test("a phase of the user's can wrap one of ours, and change what the next ones are given", async () => {
  const own = (phase) => ({
    ...phase,
    async run(work) {
      work.inputs.push({ name: 'style', content: 'Use tabs' });
      const before = work.draft.tree;
      await phase.run(work);
      work.inputs.push({ name: 'outcome', content: `Changed: ${work.draft.tree !== before}, in ${work.item.id}` });
    },
  });
  const phases = STORY_PHASES.map((phase) => (phase.name === 'implement' ? own(phase) : phase));
  const { calls, start } = setUp({ ...BASE, ...story('1.1') }, undefined, { phases });
  await start();
  expect(calls.map(({ prompt }) => [prompt.includes('Use tabs'), prompt.includes('Changed: true, in 1.1')])).toEqual([
    [true, false],
    [true, true],
  ]);
});

test('an uncommitted story is refused by name, and two runs cannot share an epic', async () => {
  const [entered, released] = [deferred(), deferred()];
  const { dir, start } = setUp({ ...BASE, ...story('1.1') }, () => entered.resolve() ?? released.promise);
  write(dir, story('1.1', 'Edited'));
  await expect(start()).rejects.toThrow(/Commit them first: .*1\.1\.work/);
  write(dir, { ...story('1.1'), 'mine.txt': 'Unsaved' });
  const first = start();
  await entered.promise;
  await expect(start()).rejects.toMatchObject({ code: 'busy' });
  released.resolve();
  expect((await first).status).toBe('completed');
});

test('neither a secret nor our own state is committed, and each phase has its own model and access', async () => {
  const { dir, calls, start } = setUp({ ...BASE, ...story('1.1') }, ({ purpose, dir }) =>
    write(dir, { implement: { '.env': 'KEY=1' }, fix: { '.gitignore': '.env' } }[purpose] ?? {}),
  );
  const state = await openSqliteStore(join(dir, '.countersign/state.db'));
  await start();
  expect(git(dir, 'ls-files')).not.toMatch(/^\.env|countersign/m);
  expect(existsSync(join(dir, '.countersign/state.db'))).toBe(true);
  expect(calls.map(({ phase, access }) => `${phase} ${access}`)).toEqual([
    'implement write',
    'fix write',
    'review read',
  ]);
  await state.close();
});

test("an edit by a user's phase after the tools passed runs all the gates again", async () => {
  const trees = [];
  const phases = [
    ...STORY_PHASES,
    { name: 'own', gate: () => ({ name: 'own', check: ({ tree }) => trees.push(tree) && passed }) },
    { name: 'notes', run: ({ ctx, dir }) => ctx.step('write', () => write(dir, { 'NOTES.md': 'New' })) },
  ];
  const { dir, start } = setUp({ ...BASE, ...story('1.1') }, undefined, { phases });
  await start();
  expect(trees.map((tree) => git(dir, 'ls-tree', tree).includes('NOTES.md'))).toEqual([false, true]);
  expect(read(dir, 'NOTES.md')).toBe('New');
});

test.each([
  ['tooling', []],
  ['tooling', ['regression']],
  ['regression', ['static-analysis']],
])('the %s gate keeps `tooling.maxAttempts` when %j is skipped', async (_gate, skip) => {
  const tooling = { retries: 0, maxAttempts: 1, commands: [{ kind: 'test', command: 'node --test' }] };
  const breaks = ({ dir }) => write(dir, testFile('broken', 'throw 1;')) ?? claim();
  const { calls, start } = setUp({ ...BASE, ...story('1.1') }, breaks, { tooling, maxAttempts: 3 });
  await start({ skip: [...QUICK, 'review', ...skip] });
  expect(calls.map(({ purpose }) => purpose)).toEqual(['implement']);
});

test('the first story may set up the tooling, and the reviewer may waive a change that a story asks for', async () => {
  const limit = (value) => ({
    'limit.js': `export const limit = ${value};\n`,
    'test/limit.test.js': `import assert from 'node:assert';
import { test } from 'node:test';
import { limit } from '../limit.js';
test('limit', () => { assert.equal(limit, ${value}); });`,
  });
  const { start } = setUp({ ...story('1.1'), ...story('1.2') }, ({ purpose, id, dir, prompt }) => {
    if (purpose === 'implement') write(dir, id === '1.1' ? { ...BASE, 'tsconfig.json': {}, ...limit(1) } : limit(2));
    if (purpose === 'waive')
      return JSON.stringify({ waivers: [{ id: /(\w{10}): The test/.exec(prompt)[1], reason: 'The story asks.' }] });
  });
  expect((await start()).output).toMatchObject({
    status: 'passed',
    items: [{ waivers: [] }, { waivers: [{ rule: 'test-changed' }] }],
  });
});

test.each([
  ['static-analysis', 'failed'],
  ['regression', 'landed'],
])('with %s skipped, a story that deletes a test has %s', async (phase, status) => {
  const { start } = setUp(
    { ...BASE, ...story('1.1') },
    ({ purpose, dir }) => void (purpose === 'implement' && write(dir, { 'test/old.test.js': null })),
  );
  expect((await start({ skip: [...QUICK, phase] })).output.items[0]).toMatchObject({
    status,
    skippedPhases: expect.arrayContaining([phase]),
  });
});

test('it can go task by task and leave the work uncommitted, and a story in review is only reviewed', async () => {
  const { dir, calls, start } = setUp({ ...BASE, ...story('1.1'), ...story('1.2') });
  write(dir, {
    'docs/stories/1.2.work.md': read(dir, 'docs/stories/1.2.work.md').replace('ready-for-dev', 'review'),
    'done.js': '// Earlier work',
  });
  commitAll(dir, 'Story 1.2: work');
  expect((await start({ byTask: true, commit: false })).output.status).toBe('passed');
  expect(
    calls.map(({ id, purpose, prompt }) => `${id} ${purpose} ${/do now">\n(.*)/.exec(prompt)?.[1] ?? ''}`.trim()),
  ).toEqual(['1.1 implement First part', '1.1 implement Second part', '1.1 review', '1.2 review']);
  expect([
    calls.at(-1).prompt.includes('+// Earlier work'),
    subjects(dir).length,
    git(dir, 'status', '--porcelain'),
  ]).toEqual([true, 2, expect.stringContaining('story 1.1')]);
});

test.each([
  ['Did it.\nIMPLEMENTATION COMPLETE: 1.1', 'landed'],
  ['IMPLEMENTATION INCOMPLETE', 'failed'],
  ['I will say IMPLEMENTATION COMPLETE\nwhen it is.', 'failed'],
])('with legacy output, %j has %s', async (reply, status) => {
  const { start } = setUp({ ...BASE, ...story('1.1') }, ({ purpose, dir }) =>
    purpose === 'review' ? 'Fine.\nREVIEW PASSED' : (write(dir, testFile('new')) ?? reply),
  );
  expect((await start({ legacyOutput: true })).output.items[0].status).toBe(status);
});

test('a criterion that no passing test covers fails its story, and a made-up test is refused', async () => {
  const replies = ['{"criteria":[{"criterion":1,"tests":[9]}]}', '{"criteria":[]}'];
  const { start } = setUp({ ...BASE, ...story('1.1') }, ({ purpose }) =>
    purpose === 'traceability' ? (replies.shift() ?? '{"criteria":[]}') : undefined,
  );
  expect((await start({ skip: QUICK.filter((name) => name !== 'traceability') })).output).toMatchObject({
    status: 'failed',
    items: [{ reason: expect.stringContaining('It works.') }],
  });
});

test('with --agent claude and --wait, a usage limit is waited out, and permissions are never bypassed', async () => {
  withoutSandbox();
  const dir = repository({ ...BASE, ...story('1.1') });
  const bin = tempDir();
  const result = (more) => `'${JSON.stringify({ type: 'result', subtype: 'success', ...more })}'`;
  const script = `#!/bin/sh\ncat >/dev/null; echo "$*" >> ${bin}/args
    if mkdir ${bin}/once 2>/dev/null; then echo ${result({ is_error: true, result: 'Usage limit reached. Try again in 1 second.' })}; exit; fi
    echo x > new.txt; echo ${result({ is_error: false, result: claim() })}`;
  writeFileSync(join(bin, 'claude'), script, { mode: 0o755 });
  const flags = [
    '--skip-tdd',
    ...['design', 'review', 'test-quality', 'traceability', 'uat'].map((name) => `--skip-${name}`),
  ];
  const ended = await cli(dir, ['epic', '1', '--agent', 'claude', '--wait', ...flags], {
    env: { PATH: `${bin}:${process.env.PATH}` },
  });
  expect(ended).toMatchObject({ code: 0, stderr: expect.stringContaining('Waiting until') });
  expect(read(bin, 'args')).toContain('npm run test');
  expect(read(bin, 'args')).not.toMatch(/dangerously|bypass/i);
});

test('a story that is done is checked again, and not committed as a feature again', async () => {
  const { dir, start } = setUp({ ...BASE, ...story('1.1') });
  for (const _time of [1, 2]) await start();
  expect(subjects(dir).filter((subject) => subject.includes('1.1'))).toEqual([
    'chore(epic-1): verify 1.1.work',
    'feat(epic-1): complete 1.1.work',
  ]);
});

test('a later run keeps the records of the stories that it leaves out, and commits nothing if it has no work', async () => {
  const act = ({ purpose }) => (purpose === 'traceability' ? '{"criteria":[{"criterion":1,"tests":[1]}]}' : undefined);
  const { dir, start } = setUp({ ...BASE, ...story('1.1'), ...story('1.2') }, act);
  const input = { skipDone: true, skip: QUICK.filter((name) => name !== 'traceability') };
  await start({ ...input, startFrom: '1.2' });
  await start(input);
  expect(read(dir, 'docs/sprint-artifacts/metrics/epic-1-metrics.yaml')).toMatch(
    /completed: 2[\s\S]*criteria: 2\s+covered: 2/,
  );
  expect(read(dir, 'docs/sprint-artifacts/traceability/epic-1-traceability.md')).toMatch(/\| 1\.1 \|.*\n\| 1\.2 \|/);
  const before = subjects(dir);
  expect([(await start(input)).output.status, subjects(dir)]).toEqual(['nothing-to-do', before]);
});
