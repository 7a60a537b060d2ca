import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesFor } from '../fixtures/plan-agent.js';
import { commitAll, git, sh } from '../support/git.js';
import { barrier, deliveryOf, projectWith, subjectsOn, testEachCommit } from '../support/plans.js';
import { linesOf, read, tempDir, until, withoutSandbox, write } from '../support/system.js';

const hasLanded = (dir, name) => () => git(dir, 'log', '--format=%s', 'work').includes(name);

test('two items that pass alone and fail together do not both land as they are', async () => {
  const dir = projectWith(['rename', 'caller'], { 'src/names.js': "export const FIRST = 'caller';\n" });
  const usingIt = (constant) =>
    filesFor('caller', { body: constant, imports: `import { ${constant} } from './names.js';\n` });
  const { start, calls } = deliveryOf(dir, async ({ purpose, name, write }) => {
    if (purpose === 'implement' && name === 'rename') write({ 'src/names.js': "export const GIVEN = 'caller';\n" });
    if (name !== 'caller' || !['implement', 'fix'].includes(purpose)) return;
    await until(hasLanded(dir, 'rename'));
    write(usingIt(purpose === 'implement' ? 'FIRST' : 'GIVEN'));
    return {};
  });
  const { output } = await start({ parallel: 2 });

  expect(output.items[1]).toMatchObject({
    status: 'landed',
    caught: expect.arrayContaining([expect.objectContaining({ gate: 'merge' })]),
  });
  expect(calls.find(({ purpose }) => purpose === 'fix').prompt).toMatch(/what the merge showed[\s\S]*FIRST/);
  expect(git(dir, 'show', 'work:src/caller.js')).toContain('GIVEN');
  testEachCommit(dir);
});

test('a conflict goes back to its author, and work that keeps the markers never lands', async () => {
  for (const resolves of [true, false]) {
    const dir = projectWith(['first', 'second'], { 'WORDS.txt': 'old\n' });
    const { start } = deliveryOf(dir, async ({ purpose, name, write }) => {
      if (purpose === 'implement' && name === 'second') await until(hasLanded(dir, 'first'));
      if (purpose === 'implement') write({ 'WORDS.txt': `old\n${name}\n` });
      if (purpose === 'fix' && resolves) write({ 'WORDS.txt': 'old\nfirst\nsecond\n' });
    });
    const { output } = await start({ parallel: 2 });
    const [, second] = output.items;
    expect(second.caught[0]).toMatchObject({ rule: 'merge-conflict', message: expect.stringContaining('WORDS.txt') });
    expect(git(dir, 'show', 'work:WORDS.txt')).toBe(resolves ? 'old\nfirst\nsecond' : 'old\nfirst');
    expect(git(dir, 'show', 'work:PLAN.md').match(/\[x]/g)).toHaveLength(resolves ? 2 : 1);
    if (resolves) continue;
    expect(second).toMatchObject({ status: 'failed', reason: expect.stringContaining('markers') });
    expect(git(dir, 'show', `${second.shelved}:src/second.js`)).toContain('second');
  }
});

test('items at once each get a port and a number, authors alone get ignored files, and no tree is tested twice', async () => {
  withoutSandbox();
  const log = join(tempDir(), 'log');
  const note = `echo $COUNTERSIGN_WORKTREE $COUNTERSIGN_PORT $PORT $(ls -A | grep -c env) $(cat src/* PLAN.md | cksum) >> ${log}`;
  const scripts = { test: `sh note.sh; node --test` };
  const dir = projectWith(['a', 'b', 'c'], {
    'package.json': { type: 'module', scripts },
    'note.sh': note,
    '.gitignore': '.env\n',
  });
  write(dir, { '.env': 'A=1\n' });
  const together = barrier(3);
  const { start, calls } = deliveryOf(
    dir,
    async ({ purpose, dir }) => void (purpose === 'implement' && read(dir, '.env') && (await together())),
  );
  expect((await start({ parallel: 3 })).output.status).toBe('passed');

  const runs = linesOf(log).map((line) => line.split(' '));
  expect(new Set(runs.map(([number, port]) => `${number} ${port}`)).size).toBe(3);
  expect(new Set(runs.map(([, port]) => port)).size).toBe(3);
  expect(runs.every(([, port, shared, env]) => port === shared && env === '0')).toBe(true);
  // The start, its source made unreadable, each item alone, and each commit.
  expect([runs.length, new Set(runs.map((run) => run[4])).size]).toEqual([8, 8]);
  expect(calls.some((call) => call.dir.startsWith(dir))).toBe(false);
});

test('serialTests never runs two suites at once', async () => {
  withoutSandbox();
  const lock = join(tempDir(), 'lock');
  const files = {
    'package.json': { type: 'module', scripts: { test: 'sh alone.sh && node --test' } },
    'alone.sh': `mkdir ${lock} && sleep 1 && rmdir ${lock}`,
  };
  const together = barrier(2);
  const { start } = deliveryOf(
    projectWith(['a', 'b'], files),
    async ({ purpose }) => void (purpose === 'implement' && (await together())),
  );
  const { output } = await start({ parallel: 2, serialTests: true });
  expect(output.items).toMatchObject(Array(2).fill({ status: 'landed', caught: [] }));
});

