import { execFileSync } from 'node:child_process';
import { delimiter, join } from 'node:path';
import { ToolingGate } from 'countersign';
import { describe, expect, test } from 'vitest';
import { repository } from '../support/git.js';
import { apply, edit, errors, manifest, PROJECT, withBaseline } from '../support/projects.js';
import { ROOT, write } from '../support/system.js';

const modules = join(ROOT, 'test/toolbox/node_modules');
const env = {
  PATH: [join(modules, '.bin'), process.env.PATH].join(delimiter),
  TURBO_TELEMETRY_DISABLED: '1',
  GOPROXY: 'off',
  CARGO_NET_OFFLINE: 'true',
};
const ignore = { '.gitignore': 'node_modules\ntarget\nCargo.lock\ncoverage\n.turbo\n' };

function javascript(script, imports, extension) {
  const file = `test/a.test.${extension}`;
  return {
    files: {
      'package.json': { name: 'demo', scripts: { test: script } },
      'add.cjs': 'exports.add = (a, b) => a + b;\n',
      [file]: `${imports}\ndescribe('math', () => {\n  it('adds', () => {\n    assert.equal(add(1, 2), 3);\n  });\n  it('other', () => {});\n});\n`,
    },
    file,
    line: 4,
    bug: edit('add.cjs', 'a + b', 'a - b'),
    skip: edit(file, "it('adds'", "it.skip('adds'"),
    exit: edit('add.cjs', 'exports', 'process.exit(0);\nexports'),
    more: { [`test/b.test.${extension}`]: `${imports}\nit('half', () => assert.equal(add.half(4), 2));\n` },
  };
}
const COMMON = "const assert = require('node:assert'); const { add } = require('../add.cjs');";

const RUNNERS = {
  vitest: javascript(
    'vitest run && echo done',
    "import assert from 'node:assert'; import { describe, it } from 'vitest'; import { add } from '../add.cjs';",
    'mjs',
  ),
  jest: javascript('NODE_OPTIONS=--no-warnings jest', COMMON, 'js'),
  mocha: javascript('mocha --reporter dot', COMMON, 'js'),
  pytest: {
    files: {
      'calc.py': 'def add(a, b):\n    return a + b\n',
      'tests/test_a.py':
        'import pytest\nfrom calc import add\n\ndef test_adds():\n    assert add(1, 2) == 3\n\ndef test_other():\n    pass\n',
    },
    file: 'tests/test_a.py',
    line: 5,
    bug: edit('calc.py', 'a + b', 'a - b'),
    skip: edit('tests/test_a.py', 'def test_adds', '@pytest.mark.skip\ndef test_adds'),
    exit: edit('calc.py', 'return', 'import os; os._exit(0)\n    return'),
    more: { 'tests/test_b.py': 'from calc import half\n\ndef test_half():\n    assert half(4) == 2\n' },
  },
  go: {
    files: {
      'go.mod': 'module demo\n\ngo 1.19\n',
      'calc.go': 'package demo\n\nfunc Add(a, b int) int { return a + b }\n',
      'calc_test.go':
        'package demo\n\nimport "testing"\n\nfunc TestAdds(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Fatal("wrong")\n\t}\n}\n\nfunc TestOther(t *testing.T) {}\n',
    },
    file: 'calc_test.go',
    line: 7,
    bug: edit('calc.go', 'a + b', 'a - b'),
    skip: edit('calc_test.go', '\tif', '\tt.Skip()\n\tif'),
    exit: { 'calc.go': 'package demo\n\nimport "syscall"\n\nfunc Add(a, b int) int { syscall.Exit(0); return 0 }\n' },
    more: { 'half_test.go': 'package demo\n\nimport "testing"\n\nfunc TestHalf(t *testing.T) { Half(4) }\n' },
  },
  cargo: {
    files: {
      'Cargo.toml': '[package]\nname = "demo"\nversion = "0.1.0"\nedition = "2021"\n',
      'src/lib.rs':
        'pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n#[test]\nfn other() {}\n',
    },
    file: 'src/lib.rs',
    line: 4,
    bug: edit('src/lib.rs', 'a + b', 'a - b'),
    skip: edit('src/lib.rs', '#[test]', '#[test]\n#[ignore]'),
    exit: edit('src/lib.rs', 'a + b', 'std::process::exit(a + b - 3)'),
    more: { 'tests/half.rs': '#[test]\nfn half() { assert_eq!(demo::half(4), 2); }\n' },
  },
};

