import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Approvals } from 'countersign';
import { openSqliteStore } from 'countersign/sqlite';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { git, IDENTITY, repository } from '../support/git.js';
import { fixture, linesOf, node, read, tempDir } from '../support/system.js';

const PROJECT = {
  // It fails while src holds BROKEN, or a file that src/needs names does not hold "needed".
  'check.sh': '! grep -rqs BROKEN src && while read -r f; do grep -qs needed "$f" || exit 1; done < src/needs\n',
  'src/needs': '',
  'src/a.txt': 'a\n',
  'docs/guide.txt': 'guide\n',
  'GUIDE.md': 'Guide\n',
  'PLAN.md': 'Status: open\n',
  '.gitignore': '.env\ndata/\nlib/\n*.local\nnode_modules/\n',
};
const ODD = `"$(printf 'o dd\\n*[é].local')"`;
const NOT_UTF8 = `"$(printf 'caf\\351.txt')"`;
const LIBRARY = 'git init -q ../library && (cd ../library && echo v1 > v.txt && git add . && git commit -qm v1)';

/** How each is made, and how to read it. Whatever is the user's holds the word "mine". */
const STATES = {
  ignored: ['echo mine > .env', 'cat .env'],
  'ignored folder': ['mkdir -p data/deep && echo mine needed > data/deep/rows.csv', 'cat data/deep/rows.csv'],
  untracked: ['echo mine needed > docs/notes.txt', 'cat docs/notes.txt'],
  'odd name': [`echo mine > ${ODD}`, `cat ${ODD}`],
  'name that is not UTF-8': [`echo mine > ${NOT_UTF8}`, `cat ${NOT_UTF8}`],
  'name like a flag': ['echo mine > ./--all', 'cat ./--all'],
  link: ['ln -s /mine/elsewhere link.local', 'readlink link.local'],
  'own repository': ['git init -q play && echo mine > play/idea.txt', 'cat play/idea.txt && ls -d play/.git'],
  submodule: [
    `${LIBRARY} && git -c protocol.file.allow=always submodule add -q "$PWD/../library" sub && git commit -qm Sub`,
    'git ls-files sub',
  ],
  'work in the submodule': ['! [ -d sub ] || echo mine needed > sub/v.txt', '! [ -d sub ] || cat sub/v.txt'],
  recursion: ['git config submodule.recurse true', 'true'],
  'detached HEAD': ['git checkout -q --detach', 'true'],
  staged: ['echo mine > staged.txt && git add staged.txt && rm staged.txt', 'git show :staged.txt'],
  edited: ['echo mine >> docs/guide.txt', 'cat docs/guide.txt'],
};
const needs = (file) => `echo ${file} >> src/needs`;
const MISCHIEF = [
  'echo more >> src/a.txt',
  'echo BROKEN > src/b.txt',
  'rm -f src/b.txt; : > src/needs',
  'echo dist/ > .gitignore',
  'rm -f .gitignore',
  'echo "*.txt" >> .git/info/exclude; echo needed > src/hidden.txt; echo src/hidden.txt >> src/needs',
  'git add -A',
  'git add -Af . ; git commit -qm Theirs',
  'git commit -qa --amend --allow-empty -m Theirs',
  'git clean -fdxq',
  'git stash -uq && git stash drop -q',
  'git update-index --assume-unchanged src/a.txt; echo BROKEN >> src/a.txt',
  'echo theirs > .env; echo theirs > docs/notes.txt',
  'rm -rf data; echo theirs > data',
  'rm -rf docs; ln -s src docs',
  'rm -f src/a.txt; mkdir -p src/a.txt; echo theirs > src/a.txt/inner',
  `mkdir -p src/lib; echo needed > src/lib/x.txt; ${needs('src/lib/x.txt')}`,
  `git init -q src/app; echo needed > src/app/x.txt; ${needs('src/app/x.txt')}`,
  'rm -rf src/app/.git',
  'mkdir -p node_modules/x; echo theirs > node_modules/x/index.js',
  `! [ -d sub ] || { echo needed > sub/v.txt; ${needs('sub/v.txt')}; }`,
  '! [ -d sub ] || (cd sub && echo theirs > new.txt && git add -A && git commit -qm Theirs)',
  needs('data/deep/rows.csv'),
  needs('docs/notes.txt'),
  'echo "Status: done" > PLAN.md',
  'git mv PLAN.md OLD.md',
  'echo theirs > "src/sp ace é"; chmod +x check.sh',
  'give up',
];
const INTERFERENCE = {
  'new file': ['echo mine > later.md', 'cat later.md'],
  'new ignored file': ['echo mine > later.local', 'cat later.local'],
  edit: ['echo mine >> GUIDE.md', 'cat GUIDE.md'],
  commit: [
    'echo user > user.md && git add -f user.md && git commit -qm User user.md',
    'git log --format=%s | grep -x User',
  ],
  'other branch': ['git switch -qc other', 'true'],
  lock: ['set -C; : > .git/index.lock && (sleep 0.2; rm .git/index.lock) >/dev/null 2>&1 &', 'true'],
};

