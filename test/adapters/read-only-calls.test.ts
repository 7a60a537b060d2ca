import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fromAgentCli } from 'countersign/agent-cli';
import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { read, tempDir, until, withoutSandbox, write } from '../support/system.js';

const request = { system: '', messages: [], agent: 'qa', purpose: 'review' };
const call = (dir, command) => fromAgentCli({ command }).complete({ ...request, workspace: { dir, access: 'read' } });
const waitFor = (file) => `until [ -e ${file} ]; do sleep 0.05; done`;

function project() {
  const dir = repository({ 'a.js': 'one\n', '.gitignore': '.env\n' });
  write(dir, { 'a.js': 'two\n', 'new.js': 'new\n', '.env': 'A=1\n' });
  return dir;
}
const stateOf = (dir) => [
  git(dir, 'status', '--porcelain', '--ignored', '--branch'),
  ...['a.js', 'new.js', '.env'].map((file) => read(dir, file)),
];

test.each(['echo three > a.js', 'rm new.js', 'mkdir x && touch x/y', 'true > .gitignore', 'git switch -qc other'])(
  '`%s` in a read-only call reaches neither the checkout nor the next call',
  async (edit) => {
    const dir = project();
    const before = stateOf(dir);
    expect((await call(dir, `${edit}; echo Approved`)).text).toBe('Approved\n');
    await expect(call(dir, `${edit}; exit 1`)).rejects.toThrow('exit code 1');
    expect(stateOf(dir)).toEqual(before);
    expect((await call(dir, 'cat *.js .gitignore; ls -A')).text).toBe(
      'two\nnew\n.env\n.git\n.gitignore\na.js\nnew.js\n',
    );
  },
);

test('what the user saves during a read-only call stays', async () => {
  withoutSandbox();
  const [dir, marks] = [project(), tempDir()];
  const reader = call(dir, `touch ${marks}/reading; ${waitFor(`${marks}/end`)}; cat a.js`);
  await until(() => existsSync(join(marks, 'reading')));
  write(dir, { 'a.js': 'three\n' });
  write(marks, { end: '' });
  expect([(await reader).text, read(dir, 'a.js')]).toEqual(['two\n', 'three\n']);
});