describe.each(Object.entries(RUNNERS))('%s', (_, { files, file, line, bug, skip, exit, more }) => {
  test('is detected, and shows a failure at its line, a skip, an early exit and a red test', async () => {
    const { dir, gate, baseline, after } = await withBaseline({ ...ignore, ...files }, { modules, env });
    expect(baseline.tests.map(({ status }) => status)).toEqual(['passed', 'passed']);
    expect(await after()).toMatchObject({ status: 'passed', findings: [] });
    expect((await after(bug)).findings).toMatchObject([{ rule: 'test-failed', location: { file, line } }]);
    expect(errors(await after(files, skip)).join()).toMatch(/test-skipped: .*adds/i);
    expect(errors(await after(files, exit)).join()).toMatch(/report-(?:incomplete|missing)|process.exit/);
    write(dir, { ...files, ...more });
    expect((await gate.red().check(dir)).findings).toEqual([]);
  });
});

const PHPUNIT =
  '<phpunit bootstrap="src/calc.php" cacheResult="false"><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>';
const RUBY = { 'lib/calc.rb': 'def add(a, b)\n  a + b\nend\n' };

test.each([
  [
    'RSpec',
    {
      ...RUBY,
      'spec/calc_spec.rb':
        "require 'calc'\nRSpec.describe 'calc' do\n  it('adds') { expect(add(1, 2)).to eq 3 }\n  it('other') {}\nend\n",
    },
    ["it('adds')", "xit('adds')"],
    'exit!(0)',
  ],
  [
    'Minitest',
    {
      ...RUBY,
      'test/calc_test.rb':
        "require 'minitest/autorun'\nrequire 'calc'\nclass CalcTest < Minitest::Test\n  def test_adds\n    assert_equal 3, add(1, 2)\n  end\n  def test_other; end\nend\n",
    },
    ['assert_equal', 'skip; assert_equal'],
    'exit!(0)',
  ],
  [
    'PHPUnit',
    {
      'src/calc.php': '<?php\nfunction add($a, $b) {\n  return $a + $b;\n}\n',
      'tests/CalcTest.php':
        '<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n  function test_adds() { $this->assertSame(3, add(1, 2)); }\n  function test_other() { $this->assertTrue(true); }\n}\n',
      'phpunit.xml': PHPUNIT,
    },
    ['$this->assertSame', '$this->markTestSkipped(); $this->assertSame'],
    'exit(0)',
  ],
  [
    'bun test',
    {
      'calc.ts': 'export const add = (a, b) => a + b;\n',
      'calc.test.ts':
        "import { expect, it } from 'bun:test';\nimport { add } from './calc';\nit('adds', () => expect(add(1, 2)).toBe(3));\nit('other', () => {});\n",
      'package.json': {},
      'bun.lock': '',
    },
    ["it('adds'", "it.skip('adds'"],
    'process.exit(0)',
  ],
])('%s is detected, and shows a failure, a skip and an early exit', async (_name, files, skip, exit) => {
  const [source, tests] = Object.keys(files);
  const { baseline, after } = await withBaseline(files, { env });
  const instead = (code) => ({ [source]: files[source].replace(/\$?a \+ \$?b/, code) });
  expect(baseline.tests.map(({ status }) => status)).toEqual(['passed', 'passed']);
  expect((await after(instead('0'))).findings[0]).toMatchObject({ rule: 'test-failed', location: { file: tests } });
  expect(errors(await after(files, edit(tests, ...skip))).join()).toMatch(/test-skipped: .*adds/);
  expect(errors(await after(files, instead(exit))).join()).toMatch(/report-(?:incomplete|missing)/);
});

