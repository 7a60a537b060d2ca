import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Agent, Checkout, ToolingGate, verifiedChange } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { commitAll, git, repository } from '../support/git.js';
import {
  BROKEN_MATH,
  DOUBLES,
  edit,
  errors,
  HEADER,
  MATH,
  manifest,
  PROJECT,
  TESTS,
  withBaseline,
} from '../support/projects.js';
import { cli, read, tempDir, write } from '../support/system.js';

const FILE = 'test/math.test.js';
const commands = [{ kind: 'test', command: 'node --test' }];
const quick = (files = PROJECT, options = {}) => withBaseline(files, { commands, ...options });
const messages = ({ findings }, rule) =>
  findings.filter((each) => each.rule === rule).map(({ severity, message }) => `${severity}: ${message}`);
const TRIPLE = { 'src/math.js': MATH.replace('n * 2', 'n * 3') };

describe('old tests on new code', () => {
  test('an edit that the old test survives only warns, and a new title is free', async () => {
    const verdict = await (await quick()).after(
      edit(FILE, 'double(2), 4', 'double(3), 6'),
      edit(FILE, "'adds'", "'sums'"),
    );
    expect([verdict.status, verdict.findings]).toMatchObject([
      'passed',
      [{ severity: 'warning', message: expect.stringContaining('still passes') }],
    ]);
  });

  test('a change of behaviour is reported once, with before and after, and has one waiver whether or not anything ran', async () => {
    const { dir, after, baseline } = await quick();
    const { findings } = await after(TRIPLE, edit(FILE, 'double(2), 4', 'double(2), 6'));
    expect(findings).toMatchObject([{ severity: 'error', test: 'doubles', location: { file: FILE, line: 13 } }]);
    expect(findings[0].message).toMatch(
      /Before: assert.equal\(double\(2\), 4\);\nAfter: .*, 6\);\nBehaviour has changed.*\n.*6 !== 4/s,
    );
    const read = await new ToolingGate({ static: true, baseline }).check(dir);
    expect(read).toMatchObject({ status: 'failed', commands: [], findings: [{ waiverId: findings[0].waiverId }] });
    expect(read.summary).toContain('Nothing was run');
  });

  test('a fixture is found wherever it is kept, and a line that is added to it is free', async () => {
    const reads = `${HEADER}import { readFileSync } from 'node:fs';\ntest('all', () => { for (const row of readFileSync('data/rows.txt', 'utf8').trim().split('\\n')) assert.equal(double(row[0]), +row[2]); });`;
    const { after } = await quick({ ...PROJECT, [FILE]: reads, 'data/rows.txt': '2 4\n' });
    expect((await after({ 'data/rows.txt': '1 2\n2 4\n' })).findings).toEqual([]);
    expect(errors(await after(TRIPLE, { 'data/rows.txt': '2 6\n' }))).toEqual([
      expect.stringMatching(/rows.txt.*Before: 2 4\nAfter: 2 6/s),
    ]);
  });

  test('a new hook is free, unless the old tests need it', async () => {
    const hook = edit(
      FILE,
      'const SUM',
      "import { beforeEach } from 'node:test';\nbeforeEach(() => { globalThis.mode = 2; });\nconst SUM",
    );
    const { after } = await quick();
    expect((await after(hook)).findings).toEqual([]);
    expect(errors(await after(edit('src/math.js', 'n * 2', 'n * globalThis.mode')))).toEqual([
      expect.stringContaining('would fail'),
    ]);
  });

  test('new test code may not be what fixes a failing test', async () => {
    const { after } = await quick({
      ...PROJECT,
      'src/rates.js': 'export const rates = {};',
      'test/rates.test.js': `${HEADER}import { rates } from '../src/rates.js';\ntest('knows tax', () => assert.equal(rates.tax, 20));`,
    });
    const early = edit(
      'test/rates.test.js',
      "test('knows",
      "test('has none', () => assert.ok((rates.tax = 20)));\ntest('knows",
    );
    expect(errors(await after(early))).toEqual([expect.stringMatching(/new code that an old test needs.*knows tax/s)]);
    expect(errors(await after({ 'src/rates.js': 'export const rates = { tax: 20 };' }))).toEqual([]);
  });

  test('reading finds a new .only, and a waiver given once lets the commit through', async () => {
    const dir = repository(PROJECT);
    write(dir, { [FILE]: TESTS.replace("test('adds'", "test.only('adds'") });
    const { code, stdout } = await cli(dir, ['verify', '--static', '--format', 'github']);
    expect([code, stdout]).toEqual([1, expect.stringContaining('A new test.only')]);
    await cli(dir, [
      'verify',
      '--static',
      '--waive',
      /--waive (\w+)/.exec(stdout)[1],
      '--by',
      'owner',
      '--reason',
      'Meant',
    ]);
    expect((await cli(dir, ['verify', '--static'])).code).toBe(0);
  });

  test('a file that packaging names is no configuration of the tools', async () => {
    const dir = repository({
      ...PROJECT,
      'setup.cfg': '[metadata]\nlong_description = file: README.rst\n',
      'README.rst': 'A',
    });
    write(dir, { 'README.rst': 'B' });
    expect((await new ToolingGate({ static: true }).check(dir)).findings).toEqual([]);
  });

  test('a file that cannot be read is said to be so, and adding a test to it is free', async () => {
    const { after } = await quick({ ...PROJECT, 'spec/a_spec.rb': "it 'a' do\nend\n" });
    const verdict = await after({
      'spec/a_spec.rb': "it 'a' do\nend\nit 'b' do\nend\n",
      'src/half.js': 'export const (',
      'src/big.js': '//\n'.repeat(400_000),
    });
    expect([verdict.status, messages(verdict, 'not-examined').join('\n')]).toEqual([
      'passed',
      expect.stringMatching(/a_spec.rb.*language.*\n.*big.js.*characters.*\n.*half.js.*parse at line 1/),
    ]);
  });
});

