import { rmSync } from 'node:fs';
import { join } from 'node:path';
import {
  Agent,
  Approvals,
  Blocked,
  Checkout,
  HumanGate,
  InMemoryStore,
  ToolingGate,
  verifiedChange,
  Workflow,
} from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { poolOf } from '../../src/git/worktree/pool.js';
import { git, repository, sh } from '../support/git.js';
import { stateOf } from '../support/plans.js';
import { HEADER, PROJECT } from '../support/projects.js';
import { fixture, node, read, tempDir, write } from '../support/system.js';
import { passed } from '../support/workflows.js';

const passing = { name: 'any', check: () => passed };
const failing = { name: 'none', check: () => ({ status: 'failed', findings: [] }) };
function silenced() {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  return warn;
}
const subjects = (dir) => git(dir, 'log', '--format=%s').split('\n');
const rulesOf = ({ checks }) => checks.flatMap(({ verdict }) => verdict.findings.map(({ rule }) => rule));
const committed = (dir) => git(dir, 'show', '--name-only', '--format=').split('\n');

/** Each draft is a line for the shell, or files to write. */
async function change(dir, drafts, { open, ...options } = {}) {
  const author = ({ draft, dir }) => {
    const edit = drafts[draft - 1] ?? {};
    typeof edit === 'string' ? sh(dir, edit) : write(dir, edit);
  };
  const checkout = await Checkout.open(dir, open);
  return verifiedChange({
    checkout,
    author,
    gates: [passing],
    message: 'Ours',
    maxAttempts: drafts.length,
    ...options,
  });
}

function withSubmodule() {
  const library = repository({ 'v.txt': 'v1' });
  const dir = repository({ 'a.txt': '' });
  sh(dir, `git -c protocol.file.allow=always submodule add -q ${library} sub && git commit -qm Sub`);
  return { dir, library };
}

test('the example fixes a bug after a false claim, and commits it', async () => {
  const { stdout } = await node(['examples/fix/main.js']);
  expect(stdout).toMatch(
    /Draft 1: tooling failed[\s\S]*Draft 2: tooling passed[\s\S]*Committed \w{10}: src\/total.js, test\/empty.test.js/,
  );
});

test('work that fails goes to a ref, and an error does the same', async () => {
  const dir = repository({ 'a.txt': 'old' });
  const result = await change(dir, [{ 'a.txt': 'new' }], { gates: [failing] });
  expect(result).toMatchObject({ accepted: false, status: 'exhausted', filesChanged: ['a.txt'] });
  expect([git(dir, 'show', `${result.shelved}:a.txt`), read(dir, 'a.txt')]).toEqual(['new', 'old']);

  const warn = silenced();
  await expect(change(dir, ['echo half > a.txt; exit 1'])).rejects.toThrow('Command failed');
  expect([
    git(dir, 'status', '--porcelain'),
    git(dir, 'show', `${/refs\S+/.exec(warn.mock.calls[0][0])}:a.txt`),
  ]).toEqual(['', 'half']);
});

test('it reports an author that is blocked or changes nothing, and refuses one that edits elsewhere', async () => {
  const dir = repository({ 'a.txt': '' });
  const by = (author) => change(dir, [{}], { author });
  expect(await change(dir, [{}])).toMatchObject({ accepted: true, filesChanged: [] });
  expect(await by(({ dir }) => write(dir, { 'b.txt': '' }) ?? new Blocked('No key'))).toMatchObject({
    status: 'blocked',
    shelved: expect.any(String),
  });
  await expect(by(() => write(dir, { 'c.txt': '' }))).rejects.toThrow('never read the `dir`');
  await expect(change(dir, [{}], { gates: [] })).rejects.toThrow('at least one gate');
  expect(subjects(dir)).toEqual(['Start']);
});