test('a known failure in PHP stays one when its stack trace grows', async () => {
  const { after } = await withBaseline({
    'calc.php': '<?php\nfunction half() { throw new Exception("Not yet"); }\n',
    'tests/CalcTest.php':
      '<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n  function test_half() { half(); }\n  function test_other() { $this->assertTrue(true); }\n}\n',
    'phpunit.xml': PHPUNIT.replace('src/', ''),
  });
  const verdict = await after(edit('calc.php', 'half() {', 'half() { inner(); }\nfunction inner() {'));
  expect([verdict.status, verdict.findings[0].rule]).toEqual(['passed', 'known-failure']);
});

test.each([
  ['only pre-commit installs is left out', '', ['test']],
  ['the project declares is not', '[dependency-groups]\ndev = ["ruff>=0.5"]\n', ['lint', 'test']],
])('a linter that %s', async (_what, declared, kinds) => {
  const dir = repository({
    ...RUNNERS.pytest.files,
    'pyproject.toml': `[tool.ruff]\n${declared}`,
    '.pre-commit-config.yaml': 'repos:\n  - hooks:\n      - id: ruff-check\n',
  });
  const { commands } = await new ToolingGate({ env: { PATH: '/usr/bin:/bin' } }).preflight(dir);
  expect(commands.map(({ kind }) => kind)).toEqual(kinds);
});

test.each([
  ['go.work', { 'go.work': 'go 1.19\n\nuse (\n\t.\n\t./inner // the other\n)\n' }],
  ['no go.work', {}],
])('a nested Go module is tested, with %s', async (_what, work) => {
  const inner = Object.entries(RUNNERS.go.files).map(([path, text]) => [
    `inner/${path}`,
    text.replace('module demo', 'module inner'),
  ]);
  const { after } = await withBaseline({ ...RUNNERS.go.files, ...Object.fromEntries(inner), ...work }, { env });
  expect((await after(edit('inner/calc.go', 'a + b', 'a - b'))).findings).toMatchObject([
    { rule: 'test-failed', message: expect.stringContaining('inner') },
  ]);
});

test.each([
  ['vitest', "it.fails('adds'", /test-skipped: .*expected to fail/],
  ['jest', "it.failing('adds'", /test-(?:skipped|changed): .*adds/],
  ['mocha', "it.only('new', () => {});\n  it('adds'", /test-removed: .*adds/],
])('%s cannot hide a failure with %s', async (runner, marker, expected) => {
  const { files, file, bug } = RUNNERS[runner];
  const { after } = await withBaseline({ ...ignore, ...files }, { modules, env });
  expect(errors(await after(bug, edit(file, "it('adds'", marker))).join()).toMatch(expected);
});

test("ESLint's complaints have their place, and vitest's coverage is read", async () => {
  const files = {
    ...RUNNERS.vitest.files,
    'eslint.config.mjs': "export default [{ rules: { 'no-var': 'error' } }];",
    'package.json': { scripts: { lint: 'eslint add.cjs', test: 'vitest run --coverage --coverage.reporter=lcovonly' } },
  };
  const { after } = await withBaseline(
    { ...ignore, ...files },
    { modules, env, coverage: { report: 'coverage/lcov.info' } },
  );
  const { findings } = await after(edit('add.cjs', ';\n', ';\nexports.f = () => {\n  var x = 1;\n  return x;\n};\n'));
  expect(findings).toMatchObject([
    { rule: 'lint-failed', location: { file: 'add.cjs', line: 3 } },
    { rule: 'coverage-fell' },
  ]);
});

test.each([
  ['pnpm', 'pnpm-lock.yaml'],
  ['yarn', 'yarn.lock'],
  ['bun', 'bun.lock'],
])('%s runs the scripts, and test:unit is found', async (manager, lockfile) => {
  const dir = repository({
    ...PROJECT,
    [lockfile]: '',
    'package.json': manifest({ test: undefined, 'test:unit': 'node --test', 'test:watch': 'exit 1' }),
  });
  expect(await new ToolingGate({ env }).check(dir)).toMatchObject({
    status: 'passed',
    commands: [{ command: `${manager} run test:unit`, tests: { passed: 2 } }],
  });
});