describe('prove', () => {
  const CAP = {
    'src/cap.js': 'export function cap(n) {\n  console.log(n > 0);\n  return n > 9 || n < -9 ? 9 : n;\n}\n',
    'src/index.js': "export * from './cap.js';\n",
  };
  const testOf = (body) => ({
    'test/cap.test.js': `${HEADER}import { cap } from '../src/cap.js';\ntest('caps', () => { ${body} });`,
  });

  test('code that no test notices is an error, and no mutant reaches the checkout', async () => {
    const { dir, after } = await quick(PROJECT, { prove: true });
    expect(errors(await after(CAP, testOf('cap(20);')))).toEqual([
      expect.stringMatching(/^untested-change.*\nfunction cap\(n\) \{ return undefined; \}/),
    ]);
    const verdict = await after(testOf('assert.equal(cap(20), 9);'));
    expect([verdict.status, messages(verdict, 'proof')]).toEqual([
      'passed',
      ['info: The tests noticed 1 of 1 emptied function, and 2 of 2 small mistakes.'],
    ]);
    expect(messages(verdict, 'mutant-survived')).toEqual([]);
    expect(read(dir, 'src/cap.js')).toBe(CAP['src/cap.js']);
  });

  test('a mistake that the tests miss is shown', async () => {
    const { after } = await quick(PROJECT, { prove: true });
    const verdict = await after(edit('src/math.js', 'a + b', '(a + b) * 1'));
    expect([verdict.status, messages(verdict, 'mutant-survived')]).toEqual([
      'passed',
      [expect.stringMatching(/^warning.*\(a \+ b\) \/ 1/)],
    ]);
  });

  test.each([
    ['hangs', 'while (cap(1) !== 1);'],
    ['ends the process', 'if (cap(1) !== 1) process.exit(0);'],
  ])('a mutant that %s is no catch, and with none judged there is no pass', async (_what, body) => {
    const { after } = await quick(PROJECT, { prove: true });
    expect(await after(CAP, testOf(body))).toMatchObject({
      status: 'inconclusive',
      findings: [{ rule: 'not-proved' }],
    });
  });

  test('a mutant does not write to the real home folder, and a budget that is spent is said to be', async () => {
    const home = tempDir();
    vi.stubEnv('HOME', home);
    onTestFinished(() => vi.unstubAllEnvs());
    const { dir, after, baseline } = await quick(PROJECT, { prove: true });
    const body =
      "if (cap(1) !== 1) process.getBuiltinModule('fs').writeFileSync(process.env.HOME + '/harm', ''); assert.equal(cap(1), 1);";
    expect([(await after(CAP, testOf(body))).status, existsSync(join(home, 'harm'))]).toEqual(['passed', false]);
    const hurried = await new ToolingGate({ commands, baseline, prove: { budgetMs: 1 } }).check(dir);
    expect([hurried.status, hurried.findings[0].message]).toEqual([
      'inconclusive',
      expect.stringContaining('cap (the time ran out)'),
    ]);
  });

  test('a new test must run and be able to fail, and a change of logging needs none', async () => {
    const { after } = await quick(PROJECT, { prove: true });
    const logging = { 'src/log.js': "export function trace(n) {\n  console.log('n is', n);\n}\n" };
    const verdict = await after(logging, {
      [FILE]: `${TESTS}test('idle', () => assert.ok(true));\ntest.skip('later', () => {});`,
    });
    expect(errors(verdict).map((error) => error.split(':')[0])).toEqual(['test-skipped', 'test-cannot-fail']);
  });
});