test('the user goes on working, on their own branch and on ours', async () => {
  const dir = projectWith(['a']);
  const { start } = deliveryOf(dir, ({ purpose }) => {
    if (purpose !== 'review') return;
    write(dir, { 'mine.txt': 'mine\n', 'PLAN.md': 'Gone\n' });
    commitAll(dir, 'Mine');
    const other = tempDir();
    sh(
      dir,
      `git worktree add -q ${other} work && cd ${other} && touch theirs.txt && git add . && git commit -qm Theirs && cd ${dir} && git worktree remove ${other}`,
    );
  });
  expect((await start()).output.status).toBe('passed');
  expect(subjectsOn(dir).slice(1)).toEqual(['Theirs', 'feat: add `a()`']);
  expect(git(dir, 'ls-tree', '--name-only', 'work')).toMatch(/^(?![\s\S]*mine)[\s\S]*theirs/);
  expect([read(dir, 'PLAN.md'), existsSync(join(dir, 'src/a.js'))]).toEqual(['Gone\n', false]);
});

test('a branch that the user checks out meanwhile is not moved under them, and the run goes on later', async () => {
  const dir = projectWith(['a']);
  commitAll(dir);
  const { start, delivery, calls } = deliveryOf(
    dir,
    ({ purpose }) => void (purpose === 'review' && git(dir, 'switch', '-q', 'work')),
  );
  const run = await start();
  expect(run.error.message).toContain('is checked out in');
  git(dir, 'switch', '-q', 'main');
  expect((await delivery.resume(run.id)).output.status).toBe('passed');
  expect(calls).toHaveLength(4);
});

test("an author's ticks, commits and branches count for nothing, and it cannot reword the plan", async () => {
  const dir = projectWith(['a', 'b']);
  const { start } = deliveryOf(dir, ({ purpose, name, dir: worktree, write }) => {
    if (purpose !== 'implement' && purpose !== 'fix') return;
    const plan = read(worktree, 'PLAN.md');
    write({
      ...filesFor(name),
      'PLAN.md': name === 'a' ? plan.replaceAll('[ ]', '[x]') : plan.replace('`b()`', 'nothing'),
    });
    if (name === 'a') sh(worktree, 'git switch -qc mine && git add . && git commit -qm Mine');
    return {};
  });
  const { output } = await start();
  expect(output.items.map(({ status }) => status)).toEqual(['landed', 'failed']);
  expect(git(dir, 'show', 'work:PLAN.md')).toContain('- [x] Add `a()`\n- [ ] Add `b()`');
  expect([git(dir, 'branch', '--format=%(refname:short)'), subjectsOn(dir).length]).toEqual(['main\nwork', 2]);
});

test('a project in a subfolder, with a plan that git ignores', async () => {
  const root = projectWith([], {
    'app/package.json': { type: 'module', scripts: { test: 'node --test' } },
    '.gitignore': 'plans/\n',
  });
  write(root, { 'app/plans/[my] plan.md': '- [ ] Add `a()`\n' });
  const seen = new Set();
  const { start } = deliveryOf(join(root, 'app'), ({ dir }) => void seen.add(read(dir, 'plans/[my] plan.md')));
  const { output } = await start({ path: 'plans/[my] plan.md', skip: ['hidden-tests'] });
  expect(output).toMatchObject({ status: 'passed', warnings: [expect.stringContaining('Git ignores')] });
  expect([...seen, git(root, 'diff', '--name-only', 'main', 'work')]).toEqual([
    '- [ ] Add `a()`\n',
    'app/src/a.js\napp/test/a.test.js',
  ]);
});

test('a commit on the branch that breaks the tests is named, and nothing is built on it', async () => {
  const dir = projectWith(['a']);
  const { start } = deliveryOf(dir, ({ purpose }) => {
    if (purpose !== 'review') return;
    const clone = tempDir();
    sh(clone, `git clone -qb work ${dir} . && echo > src/old.js && git commit -qam Careless && git push -q`);
  });
  expect((await start()).error.message).toMatch(/did not make: \w{10} \(Careless\)[\s\S]*do not pass/);
  expect(subjectsOn(dir).at(-1)).toBe('Careless');
});

test('a merge that cannot be installed does not land, however often its author hands it back', async () => {
  const dir = projectWith(['first', 'second']);
  const setup = 'test ! -e src/first.js -o ! -e src/second.js';
  const { start } = deliveryOf(
    dir,
    async ({ purpose, name }) =>
      void (purpose === 'implement' && name === 'second' && (await until(hasLanded(dir, 'first')))),
    { checkout: { setup } },
  );
  const { output } = await start({ parallel: 2 });
  expect(output.items).toMatchObject([
    { status: 'landed' },
    { status: 'failed', reason: expect.stringContaining(setup) },
  ]);
  expect(subjectsOn(dir)).toHaveLength(2);
});

test('the plan is not copied through a link that the last commit has in its place', async () => {
  const [dir, outside] = [projectWith(['first']), join(tempDir(), 'outside.md')];
  const plan = read(dir, 'PLAN.md');
  sh(dir, `ln -sf ${outside} PLAN.md`);
  commitAll(dir);
  rmSync(join(dir, 'PLAN.md'));
  write(dir, { 'PLAN.md': plan });
  expect((await deliveryOf(dir).start()).error.message).toContain('leads out of the project');
  expect(existsSync(outside)).toBe(false);
});