describe("the user's files", () => {
  test('are neither committed nor harmed, whatever the author does to its copies and the ignore rules', async () => {
    const dir = repository({ '.gitignore': '.env\ndata/\n' });
    write(dir, { '.env': 'mine', 'data/rows.csv': 'mine', 'notes.txt': 'mine' });
    await change(dir, ['echo dist/ > .gitignore; echo theirs > .env; git add -Af; git clean -fdxq']);
    expect([committed(dir), sh(dir, 'cat .env data/rows.csv notes.txt'), git(dir, 'diff', '--cached')]).toEqual([
      ['.gitignore'],
      'mineminemine',
      '',
    ]);
  });

  test('include one that is saved during a review, while what the tools leave behind is thrown away', async () => {
    const dir = repository({ 'a.txt': 'old' });
    const gates = [
      { name: 'tools', check: (draft) => write(draft.dir, { 'report.xml': '', 'a.txt': 'formatted' }) ?? passed },
      { name: 'review', check: (draft) => write(dir, { 'todo.txt': sh(draft.dir, 'cat *') }) ?? passed },
    ];
    await change(dir, [{ 'a.txt': 'new' }], { gates });
    expect(sh(dir, 'cat a.txt todo.txt; git status --porcelain')).toBe('newnew?? todo.txt');
  });

  test('include work in a submodule, whose edits by an author are a finding', async () => {
    const { dir } = withSubmodule();
    sh(dir, 'git config submodule.recurse true; echo mine > sub/v.txt; echo mine > sub/new.txt');
    const result = await change(dir, ['cat sub/*.txt > a.txt; echo x > sub/v.txt', {}]);
    expect([rulesOf(result), sh(dir, 'cat a.txt sub/*.txt')]).toEqual([['submodule-edited'], 'v1mine\nmine']);
  });

  test.each([
    ['an edit', 'echo mine > a.txt', 'uncommitted work in a.txt'],
    ['a staged edit', 'echo mine > a.txt; git add a.txt; git show HEAD:a.txt > a.txt', 'a.txt'],
    ['a deletion', 'rm a.txt', 'uncommitted work in a.txt'],
    ['an untracked file', 'mkdir new; echo mine > new/b.txt', 'uncommitted work in new/b.txt'],
    ['an ignored file', 'echo mine > new; echo new > .git/info/exclude', 'uncommitted work in new/b.txt'],
    ['a commit', 'git commit -q --allow-empty -m User', 'new commits on main'],
    ['another branch', 'git switch -qc other', 'no longer on main'],
    ['a bisection', 'git bisect start', 'in progress'],
  ])('keep the commit on a branch when %s is in its way', async (_what, line, why) => {
    const dir = repository({ 'a.txt': 'old' });
    let before = '';
    const user = {
      name: 'user',
      check() {
        sh(dir, line);
        before = stateOf(dir);
        return passed;
      },
    };
    silenced();
    const result = await change(dir, [{ 'a.txt': 'new', 'new/b.txt': 'new' }], { gates: [user] });
    expect(result).toMatchObject({ accepted: true, reason: expect.stringContaining(why) });
    expect([stateOf(dir), git(dir, 'rev-parse', result.branch)]).toEqual([before, result.commit]);
  });
});

