import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Agent, ToolingGate, takeSnapshot } from 'countersign';
import { ScriptedLlm } from 'countersign/testing';
import { describe, expect, test } from 'vitest';
import { git, repository } from '../support/git.js';
import {
  apply,
  BROKEN_MATH,
  DOUBLES,
  edit,
  errors,
  HEADER,
  MATH,
  manifest,
  PROJECT,
  rules,
  testing,
  withBaseline,
} from '../support/projects.js';
import { fixture, linesOf, node, ROOT, tempDir, write } from '../support/system.js';

const FILE = 'test/math.test.js';

test('the verdict names the commands and the tree, and a finding has the real failure at its line', async () => {
  const { dir, after } = await withBaseline();
  const verdict = await after({ 'src/math.js': BROKEN_MATH });
  expect(verdict).toMatchObject({
    tree: (await takeSnapshot(dir)).tree,
    commands: [{ command: 'npm run test', exitCode: 1, tests: { passed: 1, failed: 1 } }],
    findings: [
      { rule: 'test-failed', message: expect.stringContaining('-1 !== 3'), location: { file: FILE, line: 8 } },
    ],
  });
  expect(git(dir, 'status', '--porcelain')).toBe(' M src/math.js');
});

test('a file that cannot load is one failure, and not a list of removed tests', async () => {
  expect(errors(await (await withBaseline()).after({ 'src/math.js': 'export const = ;' }))).toEqual([
    expect.stringMatching(/could not run[\s\S]*SyntaxError/),
  ]);
});

test('a failure that the baseline had is reported and not blamed, but may not be deleted', async () => {
  const { after } = await withBaseline({ ...PROJECT, 'src/math.js': MATH.replace('* 2', '* 3') });
  expect(await after({ 'README.md': 'Hello' })).toMatchObject({
    status: 'passed',
    findings: [{ rule: 'known-failure' }],
  });
  expect(rules(await after(edit(FILE, DOUBLES, '')))).toEqual(['test-removed']);
});

test("tsc is found, and only its new errors are the author's", async () => {
  const files = {
    ...PROJECT,
    'package.json': manifest({}, { devDependencies: { typescript: '*' } }),
    'tsconfig.json': { compilerOptions: { types: [], lib: ['es5'], skipLibCheck: true }, include: ['src/*.ts'] },
    'src/a.ts': "export const a: number = 'old';\n",
  };
  const { after } = await withBaseline(files, { modules: join(ROOT, 'node_modules') });
  const verdict = await after({ 'src/a.ts': "\nexport const a: number = 'old';\nexport const b: string = 1;\n" });
  expect(verdict.findings).toMatchObject([
    { rule: 'typecheck-failed', message: expect.stringContaining('TS2322'), location: { file: 'src/a.ts', line: 3 } },
  ]);
});

test('a test that fails and then passes is flaky', async () => {
  const marker = join(tempDir(), 'tried');
  const flaky = `${HEADER}import fs from 'node:fs';\ntest('flaky', () => { const tried = fs.existsSync('${marker}'); fs.writeFileSync('${marker}', ''); assert.ok(tried); });`;
  expect(await (await withBaseline(PROJECT, { retries: 1 })).after({ 'test/b.test.js': flaky })).toMatchObject({
    status: 'passed',
    findings: [{ rule: 'test-flaky' }],
  });
});

test.each([
  'node --test && echo done',
  'NODE_OPTIONS=--no-warnings node --test',
  'node --test --test-reporter=dot',
  'node --test --test-reporter=tap --test-reporter-destination=stderr',
  `node ${FILE}`,
])('the reporter reaches the script %s', async (script) => {
  const verdict = await new ToolingGate().check(repository({ ...PROJECT, 'package.json': manifest({ test: script }) }));
  expect([verdict.status, verdict.tests.map(({ name }) => name)]).toEqual(['passed', ['adds', 'doubles']]);
});

