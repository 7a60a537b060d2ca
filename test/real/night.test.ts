import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { jobFor, onGitHub } from '../support/github.js';
import { agentFlags, checklistOf, deliveryOf, PROJECT, projectWith, testEachCommit } from '../support/plans.js';
import { CLI, fixture, linesOf, ROOT, read, startNode, tempDir, withoutSandbox, write } from '../support/system.js';

test('a night of usage limits, a dropped stream, a crash, an edited plan and a moved main ends in a branch that the action passes', async () => {
  withoutSandbox();
  const dir = repository({ ...PROJECT, 'NEWS.md': '# News\n', 'PLAN.md': checklistOf('a', 'b', 'c', 'd') });
  const { remote, now, env } = onGitHub(dir);
  const faults = {
    'codex review a': 'drop',
    'claude implement b': 'limit',
    'codex implement b': 'limit',
    'claude implement c': 'crash',
  };
  const home = tempDir({ 'faults.json': faults });
  const agents = {};
  for (const name of ['claude', 'codex']) {
    write(home, { [name]: `#!/bin/sh\nexec '${process.execPath}' '${fixture('night-agent.js')}' '${home}' ${name}\n` });
    chmodSync(join(home, name), 0o755);
    agents[name] = { executable: join(home, name) };
  }
  write(home, { 'config.mjs': `export default ${JSON.stringify({ agents })};` });
  function deliver() {
    const flags = [
      '--branch',
      'work',
      '--agent',
      'claude,codex',
      '--update',
      '--pr',
      '--config',
      join(home, 'config.mjs'),
    ];
    const { child, done } = startNode([CLI, 'deliver', 'PLAN.md', ...flags], { cwd: dir, env });
    write(home, { pid: `${child.pid}` });
    return done;
  }

  expect(await deliver()).toMatchObject({
    signal: 'SIGKILL',
    stderr: expect.stringMatching(/No agent is left.*Waiting until/),
  });
  write(dir, { 'PLAN.md': checklistOf('e', 'a', 'b', 'c'), 'NEWS.md': '# News\n- from main\n' });
  commitAll(dir, 'Move on');
  git(dir, 'push', '-q', 'origin', 'main');
  const { code, stdout } = await deliver();
  expect([code, stdout], stdout).toEqual([
    0,
    expect.stringContaining('The pull request: https://github.example/o/r/pull/7'),
  ]);

  const calls = linesOf(home, 'calls');
  expect(read(home, 'faults.json')).toBe('{}');
  expect(calls.filter((call) => call.endsWith(' a')).slice(0, 4)).toEqual([
    'claude implement a',
    'codex hidden-tests a',
    'codex review a',
    'codex review a',
  ]);
  expect(calls.filter((call) => / implement [ad]$/.test(call))).toHaveLength(1);
  expect(git(dir, 'show', 'work:PLAN.md')).toBe(checklistOf('e', 'a', 'b', 'c').replaceAll('[ ]', '[x]').trim());
  expect(git(dir, 'show', 'work:NEWS.md').split('\n').sort()).toEqual([
    '# News',
    '- a',
    '- b',
    '- c',
    '- e',
    '- from main',
  ]);
  expect(git(remote, 'merge-base', 'main', 'work')).toBe(git(dir, 'rev-parse', 'main'));
  expect(now().pulls).toMatchObject([
    { isDraft: false, body: expect.stringMatching(/4 of 4 items landed. 9 tests pass/) },
  ]);
  testEachCommit(dir);
  expect(await (await jobFor(remote)).run()).toMatchObject({ exitCode: 0 });
});

test('at a terminal the questions are asked there, and Enter agrees', () => {
  const dir = projectWith(['a', 'b']);
  const questions = ['Upper case?', 'Plural?'].map((question) => ({ question, assumption: 'No.' }));
  const flags = agentFlags(`({ purpose }) => purpose === 'questions' ? ${JSON.stringify({ questions })} : undefined`);
  const typist = `
import os, pty, sys
answers = [b'Yes, all of it\\n', b'\\n']
def read(fd):
    data = os.read(fd, 65536)
    if b'Enter to agree' in data and answers: os.write(fd, answers.pop(0))
    return data
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], read)))`;
  const command = [process.execPath, CLI, 'deliver', 'PLAN.md', '--branch', 'work', '--no-prove', ...flags];
  expect(sh(dir, `python3 -c "$TYPIST" ${command.join(' ')}`, { TYPIST: typist })).toContain(
    'Question 2 of 2. Plural?',
  );
  expect(read(dir, '.git/countersign/branches/work/pull-request.md')).toContain(
    '- Upper case? Answered by Test: Yes, all of it\n- Plural? Answered by Test: No.',
  );
});

test("every commit passes the project's commitlint, also with rules of its own", async () => {
  const modules = join(ROOT, 'test/toolbox/node_modules');
  const config = (rules) =>
    JSON.stringify({ extends: [join(modules, '@commitlint/config-conventional/lib/index.js')], rules });
  const checkout = { setup: `mkdir -p node_modules/.bin && ln -sf ${modules}/.bin/commitlint node_modules/.bin/` };
  const said = {
    a: {
      commit: `Feat: URL of ${'a very long subject '.repeat(6)}.\n\n${'A long line. '.repeat(20)}`,
      breaking: 'It goes. '.repeat(20),
    },
    b: { commit: 'Added b' },
  };
  withoutSandbox();
  for (const [rules, rewrites] of [
    [{}, 0],
    [{ 'scope-empty': [2, 'never'] }, 3],
  ]) {
    const dir = projectWith(['a', 'b'], { '.commitlintrc.json': config(rules), '.gitignore': 'node_modules\n' });
    const { start, calls } = deliveryOf(
      dir,
      ({ purpose, name, prompt, work }) => {
        if (purpose === 'commit-message' && prompt.includes('[scope-empty]'))
          return { message: 'feat(words): add more' };
        return purpose === 'implement' ? work(said[name]) : undefined;
      },
      { checkout },
    );
    expect((await start()).output.status).toBe('passed');
    expect(sh(dir, `${modules}/.bin/commitlint --from main --to work --strict`)).toBe('');
    expect(calls.filter(({ purpose }) => purpose === 'commit-message')).toHaveLength(rewrites);
  }
});