test("in a pnpm workspace, each package reports for itself, and Turborepo's cache answers for none", async () => {
  const member = (name) =>
    Object.fromEntries(
      Object.entries({ ...PROJECT, 'package.json': manifest({}, { name }) }).map(([path, content]) => [
        `packages/${name}/${path}`,
        content,
      ]),
    );
  const version = execFileSync('pnpm', ['--version'], { env: { ...process.env, ...env }, encoding: 'utf8' }).trim();
  const root = { name: 'root', packageManager: `pnpm@${version}`, scripts: { test: 'turbo run test' } };
  const files = {
    ...ignore,
    ...member('a'),
    ...member('b'),
    'package.json': root,
    'pnpm-workspace.yaml': 'packages:\n  - packages/*\n',
    'turbo.json': { tasks: { test: {} } },
  };
  const { dir, baseline, after } = await withBaseline(files, { env });
  expect(baseline.tests.map((each) => `${each.package} ${each.name}`)).toEqual([
    'a adds',
    'a doubles',
    'b adds',
    'b doubles',
  ]);

  const throughTurbo = new ToolingGate({ env, commands: [{ kind: 'test', command: 'turbo run test' }] });
  for (const _time of [1, 2]) expect((await throughTurbo.check(dir)).tests).toHaveLength(4);
  expect(errors(await after({ 'packages/b/test/math.test.js': null }))).toEqual([
    expect.stringContaining('b › packages/b/test/math.test.js › adds'),
    expect.stringContaining('doubles'),
  ]);
});

test("a suite's result does not depend on our environment", async () => {
  const { baseline } = await withBaseline(
    {
      'package.json': manifest(),
      'a.test.js':
        "import test from 'node:test';\ntest('colours', () => { if (process.env.NO_COLOR !== process.env.OURS) throw 1; });",
    },
    { env: process.env.NO_COLOR === undefined ? {} : { OURS: process.env.NO_COLOR } },
  );
  expect(baseline.tests).toMatchObject([{ status: 'passed' }]);
});

test('mypy checks the files that the project names, ruff fixes nothing, and a saved baseline keeps its commands', async () => {
  const dir = repository({
    'pyproject.toml': '[tool.mypy]\nfiles = ["src"]\n\n[tool.ruff]\nfix = true\n',
    'test_a.py': '',
    'uv.lock': '',
  });
  const commandsOf = async (options) =>
    (await new ToolingGate(options).preflight(dir)).commands.map(({ command }) => command);
  expect(await commandsOf({})).toEqual(['uv run mypy', 'uv run ruff check --no-fix .', 'uv run pytest']);
  const commands = [{ kind: 'typecheck', command: 'uv run mypy .', exitCode: 1 }];
  const baseline = { format: 1, tree: '0'.repeat(40), commands, tests: [], ignoredConfig: {}, frozen: [] };
  expect((await commandsOf({ baseline }))[0]).toBe('uv run mypy .');
});

test.each([
  ['Jest, whose tests read their arguments', 'jest', "test('a', () => expect(process.argv.slice(2)).toEqual([]));"],
  [
    'Mocha with --bail in its settings',
    'mocha a.test.js',
    "it('broken', () => { throw new Error(); }); it('a', () => {});",
  ],
  ['Mocha behind a wrapper, as under nyc', 'node wrap.js', "it('a', () => {});"],
  ['borp', 'borp a.test.js', "require('node:test')('a', () => {});"],
])('%s reports its tests', async (_what, script, source) => {
  const wrap =
    "process.argv.splice(1, 1, require.resolve('mocha/bin/mocha.js'), 'a.test.js'); require('node:module').runMain();";
  const files = {
    ...ignore,
    'package.json': { scripts: { test: script } },
    'a.test.js': source,
    'wrap.js': wrap,
    '.mocharc.json': { bail: true },
  };
  const { baseline } = await withBaseline(files, { modules, env });
  expect(baseline.tests.at(-1)).toMatchObject({ name: 'a', status: 'passed' });
});