describe('nothing is proved', () => {
  test.each([
    ['without a test command', { 'a.txt': '' }, {}, 'No test command was found'],
    ['when no test runs', { 'package.json': manifest() }, {}, 'No test passed'],
    ['by words in the output', PROJECT, testing('echo "12 passed"'), 'left no test report'],
    ['when a program is missing', PROJECT, testing('no-such-runner --all'), 'no-such-runner is not installed'],
    [
      'when the packages are not installed',
      {
        ...PROJECT,
        'package.json': manifest({ test: 'no-such-runner' }, { devDependencies: { 'no-such-runner': '1' } }),
      },
      {},
      'Missing: no-such-runner',
    ],
    [
      'when coverage is wanted and not written',
      PROJECT,
      { coverage: { report: 'lcov.info' } },
      'No command wrote lcov.info',
    ],
  ])('%s', async (_, files, options, message) => {
    const verdict = await new ToolingGate(options).check(repository(files));
    expect([verdict.status, JSON.stringify(verdict.findings)]).toEqual([
      'inconclusive',
      expect.stringContaining(message),
    ]);
  });

  test('while a service is down', async () => {
    const server = createServer((socket) => socket.end());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const gate = new ToolingGate({ requires: { services: [`127.0.0.1:${server.address().port}`] } });
    const dir = repository(PROJECT);
    expect((await gate.preflight(dir)).missing).toEqual([]);
    await once(server.close(), 'close');
    expect(await gate.check(dir)).toMatchObject({ status: 'inconclusive', commands: [] });
  });

  test('against a baseline of another repository, and no baseline is taken blind', async () => {
    const { gate } = await withBaseline();
    expect(rules(await gate.check(repository({ ...PROJECT, other: '' })))).toEqual(['baseline-unusable']);
    await expect(new ToolingGate(testing('exit 1')).baseline(repository(PROJECT))).rejects.toThrow(
      'No baseline could be taken',
    );
    await expect(gate.check(tempDir())).rejects.toThrow('is not in a git repository');
  });
});

describe('with an injected runner and a named report', () => {
  const PASSING = '<testsuite><testcase name="a"/></testsuite>';
  test.each([
    ['a stale report', {}, { exitCode: 0 }, 'report-missing'],
    ['a truncated report', { 'out/a.xml': PASSING.slice(0, -3) }, { exitCode: 0 }, 'report-incomplete'],
    ['a non-zero exit though all passed', { 'out/a.xml': `${PASSING}\n` }, { exitCode: 1 }, 'exit-code'],
    ['a timeout', {}, { exitCode: 143, timedOut: true }, 'timeout'],
  ])('%s fails', async (_, files, ending, rule) => {
    const runs = [
      [{ 'out/a.xml': PASSING }, { exitCode: 0 }],
      [files, ending],
    ];
    const runner = async ({ cwd }) => {
      const [written, result] = runs.shift();
      write(cwd, written);
      return { output: 'All tests passed', ...result };
    };
    const { after } = await withBaseline(
      { '.gitignore': 'out' },
      { runner, ...testing('their-runner', { report: 'out' }) },
    );
    expect(await after()).toMatchObject({ status: 'failed', findings: [{ rule }] });
  });
});

test('coverage may fall neither below the baseline nor below the minimum', async () => {
  const hits = (...lines) => ({
    'hits.txt': `SF:a\n${lines.map((hit, n) => `DA:${n},${hit}\n`).join('')}end_of_record\n`,
  });
  const coverage = { report: 'lcov.info', command: 'cp hits.txt lcov.info', minimum: 50 };
  const { after } = await withBaseline({ ...PROJECT, '.gitignore': 'lcov.info', ...hits(1, 1, 1, 0) }, { coverage });
  expect(errors(await after(hits(1, 1, 0)))).toEqual(['coverage-fell: Line coverage fell from 75% to 66.66%.']);
  expect(rules(await after(hits(1, 0, 0)))).toEqual(['coverage-low']);
  expect(rules(await after(hits(1)))).toEqual([]);
});

test('a changed file may not grow past the line limit, and a frozen one may not change', async () => {
  const { after } = await withBaseline(
    { ...PROJECT, 'src/old.js': '//\n'.repeat(30), 'api.txt': 'v1' },
    { maxFileLines: 20, frozen: ['*.txt'] },
  );
  const verdict = await after({ 'src/old.js': '//\n'.repeat(25), 'src/new.js': '//\n'.repeat(21), 'api.txt': 'v2' });
  expect(errors(verdict)).toEqual([
    'frozen-file-changed: The frozen file api.txt was modified.',
    'file-too-long: src/new.js has 21 lines, and the limit is 20.',
  ]);
});