describe('the commit is what passed', () => {
  const USES = {
    'test/x.test.js': `${HEADER}import { x } from '../src/lib/x.js';\ntest('x', () => assert.equal(x, 1));\n`,
  };
  const X = { 'src/lib/x.js': 'export const x = 1;\n' };
  async function withTools(mine, drafts, open = {}, committed = {}) {
    const dir = repository({ ...PROJECT, ...committed, '.gitignore': 'lib/\n' });
    write(dir, mine);
    const tooling = new ToolingGate({ retries: 0, commands: [{ kind: 'test', command: 'node --test' }] });
    return { dir, result: await change(dir, drafts, { open, gates: [tooling.against(await tooling.baseline(dir))] }) };
  }

  test('source that git ignores is a finding, which the author can fix', async () => {
    const { dir, result } = await withTools({}, [{ ...USES, ...X }, { '.gitignore': '/lib/\n' }]);
    expect(result.checks[0].verdict.findings[0]).toMatchObject({
      rule: 'ignored-file-dropped',
      message: expect.stringContaining('src/lib'),
    });
    expect(committed(dir)).toEqual(['.gitignore', 'src/lib/x.js', 'test/x.test.js']);
  });

  test("so is a file of the user's that the change uses, unless every clone is meant to have it", async () => {
    expect((await withTools(X, [USES])).result.accepted).toBe(false);
    expect((await withTools(X, [USES], { carry: ['src/lib'] })).result.accepted).toBe(true);
  });

  test('an ignored file that the project needed already is there for its tools', async () => {
    const { result } = await withTools(X, [{ 'a.txt': '' }], {}, USES);
    expect([result.accepted, result.checks.at(-1).verdict.summary]).toEqual([true, expect.stringContaining('3 of 3')]);
  });

  test("an ignored file that nothing needs is no fault, and nor is an untracked test of the user's", async () => {
    const { dir, result } = await withTools({ 'test/mine.test.js': `${HEADER}test('mine', () => {});` }, [
      { ...X, 'a.txt': '' },
    ]);
    expect([rulesOf(result), committed(dir)]).toEqual([['ignored-file-dropped'], ['a.txt']]);
  });

  test.each([
    ['nested-repository', 'git init -q app; echo 1 > app/x.js', 'rm -rf app/.git', ['app/x.js']],
    [
      'file-too-large',
      'touch a.js; dd of=dump.sql bs=1 count=0 seek=60000000',
      'echo dump.sql > .gitignore',
      ['.gitignore', 'a.js'],
    ],
    ['plan-changed', 'touch a.js; echo Done > docs/plan.md', '', ['a.js']],
    [
      'must-not-commit',
      'mkdir -p node_modules/x; touch node_modules/x/a.js',
      'echo node_modules > .gitignore',
      ['.gitignore'],
    ],
  ])('%s is a finding, which the author can fix', async (rule, first, second, files) => {
    const dir = repository({ 'docs/plan.md': 'Open' });
    const result = await change(dir, [first, second || {}], { plan: ['docs/*.md'] });
    expect([rulesOf(result), committed(dir), git(dir, 'status', '--porcelain')]).toEqual([[rule], files, '']);
  });

  test("in a subfolder, only the workspace's lock file may change outside it", async () => {
    const root = repository({ 'apps/web/a.js': '', 'apps/api/test.js': '', 'pnpm-lock.yaml': '' });
    const drafts = ['echo 1 | tee a.js ../../pnpm-lock.yaml; rm ../api/test.js', 'git checkout ../api'];
    const result = await change(join(root, 'apps/web'), drafts);
    expect(result.checks[0].verdict.findings).toMatchObject([
      { rule: 'outside-project', location: { file: '../api/test.js' } },
    ]);
    expect(committed(root)).toEqual(['apps/web/a.js', 'pnpm-lock.yaml']);
  });
});

describe('only we move the branch', () => {
  test("an author's own commit is checked as its edits", async () => {
    const dir = repository({ 'a.txt': '' });
    const draft = 'echo x > a.txt; git commit -qam Theirs';
    expect(await change(dir, [draft], { gates: [failing] })).toMatchObject({ filesChanged: ['a.txt'] });
    expect([subjects(dir), git(dir, 'status', '--porcelain')]).toEqual([['Start'], '']);
    expect([rulesOf(await change(dir, [draft])), subjects(dir)]).toEqual([[], ['Ours', 'Start']]);
  });

  test('edits that a crash cut short are saved to a ref, and the turn is taken again from its start', async () => {
    const dir = repository({ 'a.txt': 'old', 'check.sh': '' });
    const state = tempDir({ 'case.json': { drafts: [['echo theirs >> a.txt']] } });
    const start = (death) => node([fixture('change.js'), dir, state, death], { env: { NODE_NO_WARNINGS: '' } });
    await start('turn');
    const { stderr } = await start(0);
    expect([git(dir, 'show', `${/refs\S+/.exec(stderr)}:a.txt`), read(dir, 'a.txt')]).toEqual([
      'oldtheirs',
      'oldtheirs\n',
    ]);
  });

  test('a lock that an editor holds for a moment is waited for', async () => {
    const dir = repository({ 'a.txt': '' });
    const holding = () => {
      write(dir, { '.git/index.lock': '' });
      void vi
        .waitUntil(() => git(dir, 'branch', '--list', 'countersign/*'), { timeout: 60_000, interval: 200 })
        .then(() => rmSync(join(dir, '.git/index.lock')));
      return passed;
    };
    await change(dir, [{ 'a.txt': 'new' }], { gates: [{ name: 'editor', check: holding }] });
    expect([subjects(dir)[0], git(dir, 'status', '--porcelain')]).toEqual(['Ours', '']);
  });
});