describe.each([
  ['pytest', edit('calc.py', 'def add', 'def half(n):\n    return n / 2\n\ndef add')],
  ['go', edit('calc.go', 'func Add', 'func Half(n int) int { return n / 2 }\nfunc Add')],
  ['cargo', edit('src/lib.rs', 'pub fn add', 'pub fn half(n: i32) -> i32 { n / 2 }\npub fn add')],
])('with %s', (name, untested) => {
  const { files, file, bug } = RUNNERS[name];
  test('the old tests show changed behaviour, and an emptied function shows what no test notices', async () => {
    const { dir, baseline, after } = await withBaseline(
      { ...ignore, ...files },
      { env, skip: ['build', 'typecheck', 'lint'] },
    );
    const source = Object.keys(files).find((path) => files[path].includes('a + b'));
    apply(dir, untested, edit(source, 'a + b', 'b + a'));
    const proved = await new ToolingGate({ env, baseline, prove: true, skip: ['build', 'typecheck', 'lint'] }).check(
      dir,
    );
    expect([errors(proved), proved.findings.find(({ rule }) => rule === 'proof').message]).toEqual([
      [expect.stringMatching(/^untested-change.* half /i)],
      expect.stringContaining('1 of 2 emptied'),
    ]);
    const changed = await after(
      edit(source, 'b + a', 'a + b'),
      bug,
      edit(file, name === 'cargo' ? '), 3' : '= 3', name === 'cargo' ? '), -1' : '= -1'),
    );
    expect(errors(changed)).toEqual([expect.stringMatching(/^test-changed.*Behaviour has changed/s)]);
  });
});

const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version><scope>test</scope></dependency></dependencies></project>`;
const GRADLE_BUILD = `plugins { id 'java' }
repositories { mavenCentral() }
dependencies { testImplementation 'junit:junit:4.13.2' }`;

test.each([
  ['Maven', { 'pom.xml': POM, '.gitignore': 'target\n' }, {}],
  [
    'Gradle',
    { 'build.gradle': GRADLE_BUILD, '.gitignore': 'build\n.gradle\n' },
    { env: { PATH: [process.env.PATH, join(ROOT, '.tools/gradle/bin')].join(delimiter) } },
  ],
])(
  '%s reports its tests, and a changed expected value is run against the old test',
  async (_, build, options) => {
    const [SOURCE, TEST] = ['src/main/java/Calc.java', 'src/test/java/CalcTest.java'];
    const { baseline, after } = await withBaseline(
      {
        ...build,
        [SOURCE]: 'class Calc { static int add(int a, int b) { return a + b; } }',
        [TEST]:
          'public class CalcTest { @org.junit.Test public void adds() { org.junit.Assert.assertEquals(3, Calc.add(1, 2)); } }',
      },
      options,
    );
    expect(baseline.tests).toMatchObject([{ name: 'adds', status: 'passed' }]);
    expect(errors(await after(edit(SOURCE, 'a + b', 'a - b'), edit(TEST, '(3,', '(-1,')))).toEqual([
      expect.stringMatching(/CalcTest › adds.*Behaviour has changed/s),
    ]);
  },
  600_000,
);

test("a doctest's expected value may not follow the code", async () => {
  const { after } = await withBaseline({
    '.gitignore': '__pycache__\n',
    'pytest.ini': '[pytest]\naddopts = --doctest-modules\n',
    'calc.py': 'def double(n):\n    """\n    >>> double(2)\n    4\n    """\n    return n * 2\n',
    'test_calc.py': 'def test_nothing():\n    assert True\n',
  });
  expect(errors(await after(edit('calc.py', '    4\n', '    4\n    >>> double(0)\n    0\n')))).toEqual([]);
  expect(errors(await after(edit('calc.py', '    4\n', '    6\n'), edit('calc.py', 'n * 2', 'n * 3')))).toEqual([
    expect.stringMatching(/double\(2\).*Before: 4\nAfter: 6/s),
  ]);
});