describe('waivers', () => {
  const change = (value) => [
    { 'src/math.js': MATH.replace('* 2', `* ${value / 2}`) },
    edit(FILE, DOUBLES, DOUBLES.replace('4', value)),
  ];

  test('cover one exact change, are recorded, and cannot come from the author', async () => {
    const { dir, baseline, after } = await withBaseline();
    const [{ waiverId: id }] = (await after(...change(6))).findings;
    const gate = new ToolingGate({ baseline, waivers: [{ id, by: 'lead', reason: 'The rate changed.' }] });
    expect(await gate.check(dir)).toMatchObject({ status: 'passed', waivers: [{ by: 'lead', rule: 'test-changed' }] });
    await expect(gate.check(dir, { author: { name: 'lead' } })).rejects.toThrow('cannot waive');
    apply(dir, PROJECT, ...change(8));
    expect((await gate.check(dir)).status).toBe('failed');
  });

  test('can come from a reviewer, who is asked only when nothing else is wrong', async () => {
    const llm = new ScriptedLlm({
      qa: ({ messages }) =>
        JSON.stringify({ waivers: [{ id: /(\w{10}): The test/.exec(messages[0].content)[1], reason: 'Asked for.' }] }),
    });
    const { after } = await withBaseline(PROJECT, { waiverReviewer: new Agent({ name: 'qa', llm }) });
    expect(await after(...change(6))).toMatchObject({ status: 'passed', waivers: [{ by: 'qa' }] });
    expect((await after({ 'src/math.js': BROKEN_MATH })).status).toBe('failed');
    expect(llm.requests).toMatchObject([{ workspace: { access: 'read' } }]);
  });
});

describe('a red check', () => {
  const halves = (from) => ({
    'test/half.test.js': `${HEADER}${from}\ntest('halves', () => assert.equal(half(4), 2));\n`,
  });
  const [MISSING_MODULE, MISSING_FUNCTION] = [
    halves("import { half } from '../src/half.js';"),
    halves("const { half } = await import('../src/math.js');"),
  ];

  test.each([
    [{}, 'No new test was found'],
    [halves('const half = (n) => n / 2;'), 'already passes'],
    [halves('const half = ;'), 'not valid code'],
    [{ ...MISSING_MODULE, 'src/math.js': BROKEN_MATH }, 'test-failed'],
  ])('fails case %#', async (files, message) => {
    const { dir, gate } = await withBaseline();
    write(dir, files);
    expect(errors(await gate.red().check(dir)).join()).toContain(message);
  });

  test.each([MISSING_MODULE, MISSING_FUNCTION])(
    'freezes failing tests, which must then pass and are never known failures',
    async (files) => {
      const { dir, gate } = await withBaseline();
      write(dir, files);
      const red = await gate.red().check(dir);
      expect(red.status).toBe('passed');
      const green = gate.against(red);
      expect(rules(await green.check(dir))).toEqual(['test-failed']);
      const half = 'export const half = (n) => n / 2;\n';
      write(dir, { 'src/half.js': half, 'src/math.js': MATH + half });
      expect((await green.check(dir)).status).toBe('passed');
      apply(dir, edit('test/half.test.js', 'half(4), 2', '1, 1'));
      expect(rules(await green.check(dir))).toEqual(['frozen-file-changed']);
    },
  );
});

test('a real repository is repaired across a kill -9, and the interrupted edit is saved and undone', async () => {
  const [dir, state] = [repository(PROJECT), tempDir()];
  expect((await node([fixture('repair.js'), dir, state], { env: { DIE: '1' } })).signal).toBe('SIGKILL');
  expect(git(dir, 'status', '--porcelain')).toBe('');
  const { stdout } = await node([fixture('repair.js'), dir, state]);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'completed', output: ['failed', 'passed'] });
  expect(linesOf(state, 'log')).toEqual(['implement', 'fix', 'fix']);
  expect(git(dir, 'show', '--name-only', '--format=')).toBe('src/math.js');
  const shelved = git(dir, 'for-each-ref', '--format=%(refname)', 'refs/countersign/shelved');
  expect(git(dir, 'show', `${shelved}:src/half-done.js`)).toBe('unfinished');
});

test('a linter that crashes at the base too is said to have checked nothing, with its output', async () => {
  const commands = [{ kind: 'lint', command: 'echo "Cannot load its rules"; exit 2' }];
  const { findings } = await (await withBaseline(PROJECT, { commands })).after();
  expect(findings).toMatchObject([
    { rule: 'known-failure', message: expect.stringMatching(/may have checked nothing\.\nCannot load its rules/) },
  ]);
});