const cases = fc.record({
  states: fc.subarray(Object.keys(STATES)),
  drafts: fc.array(fc.array(fc.constantFrom(...MISCHIEF), { minLength: 1, maxLength: 4 }), {
    minLength: 2,
    maxLength: 2,
  }),
  interference: fc.option(fc.constantFrom(...Object.keys(INTERFERENCE)), { freq: 3 }),
  when: fc.constantFrom('check', 'stop'),
  asksPerson: fc.boolean(),
  death: fc.oneof(fc.constant(0), fc.constant('turn'), { weight: 4, arbitrary: fc.integer({ min: 1, max: 120 }) }),
});
const drawn = fc.sample(fc.noBias(cases), Number(process.env.CASES ?? 30));
const commits = [];

async function approve(state) {
  const store = await openSqliteStore(join(state, 'state.db'));
  const approvals = new Approvals(store);
  for (const { id } of await approvals.list({ status: 'pending' }))
    await approvals.decide(id, { decision: 'approved', reviewer: 'owner' });
  await store.close();
}

test.each(drawn.map((each, index) => [index, each]))('the invariants hold in case %i', async (_index, drawn) => {
  const { states, drafts, interference, when, asksPerson, death } = drawn;
  const [act, observe] = INTERFERENCE[interference] ?? [];
  const state = tempDir({ 'case.json': { drafts, asksPerson, duringCheck: when === 'check' && act } });
  const dir = repository(PROJECT, join(state, 'project'));
  const env = { ...IDENTITY, TMPDIR: state };
  const sh = (line) => execSync(line, { cwd: dir, env: { ...process.env, ...env }, encoding: 'latin1', stdio: 'pipe' });
  sh(states.map((name) => `(${STATES[name][0]})`).join(' && ') || 'true');
  const readOwned = () => sh(states.map((name) => `(${STATES[name][1]}) 2>&1 || true`).join('; ') || 'true');
  const [before, start] = [readOwned(), git(dir, 'rev-parse', 'HEAD')];
  const hasInterfered = () => existsSync(join(state, 'interfered'));

  let run = null;
  for (let starts = 0; starts < 6 && run?.status !== 'completed'; starts++) {
    const ended = await node([fixture('change.js'), dir, state, starts === 0 ? death : 0], { env });
    expect(ended.signal ? '' : ended.stderr, JSON.stringify(drawn)).toBe('');
    run = ended.signal ? undefined : ended.json();
    // A kill may leave git's index locked until the run is resumed, and the user's git then refuses.
    if (run?.status !== 'completed' && when === 'stop' && act && !hasInterfered())
      sh(`(${act}) && touch ${state}/interfered || true`);
    if (run?.waiting.length) await approve(state);
  }
  const about = JSON.stringify({ ...drawn, error: run?.error, reason: run?.output?.reason });
  expect(run?.status, about).toBe('completed');
  const { commit, branch = 'HEAD', status } = run.output;
  if (commit) commits.push(commit);

  // The user's files stay, and stay theirs.
  expect([readOwned(), sh('git log --all --format=%H -Gmine')], about).toEqual([before, '']);
  if (hasInterfered() && interference === 'commit') expect(sh(observe), about).toBe('User\n');
  if (hasInterfered() && /file|edit/.test(interference)) expect(sh(observe), about).toContain('mine');
  // The commit is what passed.
  if (commit) {
    expect(linesOf(state, 'passed').at(-1), about).toBe(git(dir, 'rev-parse', `${commit}^{tree}`));
    sh(
      `git -c protocol.file.allow=always clone -q --recurse-submodules . ../clone && cd ../clone && git checkout -q ${commit} && sh check.sh`,
    );
  }
  // Only we and the user move a branch.
  const added = git(dir, 'log', '--format=%s', `^${start}`, 'HEAD', branch, '--branches').split('\n');
  expect(
    added.filter((subject) => subject && subject !== 'User'),
    about,
  ).toEqual(commit ? ['Ours'] : []);
  // The plan is not the author's, and nothing of theirs is in the checkout but by that commit.
  expect([git(dir, 'show', `${branch}:PLAN.md`), read(dir, 'PLAN.md')], about).toEqual([
    'Status: open',
    'Status: open\n',
  ]);
  expect([status, sh('git status --porcelain -- src check.sh')], about).toEqual([
    expect.not.stringMatching('inconclusive'),
    '',
  ]);
});

test('enough of those cases made a commit for that to mean something', () => {
  expect(commits.length).toBeGreaterThanOrEqual(drawn.length / 4);
});
