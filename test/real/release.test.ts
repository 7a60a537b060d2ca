import { cpSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { PROJECT as CHAIN } from '../../examples/chain/project.js';
import { PROJECT as DELIVER, PLAN } from '../../examples/deliver/project.js';
import { PROJECT as EPIC } from '../../examples/epic/project.js';
import { git, repository, sh } from '../support/git.js';
import { apply, BROKEN_MATH, edit, PROJECT } from '../support/projects.js';
import { cli, fixture, linesOf, node, ROOT, read, tempDir, write } from '../support/system.js';

const RELEASES = { 1: '9b5c969', 2: 'd249c0a' };
const builds = mkdtempSync(join(tmpdir(), 'countersign-release-'));
const released = (format, path) => join(builds, `${format}`, path);

// What a run leaves is a repository as well as a store, and both hold its path. So the release itself makes them.
beforeAll(() => {
  for (const [format, commit] of Object.entries(RELEASES)) {
    sh(ROOT, `mkdir ${released(format, '.')} && git archive ${commit} | tar -x -C ${released(format, '.')}`);
    symlinkSync(join(ROOT, 'node_modules'), released(format, 'node_modules'));
    sh(released(format, '.'), 'node_modules/.bin/tsup --silent');
    for (const name of ['delivery.js', 'waiting-change.js']) cpSync(fixture(name), released(format, name));
  }
});
afterAll(() => rmSync(builds, { recursive: true }));

const FILES = { chain: CHAIN, epic: EPIC, deliver: { ...DELIVER, 'PLAN.md': PLAN } };
const STOPS = process.env.EVERY_CALL
  ? [1, 2].flatMap((format) =>
      Array.from({ length: 26 }, (_, n) => [format, 'epic', `out of budget after ${n + 1} calls`, { calls: n + 1 }]),
    )
  : [
      [1, 'epic', 'out of budget among the reviews of its second story', { calls: 16 }],
      [1, 'epic', 'waiting for a person inside a story', { asksPerson: true }],
      [1, 'chain', 'killed while an acceptance test was healed', { diesIn: 'uat-fix' }],
      [2, 'epic', 'out of budget among the reviews of its second story', { calls: 16 }],
      [2, 'chain', 'out of budget in its second epic', { calls: 14 }],
      [2, 'deliver', 'killed while its second item was implemented', { diesIn: 'implement', diesAt: 2 }],
    ];

test.each(STOPS)(
  'what format %i left of a run of %s, %s, finishes after its last landed item',
  async (format, kind, _how, stop) => {
    const dir = repository({ ...FILES[kind], '.gitignore': '.env\n' });
    write(dir, { '.env': 'mine' });
    const state = tempDir();
    const given = { dir, state, kind, agent: join(ROOT, `examples/${kind}/agent.js`), asksPerson: stop.asksPerson };
    const first = await node([released(format, 'delivery.js'), JSON.stringify({ ...given, ...stop })]);
    expect(first.signal ?? first.stdout).toBe(stop.diesIn ? 'SIGKILL' : 'suspended\n');
    const landed = () => git(dir, 'log', '--branches', '--reverse', '--format=%H', '--grep=^feat').match(/\w+/g) ?? [];
    const implemented = () => linesOf(state, 'calls').filter((each) => each === 'implement').length;
    const [before, callsBefore] = [landed(), implemented()];
    const hadEdits = kind === 'deliver' || /^.. (src|test)/m.test(git(dir, 'status', '--porcelain'));

    expect(await node([fixture('delivery.js'), JSON.stringify(given)])).toMatchObject({
      stdout: 'passed\n',
      stderr: '',
    });
    const all = kind === 'chain' ? 2 : 3;
    expect([landed().length, landed().slice(0, before.length)]).toEqual([all, before]);
    expect(implemented() - callsBefore).toBe(all - before.length);
    expect([git(dir, 'status', '--porcelain'), read(dir, '.env')]).toEqual(['', 'mine']);
    if (kind === 'deliver')
      expect(read(dir, '.git/countersign/branches/countersign%2Fplan/pull-request.md')).toContain(
        '3 of 3 items landed',
      );
    if (hadEdits && !stop.diesIn?.startsWith('uat'))
      expect(git(dir, 'log', '--glob=refs/countersign/shelved', '--not', '--branches', '--name-only')).toMatch(
        /^(src|test)\//m,
      );
  },
  300_000,
);

test('a change that format 2 left waiting for a person commits the very draft that they approve', async () => {
  const [dir, state] = [repository({ 'a.txt': 'old' }), tempDir()];
  expect((await node([released(2, 'waiting-change.js'), dir, state])).stdout).toBe('suspended\n');
  const draft = read(dir, 'a.txt');
  expect((await node([fixture('waiting-change.js'), dir, state])).stdout).toBe('completed\n');
  expect([git(dir, 'show', 'HEAD:a.txt'), git(dir, 'status', '--porcelain')]).toEqual([draft, '']);
});

test('a baseline and its waivers that format 1 saved still hold, for that exact change', async () => {
  const FILE = 'test/math.test.js';
  const dir = repository({ ...PROJECT, 'tsconfig.json': '{ "strict": true }' });
  const old = (...args) => node([released(1, 'dist/cli.js'), ...args, '--json'], { cwd: dir });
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