describe('a repository', () => {
  test('with no identity is refused before the author starts', async () => {
    const dir = repository({ 'a.txt': 'a' });
    sh(dir, 'git config --unset user.email; git config user.useConfigOnly true');
    for (const name of ['GIT_CONFIG_GLOBAL', 'GIT_CONFIG_SYSTEM']) vi.stubEnv(name, '/dev/null');
    for (const name of ['GIT_AUTHOR_EMAIL', 'GIT_COMMITTER_EMAIL']) vi.stubEnv(name, undefined);
    onTestFinished(() => vi.unstubAllEnvs());
    const author = vi.fn();
    await expect(change(dir, [{}], { author })).rejects.toThrow('git config user.email');
    expect(author).not.toHaveBeenCalled();
  });

  test('whose filter keeps its key in the git directory gives authors the plain text, and commits the cipher', async () => {
    const dir = repository();
    const cipher = 'tr a-z "$(cat "$(git rev-parse --git-dir)/key")"';
    write(dir, { '.git/key': 'n-za-m', '.gitattributes': '*.secret filter=crypt\n', 'a.secret': 'one\n' });
    for (const [key, value] of Object.entries({ clean: cipher, smudge: cipher, required: 'true' }))
      git(dir, 'config', `filter.crypt.${key}`, value);
    sh(dir, 'git add -A; git commit -qm Secret');
    await change(dir, ['grep -q one a.secret && echo two >> a.secret && git diff | grep -q +two']);
    expect([read(dir, 'a.secret'), git(dir, 'show', 'HEAD:a.secret')]).toEqual(['one\ntwo\n', 'bar\ngjb']);
    expect(sh(poolOf(dir), 'grep -rl two . || true')).toBe('');
  });

  test.each([
    ['a detached HEAD', 'git clone -q "$FROM" . && git checkout -q --detach'],
    ['a shallow history', 'git clone -q --depth 1 "file://$FROM" .'],
    ['no commit yet', 'git init -q'],
    ['its git directory elsewhere', 'git -C "$FROM" worktree add -q "$PWD"'],
    ['a sparse checkout', 'git clone -q --sparse "$FROM" .'],
    ['CRLF line ends', 'git clone -q -c core.autocrlf=true "$FROM" .'],
  ])('with %s works', async (_what, line) => {
    const FROM = repository({ 'a.txt': 'a\n' });
    const dir = tempDir();
    sh(dir, `${line} && git config user.name Test && git config user.email test@example.com`, { FROM });
    const drafts = [
      'echo x >> a.txt; touch b.txt made.local; echo "*.local" > .gitignore; git add -A; git commit -qm Theirs',
    ];
    await change(dir, drafts, { gates: [failing] });
    expect(git(dir, 'status', '--porcelain')).toBe('');
    await change(dir, drafts);
    expect([
      subjects(dir).filter((each) => each !== 'Start'),
      committed(dir),
      git(dir, 'status', '--porcelain'),
    ]).toEqual([['Ours'], ['.gitignore', 'a.txt', 'b.txt'], '']);
  });
});

