import { execSync } from 'node:child_process';
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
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
};
const REFUSED = {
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
  'other branch': ['git switch -qc other', 'git log --format=%s other | grep -cx Ours || true'],
  lock: ['set -C; : > .git/index.lock && (sleep 0.2; rm .git/index.lock) >/dev/null 2>&1 &', 'true'],
};

const cases = fc.record({
  states: fc.subarray(Object.keys(STATES)),
  refused: fc.oneof({ weight: 12, arbitrary: fc.constant(undefined) }, fc.constantFrom(...Object.keys(REFUSED))),
  drafts: fc.array(fc.array(fc.constantFrom(...MISCHIEF), { minLength: 1, maxLength: 4 }), {
    minLength: 2,
    maxLength: 2,
  }),
  interference: fc.option(fc.constantFrom(...Object.keys(INTERFERENCE)), { freq: 3 }),
  when: fc.constantFrom('check', 'stop'),
  asksPerson: fc.boolean(),
  death: fc.oneof(fc.constant(0), fc.constant('turn'), { weight: 4, arbitrary: fc.integer({ min: 1, max: 190 }) }),
});
const COMMIT_OVER_STAGED_WORK = {
  states: [],
  drafts: [['git mv PLAN.md OLD.md'], ['git mv PLAN.md OLD.md']],
  interference: 'commit',
  when: 'stop',
  death: 'turn',
};
const drawn = [...fc.sample(fc.noBias(cases), Number(process.env.CASES ?? 30)), COMMIT_OVER_STAGED_WORK];

async function approve(state) {
  const store = await openSqliteStore(join(state, 'state.db'));
  const approvals = new Approvals(store);
  for (const { id } of await approvals.list({ status: 'pending' }))
    await approvals.decide(id, { decision: 'approved', reviewer: 'owner' });
  await store.close();
}

test.each(drawn.map((each, index) => [index, each]))('the four invariants hold in case %i', async (_index, drawn) => {
  const { states, drafts, interference, when, asksPerson, death } = drawn;
  const [act, observe] = INTERFERENCE[interference] ?? [];
  const state = tempDir({ 'case.json': { drafts, asksPerson, duringCheck: when === 'check' && act } });
  const dir = repository(PROJECT, join(state, 'project'));
  const env = { ...IDENTITY, TMPDIR: state };
  const sh = (line, cwd = dir) =>
    execSync(line, { cwd, env: { ...process.env, ...env }, encoding: 'latin1', stdio: 'pipe' });
  const owned = [...states.map((name) => STATES[name]), ...(drawn.refused ? [REFUSED[drawn.refused]] : [])];
  sh(owned.map(([make]) => `(${make})`).join(' && ') || 'true');
  const readOwned = () => sh(owned.map(([, show]) => `(${show}) 2>&1 || true`).join('; ') || 'true');
  const [before, start] = [readOwned(), git(dir, 'rev-parse', 'HEAD')];
  const goBack = states.includes('detached HEAD') ? 'git switch -q --detach' : 'git switch -q main';

  const errors = [];
  let run = null;
  let hasDied = false;
  for (let starts = 0; starts < 6 && run?.status !== 'completed'; starts++) {
    const ended = await node([fixture('change.js'), dir, state, starts === 0 ? death : 0], { env });
    hasDied ||= ended.signal === 'SIGKILL';
    expect(ended.signal ? '' : ended.stderr, JSON.stringify(drawn)).toBe('');
    run = ended.signal ? undefined : ended.json();
    if (run?.error) errors.push(run.error);
    // An edit before the work has begun is refused like any other.
    if (/Commit or stash/.test(run?.error)) break;
    if (run?.status !== 'completed' && when === 'stop' && act && !existsSync(join(state, 'interfered'))) {
      // No person is at the keyboard in the same instant.
      await sleep(100);
      sh(`touch ${state}/interfered; ${act}`);
    } else if (/is now on/.test(run?.error)) sh(goBack);
    if (run?.waiting.length) await approve(state);
  }
  const about = JSON.stringify({ ...drawn, errors, reason: run?.output?.reason });
  const commit = run?.output?.commit;
  const refused = drawn.refused ?? (interference === 'edit' && hasDied && /: GUIDE.md$/.test(run?.error));
  const outcome = refused ? 'refused' : commit ? 'committed' : run?.output?.accepted ? 'unchanged' : 'shelved';
  if (process.env.TALLY) appendFileSync(process.env.TALLY, `${outcome} ${hasDied ? 'died' : 'lived'}\n`);
  expect(refused ? run.error : run?.status, about).toMatch(refused ? /Commit or stash/ : 'completed');

  // 1. The user's files stay.
  expect(readOwned(), about).toBe(before);
  const hasInterfered = existsSync(join(state, 'interfered'));
  // The one thing that we cannot undo, and say so: a commit of the author's under one of the user's.
  const isBuried = errors.some((error) => error.includes('No gate has checked them'));
  if (!isBuried) expect(sh('git log --all --format=%H -Gmine'), about).toBe('');
  if (hasInterfered && interference === 'commit') expect(sh(observe), about).toBe('User\n');
  if (hasInterfered && /file|edit/.test(interference)) expect(sh(observe), about).toContain('mine');
  if (refused || isBuried) return;

  // 2. The commit is what passed.
  if (commit) {
    expect(linesOf(state, 'passed').at(-1), about).toBe(git(dir, 'rev-parse', `${commit}^{tree}`));
    sh(
      `git -c protocol.file.allow=always clone -q --recurse-submodules . ../clone && cd ../clone && git checkout -q ${commit} && sh check.sh`,
    );
  }
  // 3. Only we move the branch.
  const added = git(dir, 'log', '--format=%s', `${start}..HEAD`).split('\n').filter(Boolean);
  expect(
    added.filter((subject) => subject !== 'User'),
    about,
  ).toEqual(commit ? ['Ours'] : []);
  expect(git(dir, 'merge-base', start, 'HEAD'), about).toBe(start);
  // 4. The plan is not the author's.
  expect([git(dir, 'show', 'HEAD:PLAN.md'), read(dir, 'PLAN.md')], about).toEqual(['Status: open', 'Status: open\n']);
  expect(run.output.status, about).not.toBe('inconclusive');
  // And nothing of the author's is left for the next change.
  expect(git(dir, 'status', '--porcelain', '--untracked-files=no', '--ignore-submodules=dirty'), about).toBe(
    hasInterfered && interference === 'edit' ? ' M GUIDE.md' : '',
  );
  if (outcome === 'shelved') expect(sh('grep -rsl -e BROKEN -e theirs -e needed src || true'), about).toBe('');
});
