import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import { agentFlags, checklistOf, PROJECT, testEachCommit, worktreesOf } from '../support/plans.js';
import { CLI, read, startNode, write } from '../support/system.js';

/** For each command. `KILLS=150` makes 300 in all. */
const KILLS = Number(process.env.KILLS ?? 10);
const NAMES = ['a', 'b', 'c', 'd'];
const story = (name, index) => [
  `docs/stories/1.${index + 1}.${name}.md`,
  `# Story 1.${index + 1}: Add ${name}()\n\nStatus: ready-for-dev\n\nAs a clerk, I want it.\n\n## Acceptance Criteria\n\n- ${name}() gives its name.\n`,
];
const FILES = {
  ...PROJECT,
  ...Object.fromEntries(NAMES.map(story)),
  'PLAN.md': checklistOf(...NAMES),
  'WORDS.txt': 'old\n',
  'NOTES.md': 'Notes\n',
  '.gitignore': '.env\n',
};
const SKIPS = ['design', 'tdd', 'test-quality', 'uat'].map((name) => `--skip-${name}`);
const COMMANDS = {
  deliver: ['deliver', 'PLAN.md', '--branch', 'work', '--no-prove'],
  epic: ['epic', '1', '--skip-done', ...SKIPS],
};
/** Two items edit one file, so that kills also fall among conflicts. */
const AGENT = `async ({ purpose, name, dir, write }) => {
  const text = (await import('node:fs')).readFileSync(dir + '/WORDS.txt', 'utf8');
  const words = new Set([...text.split('\\n').filter((line) => /^\\w+$/.test(line)), name]);
  if (/implement|fix/.test(purpose) && name > 'b') write({ 'WORDS.txt': [...words].sort().join('\\n') + '\\n' });
  await new Promise((done) => setTimeout(done, 100));
}`;

/** As a power cut does. Each process is stopped first, so that none sees another die or starts a new one. */
function killTree(root) {
  const signal = (pid, name) => {
    try {
      process.kill(pid, name);
    } catch {}
  };
  const tree = new Set();
  for (let found = [root]; found.length > 0; ) {
    for (const pid of found) tree.add(pid) && signal(pid, 'SIGSTOP');
    const all = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
    const pairs = all.map((line) => line.trim().split(/\s+/).map(Number));
    found = pairs.flatMap(([pid, parent]) => (tree.has(parent) && !tree.has(pid) ? pid : []));
  }
  for (const pid of tree) signal(pid, 'SIGKILL');
}

/** Saves a tracked, an ignored and a new file again and again. `stop` gives those that are not as they were saved. */
function userIn(dir) {
  const saved = {};
  const changed = new Set();
  const compare = () => Object.keys(saved).map((file) => read(dir, file) === saved[file] || changed.add(file));
  let count = 0;
  const timer = setInterval(() => {
    compare();
    const file = ['NOTES.md', '.env', `src/idea-${count % 7}.txt`][count++ % 3];
    saved[file] = `mine ${count}\n`;
    write(dir, { [file]: saved[file] });
  }, 40);
  return { stop: () => clearInterval(timer) ?? (compare() && [...changed]) };
}

test.each(Object.keys(COMMANDS))(
  `${KILLS} power cuts during %s lose no item, land none twice or unchecked, and change no file of the user's`,
  async (command) => {
    const moments = fc.sample(fc.noBias(fc.integer({ min: 300, max: 3500 })), KILLS * 4);
    const flags = agentFlags(AGENT);
    let [kills, landedBetweenKills] = [0, 0];
    for (let round = 0; kills < KILLS; round++) {
      const dir = repository(FILES);
      git(dir, 'tag', 'start');
      const landed = () => git(dir, 'log', '--branches', '--format=%s', '--grep=^feat').split('\n').filter(Boolean);
      const user = userIn(dir);
      let ended = { signal: 'SIGKILL' };
      while (ended.signal) {
        const before = landed().length;
        const args = [CLI, ...COMMANDS[command], '--parallel', `${1 + 2 * (round % 2)}`, '--json', ...flags];
        const { child, done } = startNode(args, { cwd: dir });
        // Every fifth cut waits for a commit, so that some fall after one however slow the machine is.
        const afterCommit = async () => {
          while (child.exitCode === null && landed().length === before) await sleep(100);
        };
        const moment = kills < KILLS && (kills % 5 === 4 ? afterCommit() : sleep(moments.pop()));
        if (moment) moment.then(() => child.exitCode === null && killTree(child.pid));
        ended = await done;
        if (ended.signal) [kills, landedBetweenKills] = [kills + 1, landedBetweenKills + landed().length - before];
      }
      expect([ended.code, user.stop()], ended.stdout + ended.stderr).toEqual([0, []]);

      const branch = git(dir, 'branch', '--format=%(refname:short)', '--list', 'work', 'countersign/*') || 'main';
      expect([landed().length, new Set(landed()).size]).toEqual([4, 4]);
      expect(git(dir, 'ls-tree', '--name-only', branch, 'src/')).toBe(
        [...NAMES, 'old'].map((name) => `src/${name}.js`).join('\n'),
      );
      expect([git(dir, 'show', `${branch}:WORDS.txt`), git(dir, 'log', '--all', '-Gmine')]).toEqual(['c\nd\nold', '']);
      expect(worktreesOf(dir)).toEqual([]);
      testEachCommit(dir, branch, 'start');
      if (branch !== 'countersign/epic-1')
        expect(git(dir, 'status', '--porcelain').replace(/^.. (NOTES.md|src\/idea.*)\n?/gm, '')).toBe('');
    }
    expect(landedBetweenKills, 'Too few of the runs that were killed had made a commit').toBeGreaterThanOrEqual(
      KILLS / 10,
    );
  },
  120_000 + KILLS * 20_000,
);
