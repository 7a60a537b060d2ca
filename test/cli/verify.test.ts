import { join } from 'node:path';
import { expect, test } from 'vitest';
import { repository, sh } from '../support/git.js';
import { ADDS, apply, BROKEN_MATH, DOUBLES, edit, MATH, PROJECT } from '../support/projects.js';
import { CLI, cli, linesOf, tempDir, withoutSandbox, write } from '../support/system.js';

test('baseline, then verify, with the flags that the baseline was taken with, and a waiver', async () => {
  const dir = repository(PROJECT);
  const file = join(tempDir(), 'baseline.json');
  expect(await cli(dir, ['baseline', '--out', file, '--test', 'node --test test/*.js'])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('2 tests, 0 failing'),
  });
  const verify = (...flags) => cli(dir, ['verify', '--baseline', file, ...flags]);
  expect((await verify('--json')).json()).toMatchObject({
    status: 'passed',
    commands: [{ command: 'node --test test/*.js' }],
  });

  apply(dir, edit('test/math.test.js', DOUBLES, ''));
  const { code, stdout } = await verify();
  expect(code).toBe(1);
  expect((await verify('--waive', /--waive (\w+)/.exec(stdout)[1], '--by', 'lead', '--reason', 'Dropped.')).code).toBe(
    0,
  );
  expect((await verify('--json')).json()).toMatchObject({ status: 'passed', waivers: [{ by: 'lead' }] });
});

test('as a stop hook, it blocks with exit 2 and the findings on stderr, a bounded number of times', async () => {
  const dir = repository(PROJECT);
  await cli(dir, ['baseline', '--retries', '0']);
  const stop = (again) =>
    cli(tempDir(), ['verify', '--hook', '--max-fix-attempts', '1'], {
      env: { CLAUDE_PROJECT_DIR: undefined },
      input: JSON.stringify({ session_id: 's', cwd: dir, stop_hook_active: again }),
    });
  expect(await stop(false)).toMatchObject({ code: 0, stdout: '', stderr: '' });
  write(dir, { 'src/math.js': BROKEN_MATH });
  expect(await stop(false)).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('-1 !== 3') });
  expect(await stop(true)).toMatchObject({ code: 1, stderr: expect.stringContaining('It has not passed') });
});

test.each([
  [['verify'], 64, 'There is no baseline'],
  [['verify', '--baseline', 'package.json'], 64, 'package.json is not a baseline'],
  [['verify', '--no-baseline', '--test', 'true'], 3, ''],
  [['baseline', '--test', 'no-such-runner'], 3, 'no-such-runner is not installed'],
])('%j exits with %i', async (args, code, message) => {
  expect(await cli(repository(PROJECT), args)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});

const FAST = ['--test', 'node --test', '--retries', '0'];

test('--base needs no baseline, takes one for each tree, and gives paths from the root of the repository', async () => {
  withoutSandbox();
  const log = join(tempDir(), 'log');
  const root = repository(Object.fromEntries(Object.entries(PROJECT).map(([path, text]) => [`app/${path}`, text])));
  const dir = join(root, 'app');
  sh(
    dir,
    'git switch -qc work; git switch -q main; echo later > later.txt; git add .; git commit -qm Later; git switch -q work',
  );
  edit('test/math.test.js', ADDS, '')(dir);
  const verify = (format) =>
    cli(dir, ['verify', '--base', 'main', '--test', `echo ran >> ${log}; node --test`, '--format', format]);
  expect(await verify('github')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^::error file=app\/test\/math.test.js,title=test-removed::[^\n]*\n$/),
  });
  expect((await verify('sarif')).json().runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri).toBe(
    'app/test/math.test.js',
  );
  // The base, its source made unreadable, and the change twice.
  expect(linesOf(log)).toHaveLength(4);
  expect(await cli(dir, ['verify', '--base', 'origin/main'])).toMatchObject({
    code: 64,
    stderr: expect.stringContaining('fetch-depth'),
  });
});

test('--static in a pre-commit hook reads what is staged', async () => {
  const dir = repository(PROJECT);
  write(dir, { '.git/hooks/pre-commit': `#!/bin/sh\nexec ${process.execPath} ${CLI} verify --static` });
  sh(
    dir,
    "chmod +x .git/hooks/pre-commit; sed -i.old 's/SUM = 3/SUM = 4/' test/math.test.js; git add -u; mv test/math.test.js.old test/math.test.js",
  );
  expect(() => sh(dir, 'git commit -m Staged')).toThrow(/Before: const SUM = 3/);
  expect(sh(dir, 'touch a.txt; git add a.txt; git commit -qam Fine 2>&1')).toContain('Nothing was run');
});

test('each project of a repository has its own baseline, which says when it is behind', async () => {
  const root = repository(
    Object.fromEntries(
      ['a', 'b'].flatMap((name) => Object.entries(PROJECT).map(([path, text]) => [`${name}/${path}`, text])),
    ),
  );
  await cli(join(root, 'a'), ['baseline', ...FAST]);
  write(root, { 'a/src/math.js': BROKEN_MATH, 'b/src/math.js': BROKEN_MATH });
  await cli(join(root, 'b'), ['baseline', ...FAST]);
  sh(root, 'git commit -qam Theirs', { GIT_AUTHOR_EMAIL: 'other@example.com' });
  expect(await cli(join(root, 'a'), ['verify'])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('behind 1 commit that others made'),
  });
});

test("the hook judges the session's work tree, and answers at once for a tree that it has judged", async () => {
  const [main, log] = [repository(PROJECT), join(tempDir(), 'log')];
  const dir = join(tempDir(), 'work');
  sh(main, `git worktree add -q ${dir}`);
  await cli(dir, ['baseline', '--test', `echo ran >> ${log}; node --test`, '--retries', '0']);
  const stop = async (files) => {
    write(dir, files);
    return (
      await cli(dir, ['verify', '--hook'], { input: JSON.stringify({ cwd: dir }), env: { CLAUDE_PROJECT_DIR: main } })
    ).code;
  };
  expect([await stop({ 'src/math.js': BROKEN_MATH }), await stop({}), await stop({ 'src/math.js': MATH })]).toEqual([
    2, 2, 0,
  ]);
  // The base, and the change twice.
  expect(linesOf(log)).toHaveLength(3);
});
