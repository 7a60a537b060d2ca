import { chmodSync, existsSync, readdirSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import {
  Checkout,
  codeAuthor,
  InMemoryStore,
  revise,
  ToolingGate,
  takeSnapshot,
  verifiedChange,
  Workflow,
} from 'countersign';
import { expect, onTestFinished, test, vi } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { PROJECT } from '../support/projects.js';
import { ROOT, read, tempDir, write } from '../support/system.js';
import { passed } from '../support/workflows.js';

const filesOf = (dir, tree) => git(dir, 'ls-tree', '-r', '--name-only', tree).split('\n');

test('only the checkout runs git', () => {
  const files = readdirSync(join(ROOT, 'src'), { recursive: true }).filter((file) => /\.[cm]?[jt]s$/.test(file));
  const runsGit = /checkout\/git\.js'|(?:spawn|exec|execFile)(?:Sync)?\(\s*['"`]git\b|command: ['"`]git\b/;
  const found = files.filter((file) => runsGit.test(read(ROOT, 'src', file)));
  expect(found).toEqual(['checkout/git.ts']);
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

  // Another process, which finds the user's files no longer ignored and the work untracked.
  const undone = await (await Checkout.open(dir)).restore(start);
  expect([undone.tree, existsSync(join(undone.folder, 'node_modules/x/index.js'))]).toEqual([draft.tree, true]);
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

test("a plain code author that is tried again keeps the user's ignored files", async () => {
  const dir = repository({ '.gitignore': '.env\n' });
  write(dir, { '.env': 'mine' });
  let calls = 0;
  const author = codeAuthor({ dir, author: () => write(dir, { '.gitignore': '' }) ?? (calls++ || JSON.parse('{')) });
  const run = (scope) => revise({ author, scope, gates: [{ name: 'any', check: () => passed }] });
  const workflow = new Workflow({ name: 'a', store: new InMemoryStore(), run });
  const { output } = await workflow.resume((await workflow.start()).id);
  expect([read(dir, '.env'), filesOf(dir, output.subject.tree)]).toEqual(['mine', ['.gitignore']]);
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

test('pruning frees what only the pruned runs held', async () => {
  const dir = repository({ ...PROJECT, '.gitignore': '*.local\n' });
  const store = new InMemoryStore();
  const failing = { name: 'no', check: () => ({ status: 'failed', findings: [] }) };
  const workflowOf = (name) =>
    new Workflow({
      name,
      store,
      async run(scope, text) {
        const author = () => write(dir, { 'a.txt': text, 'b.local': text });
        const options = { author, gates: [failing], message: 'No', maxAttempts: 1, onExhausted: 'fail' };
        return verifiedChange({ checkout: await Checkout.open(dir), scope, ...options });
      },
    });
  const [old, recent] = [workflowOf('old'), workflowOf('recent')];
  const [alone, shared, saved] = [await old.start('alone'), await old.start('shared'), await old.start('saved')];
  const kept = await recent.start('shared');
  write(dir, { 'a.txt': 'saved' });
  const baseline = await new ToolingGate().baseline(dir);
  expect([baseline.tree, kept.output.subject.tree]).toEqual([saved.output.subject.tree, shared.output.subject.tree]);

  const before = new Date(Date.now() + 1000);
  await old.runs.prune({ before, workflow: 'old' });
  git(dir, 'gc', '--quiet', '--prune=now');
  const exists = (id) => sh(dir, `git cat-file -e ${id} 2>/dev/null && echo yes || echo no`);
  const ids = [
    alone.output.subject.tree,
    shared.output.shelved,
    kept.output.subject.tree,
    kept.output.shelved,
    baseline.tree,
  ];
  expect(ids.map(exists)).toEqual(['no', 'no', 'yes', 'yes', 'yes']);

  await old.runs.prune({ before });
  expect(git(dir, 'for-each-ref', '--format=%(refname)', 'refs/countersign')).toBe(
    `refs/countersign/baselines/${baseline.tree}`,
  );
  expect(sh(dir, 'find .git/countersign/set-aside .git/countersign/user-files -type f')).toBe('');
});