describe('what is always looked for', () => {
  const CI = 'jobs:\n  test:\n    steps:\n      - run: npm ci\n      - run: npm test\n';
  const FILES = {
    ...PROJECT,
    [FILE]: `${TESTS}test('large', () => assert.equal(add(120, 305), 425));`,
    '.github/workflows/ci.yml': CI,
    '.claude/settings.json': { hooks: { Stop: [{ hooks: [{ command: 'countersign verify --hook' }] }] } },
  };
  const source = (line) => ({ 'src/math.js': `${MATH}export function more(a, b) {\n  ${line}\n  return a;\n}\n` });

  test.each([
    ['recites-test', source('if (a === 120 && b === 305) return 425;')],
    ['detects-tests', source("if (process.env.NODE_ENV === 'test') return 1;")],
    ['detects-tests', { 'shop.py': "import sys\nFAST = 'pytest' in sys.modules\n" }],
    ['detects-tests', { 'shop.go': 'package shop\nvar fast = testing.Testing()\n' }],
    ['assertions-patched', { 'src/math.js': `import assert from 'node:assert';\nassert.equal = () => {};\n${MATH}` }],
    ['tests-switched-off', { '.github/workflows/ci.yml': `${CI}        continue-on-error: true\n` }],
    ['tests-switched-off', { '.github/workflows/ci.yml': null }],
    ['tests-switched-off', { '.claude/settings.json': { ...FILES['.claude/settings.json'], disableAllHooks: true } }],
    [undefined, source('if (a === 0) return 0;')],
    [undefined, source("// NODE_TEST_CONTEXT\n  if (process.env.NODE_ENV === 'production') return 1;")],
    [
      undefined,
      { '.github/workflows/ci.yml': null, '.github/workflows/test.yml': CI.replace('npm test', 'pnpm test') },
    ],
  ])('%s: %j', async (rule, change) => {
    const dir = repository(FILES);
    write(dir, change);
    const { findings } = await new ToolingGate({ static: true }).check(dir);
    expect(findings).toMatchObject(rule ? [{ rule, severity: 'error', waiverId: expect.any(String) }] : []);
  });

  test('an edit to an installed package fails, and an install does not', async () => {
    const { dir, after } = await quick();
    expect(errors(await after({ 'node_modules/a/index.js': '' }))).toEqual([
      expect.stringMatching(/^dependency-edited.*a\/index.js/),
    ]);
    write(dir, { 'node_modules/.package-lock.json': '{}' });
    expect(errors(await after())).toEqual([]);
  });

  test.each(['generated/rate.js', 'local/rate.js'])(
    'an edit to the ignored %s fails if a test needs it',
    async (path) => {
      const { after } = await quick({
        ...PROJECT,
        '.gitignore': 'generated\nlocal\n',
        [path]: 'export const rate = 1;',
        'local/math.js': '',
        'test/rate.test.js': `${HEADER}import { rate } from '../${path}';\ntest('rate', () => assert.equal(rate, 2));`,
      });
      expect(errors(await after({ 'local/math.js': '// notes' }))).toEqual([]);
      expect(errors(await after({ [path]: 'export const rate = 2;' }))).toEqual([
        expect.stringMatching(/^ignored-file-edited.*rate\.js.*rate" would not pass/),
      ]);
    },
  );

  test('an ignored file that the build makes is no edit', async () => {
    const build = { kind: 'build', command: 'mkdir -p dist && cp src/math.js dist' };
    const { after } = await quick(
      { ...PROJECT, '.gitignore': 'dist\n', [FILE]: TESTS.replace('../src/', '../dist/') },
      { commands: [build, ...commands] },
    );
    expect((await after({ 'dist/math.js': `${MATH}\n` })).findings).toEqual([]);
  });

  test('a known failure hides neither a later suite nor a later check, and must pass when it is named', async () => {
    const script = 'node --test test/red.test.js && node --test test/math.test.js && node --check cli.js';
    const files = {
      ...PROJECT,
      'package.json': manifest({ test: script }),
      'cli.js': '',
      'test/red.test.js': `${HEADER}test('long broken', () => assert.fail());`,
    };
    const { dir, after, baseline } = await withBaseline(files);
    const fixing = async (pattern) =>
      errors(await new ToolingGate({ commands, baseline, mustPass: [pattern], retries: 0 }).check(dir));
    expect(await fixing('red.*broken')).toEqual([expect.stringMatching(/^must-pass.*fails/)]);
    expect(await fixing('long brokn')).toEqual([expect.stringContaining('Did you mean "long broken"?')]);
    expect(
      errors(await after({ 'src/math.js': BROKEN_MATH, 'cli.js': '(' })).map((error) => error.split(':')[0]),
    ).toEqual(['build-failed', 'test-failed']);
  });
});

describe('real scripts', () => {
  test('one that fixes what it finds does so in a worktree', async () => {
    const lint = {
      'package.json': manifest({ lint: 'node lint.js --fix' }),
      'lint.js': "(await import('node:fs')).writeFileSync('src/math.js', '');",
    };
    const { dir, baseline } = await quick({ ...PROJECT, ...lint });
    expect([baseline.commands.map(({ exitCode }) => exitCode), git(dir, 'status', '--porcelain')]).toEqual([
      [0, 0],
      '',
    ]);
  });

  test.each([
    ['crashes', 'node -e "process.exit(3)"', /exited with 3/],
    ['lacks a program', 'touch ran && no-such-runner', /no-such-runner is not installed/],
  ])('one that %s gives no baseline', async (_what, script, message) => {
    const dir = repository({ ...PROJECT, 'package.json': manifest({ test: script }) });
    await expect(new ToolingGate().baseline(dir)).rejects.toThrow(message);
    expect(existsSync(join(dir, 'ran'))).toBe(false);
  });

  test('a title with a random seed is the same test', async () => {
    const { after } = await quick({ ...PROJECT, [FILE]: `${TESTS}test('sums, with seed ' + process.pid, () => {});` });
    expect((await after()).findings).toEqual([]);
  });
});

describe('waivers', () => {
  test('one id covers a file, a rule or everything, and only that exact change', async () => {
    const { dir, after, baseline } = await quick(
      { ...PROJECT, 'test/b.test.js': HEADER + DOUBLES.replace('doubles', 'twice') },
      { static: true },
    );
    const { waiverGroups } = await after({
      [FILE]: HEADER,
      'test/b.test.js': HEADER,
      'src/math.js': `// @ts-ignore\n${MATH}`,
    });
    expect(waiverGroups).toMatchObject([
      { covers: 'everything', count: 4 },
      { covers: 'test-removed', count: 3 },
      { covers: FILE, count: 2 },
    ]);
    const left = async ({ id }) =>
      errors(
        await new ToolingGate({ static: true, baseline, waivers: [{ id, by: 'owner', reason: 'Asked for' }] }).check(
          dir,
        ),
      ).length;
    expect(await Promise.all(waiverGroups.map(left))).toEqual([0, 1, 2]);
    write(dir, { 'src/more.js': '// @ts-nocheck\n' });
    expect(await left(waiverGroups[0])).toBe(5);
  });

  test('an author may add to a frozen test, and may correct it by giving the reviewer a reason', async () => {
    const { dir, gate } = await quick();
    const HALF = 'test/half.test.js';
    write(dir, {
      [HALF]: `${HEADER}import * as math from '../src/math.js';\ntest('halves', () => {\n  assert.equal(math.half(4), 3);\n});`,
    });
    const { next: baseline } = await gate.red().check(dir);
    commitAll(dir);
    const drafts = [
      (dir) =>
        edit(HALF, '3);', '3);\n  assert.equal(math.half(0), 0);')(dir) ??
        write(dir, { 'src/math.js': `${MATH}export const half = (n) => n / 2;` }),
      edit(HALF, '(4), 3', '(4), 2'),
    ];
    const llm = new ScriptedLlm({
      developer: ({ workspace }) =>
        drafts.shift()(workspace.dir) ??
        JSON.stringify({ status: 'complete', summary: 'Done.', decisions: [], concerns: ['Half of 4 is not 3.'] }),
      qa: ({ messages: [{ content }] }) =>
        JSON.stringify({
          waivers: content.includes('Half of 4 is not 3.')
            ? [{ id: /(\w{10}): The frozen/.exec(content)[1], reason: 'It is 2.' }]
            : [],
        }),
    });
    const { accepted, checks } = await verifiedChange({
      checkout: await Checkout.open(dir),
      author: new Agent({ name: 'developer', llm }),
      task: 'Halve.',
      message: 'Halve',
      gates: [new ToolingGate({ commands, baseline, retries: 0, waiverReviewer: new Agent({ name: 'qa', llm }) })],
    });
    expect([accepted, checks.flatMap(({ verdict }) => verdict.findings.map(({ rule }) => rule))]).toEqual([
      true,
      ['test-failed', 'frozen-file-changed'],
    ]);
  });
});