describe('a key', () => {
  const FAKE = `sk-${'test-placeholder-not-a-real-key'}`;
  const REAL = `sk-${'q7Zp2LmV9xKd4RbT8nWc3YhJ'}`;
  const granting = ({ messages }) =>
    JSON.stringify({ waivers: [{ id: /(\w{10}): \S+ holds/.exec(messages[0].content)[1], reason: 'Made up' }] });

  test.each([
    ['plainly fake', 'test/a.test.js', FAKE, { reviewer: true, person: true }],
    ['like a real one, in a test', 'test/a.test.js', REAL, { reviewer: false, person: true }],
    ['like a real one, in the source', 'src/a.js', REAL, { reviewer: false, person: false }],
    ['in use on this machine', 'test/a.test.js', `${REAL}x`, { reviewer: false, person: false }],
  ])('that is %s is waived by those who may', async (_what, file, key, may) => {
    const dir = repository({ '.gitignore': '.env', [file]: `'${FAKE}-old'` });
    write(dir, { '.env': `API_KEY=${REAL}x` });
    const drafts = [{ [file]: `'${FAKE}-old', '${key}1'` }];
    const { waiverId = 'none' } = (await change(dir, drafts)).checks[0].verdict.findings[0];
    const waiverReviewer = new Agent({ name: 'qa', llm: new ScriptedLlm({ qa: granting }) });
    const reviewer =
      (await change(dir, drafts, { waiverReviewer, gates: [failing] })).checks[0].verdict.status === 'passed';
    const { accepted } = await change(dir, drafts, { waivers: [{ id: waiverId, by: 'owner', reason: 'Made up' }] });
    expect({ reviewer, person: accepted }).toEqual(may);
    expect(git(dir, 'log', '-1', '--format=%b').includes('Waivers: must-not-commit by owner')).toBe(accepted);
  });
});

test.each([
  ['approves', ['approved'], '', ['Ours', 'Start']],
  ['sends it back', ['revise', 'approved'], '', ['Ours', 'Start']],
  ['rejects it', ['rejected'], '', ['Start']],
  ['commits something else', ['approved'], 'git commit -q --allow-empty -m User --only', ['User', 'Start']],
])(
  'a change waits for a person, whose own edits meanwhile stay theirs when the person %s',
  async (_what, decisions, act, log) => {
    const dir = repository({ 'a.txt': 'old', 'b.txt': 'old', 'staged.txt': 'old' });
    const store = new InMemoryStore();
    const author = vi.fn(({ draft, dir }) => write(dir, { 'a.txt': `draft ${draft}` }));
    const run = async (ctx) => {
      const gates = [passing, new HumanGate({ summary: 'Commit it?' })];
      const result = await change(dir, [{}], { author, scope: ctx.child('fix'), gates });
      await ctx.approval('after', { summary: 'Go on?' });
      return result;
    };
    const workflow = new Workflow({ name: 'fix', store, run });
    let state = await workflow.start();
    sh(dir, `echo mine | tee b.txt c.txt staged.txt; git add staged.txt; ${act}`);
    for (const decision of [...decisions, 'approved']) {
      await new Approvals(store).decide(state.waiting[0].approvalId, { decision, reviewer: 'owner', notes: 'Again' });
      state = await workflow.resume(state.id);
    }
    expect([state.output.accepted, subjects(dir), author.mock.calls.length]).toEqual([
      decisions.at(-1) === 'approved',
      log,
      decisions.length,
    ]);
    expect([git(dir, 'status', '--porcelain'), git(dir, 'log', '--all', '-Gmine')]).toEqual([
      ' M b.txt\nM  staged.txt\n?? c.txt',
      '',
    ]);
  },
);

test.each([
  ['must-not-commit', 'sed s/^/#/ .env > .env.example'],
  ['user-file-copied', 'mv a.local docs.txt'],
])('%s keeps a careless change from being committed', async (rule, draft) => {
  const dir = repository({ '.gitignore': '.env\n*.local' });
  write(dir, { '.env': 'API_TOKEN=q8Zr4Lm2Xv9Tb6Nc', 'a.local': 'My own private notes', 'notes.txt': '' });
  const result = await change(dir, [draft], { open: { carry: ['.env'] } });
  expect([result.accepted, git(dir, 'status', '--porcelain')]).toEqual([false, '?? notes.txt']);
  expect(rulesOf(result)).toContain(rule);
});

test('no hook runs but the one that hears of a moved branch', async () => {
  const dir = repository();
  for (const hook of ['pre-commit', 'post-index-change', 'reference-transaction'])
    write(dir, { [`.git/hooks/${hook}`]: `#!/bin/sh\necho ${hook} $1 >> .git/ran` });
  sh(dir, 'chmod +x .git/hooks/*');
  await change(dir, [{ 'a.txt': '' }]);
  expect(read(dir, '.git/ran')).toMatch(/^(?:reference-transaction \w+\n)+$/);
});
