import { chmodSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { Checkout, InMemoryStore, takeSnapshot, verifiedChange, Workflow } from 'countersign';
import { expect, onTestFinished, test, vi } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { ROOT, read, tempDir, write } from '../support/system.js';

const filesOf = (dir, tree) => git(dir, 'ls-tree', '-r', '--name-only', tree).split('\n');

test('only one folder runs git', () => {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /\.[cm]?[jt]s$/.test(file));
  const runsGit = /git\/git\.js'|(?:spawn|exec|execFile)(?:Sync)?\(\s*['"`]git\b|command: ['"`]git\b/;
  const found = files.filter((file) => runsGit.test(read(ROOT, 'src', file)));
  expect(found).toEqual(['git/git.ts']);
});

test("a snapshot and a restore leave the user's files and index alone, whatever becomes of .gitignore", async () => {
  const dir = repository({ '.gitignore': '.env\ndata/\n', 'a.txt': 'old' });
  write(dir, { '.env': 'mine', 'data/rows.csv': 'mine', 'notes.txt': 'mine', 'staged.txt': 'mine' });
  git(dir, 'add', 'staged.txt');
  const index = read(dir, '.git/index');
  const checkout = await Checkout.open(dir);
  expect(checkout).toMatchObject({ dir, branch: 'main', head: git(dir, 'rev-parse', 'HEAD') });
  const start = await checkout.snapshot();

  write(dir, { '.gitignore': 'node_modules\n', 'a.txt': 'new', 'data/new.csv': 'work', 'node_modules/x/index.js': '' });
  const draft = await checkout.snapshot();
  expect(filesOf(dir, draft.tree)).toEqual(['.gitignore', 'a.txt', 'data/new.csv']);

  const undone = await checkout.restore(start);
  expect(undone.tree).toBe(draft.tree);
  expect(sh(dir, 'cat a.txt .env data/* notes.txt staged.txt; ls')).toBe(
    'oldmineminemineminea.txt\ndata\nnotes.txt\nstaged.txt',
  );
  expect(read(dir, '.git/index')).toBe(index);
});

test('a restore saves an ignored file that is in its way, and will not remove a folder with files of the user', async () => {
  const dir = repository({ built: 'tracked', cache: 'tracked' });
  write(dir, { built: null, cache: null, '.gitignore': 'built\n*.mine\n' });
  commitAll(dir);
  const checkout = await Checkout.open(dir);
  write(dir, { built: 'ignored' });
  const { folder } = await checkout.restore('HEAD~1');
  expect([read(dir, 'built'), read(folder, 'built')]).toEqual(['tracked', 'ignored']);

  await checkout.restore('HEAD');
  write(dir, { 'cache/a.mine': 'mine' });
  await expect((await Checkout.open(dir)).restore('HEAD~1')).rejects.toThrow('cache is your own');
  await expect(checkout.restore('nothing')).rejects.toThrow('"nothing" is not a tree or a commit');
});

test('a snapshot holds neither a very large new file nor a nested repository, and a sparse checkout is whole', async () => {
  const dir = repository({ 'in/a': '', 'out/b': '' });
  sh(dir, 'git sparse-checkout set in && git init -q in/nested && touch in/nested/c in/dump.sql in/d');
  truncateSync(join(dir, 'in/dump.sql'), 2 ** 30);
  expect(filesOf(dir, (await takeSnapshot(dir)).tree)).toEqual(['in/a', 'in/d', 'out/b']);
  expect(statSync(join(dir, 'in/dump.sql')).size).toBe(2 ** 30);
});

test.each([
  ['dies', 'kill -INT $$', /ended by SIGINT/],
  ['fails', 'echo "fatal: bad disk" >&2; exit 128', /bad disk/],
])('a git that %s is not taken to say that there is no commit', async (_what, fault, message) => {
  const dir = repository({ a: '' });
  const bin = tempDir({
    git: `#!/bin/sh\ncase "$*" in *"--verify HEAD") ${fault};; esac\nexec ${sh(dir, 'command -v git')} "$@"\n`,
  });
  chmodSync(join(bin, 'git'), 0o755);
  vi.stubEnv('PATH', `${bin}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  await expect(Checkout.open(dir)).rejects.toMatchObject({ code: 'git', message: expect.stringMatching(message) });
});

test('pruning a run keeps the only copy of its shelved work', async () => {
  const dir = repository({ 'a.txt': 'old' });
  const failing = { name: 'no', check: () => ({ status: 'failed', findings: [] }) };
  const author = ({ dir }) => write(dir, { 'a.txt': 'new' });
  const options = { author, gates: [failing], message: 'No', maxAttempts: 1, onExhausted: 'fail' };
  const run = async (scope) => verifiedChange({ checkout: await Checkout.open(dir), scope, ...options });
  const workflow = new Workflow({ name: 'change', store: new InMemoryStore(), run });
  const { id, output } = await workflow.start();

  await workflow.runs.prune({ before: new Date(Date.now() + 1000) });
  git(dir, 'gc', '--quiet', '--prune=now');
  expect([await workflow.get(id), git(dir, 'show', `${output.shelved}:a.txt`)]).toEqual([undefined, 'new']);
  expect(git(dir, 'for-each-ref', '--format=%(refname)', 'refs/countersign')).toBe(output.shelved);
});
