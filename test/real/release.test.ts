import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PROJECT as CHAIN } from '../../examples/chain/project.js';
import { PROJECT as EPIC } from '../../examples/epic/project.js';
import { git, repository, sh } from '../support/git.js';
import { apply, BROKEN_MATH, edit, PROJECT } from '../support/projects.js';
import { cli, fixture, linesOf, node, ROOT, read, tempDir, write } from '../support/system.js';

const FORMAT_1 = '9b5c969';
const released = mkdtempSync(join(tmpdir(), 'countersign-release-'));

// What a run leaves is a repository as well as a store, and both hold its path. So the release itself makes them.
beforeAll(() => {
  sh(ROOT, `git archive ${FORMAT_1} | tar -x -C ${released}`);
  symlinkSync(join(ROOT, 'node_modules'), join(released, 'node_modules'));
  sh(released, 'node_modules/.bin/tsup --silent');
  cpSync(fixture('format-1/epic.js'), join(released, 'epic.js'));
});
afterAll(() => rmSync(released, { recursive: true }));

const STOPS = process.env.EVERY_CALL
  ? Array.from({ length: 26 }, (_, index) => [`out of budget after ${index + 1} calls`, 'epic', { calls: index + 1 }])
  : [
      ['out of budget among the reviews of its second story', 'epic', { calls: 16 }],
      ['killed while its first story was implemented', 'epic', { diesIn: 'fix' }],
      ['waiting for a person inside a story', 'epic', { asksPerson: true }],
      ['killed while an acceptance test was healed', 'chain', { diesIn: 'uat-fix' }],
    ];

test.each(STOPS)(
  'an epic that format 1 left %s finishes, and repeats no call',
  async (_how, kind, stop) => {
    const dir = repository({ ...(kind === 'chain' ? CHAIN : EPIC), '.gitignore': '.env\n' });
    write(dir, { '.env': 'mine' });
    const state = tempDir();
    const given = { dir, state, kind, agent: join(ROOT, `examples/${kind}/agent.js`), asksPerson: stop.asksPerson };
    const first = await node([join(released, 'epic.js'), JSON.stringify({ ...given, ...stop })]);
    expect(first.signal ?? first.stdout).toBe(stop.diesIn ? 'SIGKILL' : 'suspended\n');

    expect(await node([fixture('format-1/epic.js'), JSON.stringify(given)])).toMatchObject({
      stdout: 'passed\n',
      stderr: '',
    });
    const made = (purpose) => linesOf(state, 'calls').filter((each) => each === purpose).length;
    const stories = git(dir, 'log', '--format=%s').match(/^feat/gm).length;
    expect(['test-impl', 'implement', 'review'].map(made)).toEqual(kind === 'chain' ? [2, 2, 4] : [3, 3, 12]);
    expect([stories, git(dir, 'status', '--porcelain'), read(dir, '.env')]).toEqual([
      kind === 'chain' ? 2 : 3,
      '',
      'mine',
    ]);
  },
  300_000,
);

test('a baseline and its waivers that format 1 saved still hold, for that exact change', async () => {
  const FILE = 'test/math.test.js';
  const dir = repository({ ...PROJECT, 'tsconfig.json': '{ "strict": true }' });
  const old = (...args) => node([join(released, 'dist/cli.js'), ...args, '--json'], { cwd: dir });
  await old('baseline', '--test', 'node --test', '--retries', '0');
  apply(
    dir,
    { 'src/math.js': BROKEN_MATH, 'tsconfig.json': '{}' },
    edit(FILE, 'SUM = 3', 'SUM = -1'),
    edit(FILE, 'equal(double(2), 4)', 'ok(double(2))'),
  );
  const ids = (await old('verify')).stdout.match(/(?<="waiverId": ?")\w+/g);
  expect([
    ids.length,
    (await old('verify', ...ids.flatMap((id) => ['--waive', id]), '--by', 'owner', '--reason', 'Asked for')).code,
  ]).toEqual([3, 0]);

  expect((await cli(dir, ['verify'])).code).toBe(0);
  edit(FILE, 'ok(double(2))', 'ok(true)')(dir);
  expect((await cli(dir, ['verify'])).code).toBe(1);
});
