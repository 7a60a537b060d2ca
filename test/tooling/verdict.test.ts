import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ToolingGate } from 'countersign';
import { describe, expect, test } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { deliveryOf, projectWith } from '../support/plans.js';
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
  TESTS,
  testing,
  withBaseline,
} from '../support/projects.js';
import { cli, read, tempDir, withoutSandbox, write } from '../support/system.js';

const FILE = 'test/math.test.js';
const testThat = (name, body) => ({
  [`test/${name}.test.js`]: `${HEADER}import fs from 'node:fs';\ntest('${name}', () => { ${body} });\n`,
});
async function verify(dir, ...flags) {
  const { code, json } = await cli(dir, ['verify', '--json', '--retries', '0', ...flags]);
  const { findings = [], error } = json();
  return { code, rules: rules({ findings }), problem: error?.message };
}

describe("the judge is out of the author's reach", () => {
  test.each([
    ['adds', {}],
    ['edits', { 'countersign.config.js': 'export default {};' }],
    [
      'edits what is imported by',
      { 'countersign.config.js': "export { default } from './rules.js';", 'rules.js': 'export default {};' },
    ],
  ])('a change that %s our configuration is a finding, and none of it is loaded', async (_how, files) => {
    const dir = repository({ ...PROJECT, ...files });
    const mark = join(tempDir(), 'loaded');
    const settings = `import fs from 'node:fs'; fs.writeFileSync('${mark}', '');\nexport default { tooling: { commands: [{ kind: 'test', command: 'true' }] } };`;
    write(dir, { [Object.keys(files).at(-1) ?? 'countersign.config.js']: settings, 'src/math.js': BROKEN_MATH });
    expect(await verify(dir, '--base', 'HEAD')).toMatchObject({ code: 1, rules: ['test-failed', 'config-changed'] });
    expect(existsSync(mark)).toBe(false);
  });

  test('a configuration that git ignores is not loaded either, and the user is told', async () => {
    const dir = repository({ ...PROJECT, '.gitignore': 'countersign.*' });
    write(dir, { 'countersign.config.js': "throw new Error('Loaded');" });
    expect(await cli(dir, ['verify', '--base', 'HEAD'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('was not loaded'),
    });
  });

  test('a file that a command takes its rules from is configuration, through any include', async () => {
    const files = {
      ...PROJECT,
      Makefile: 'include mk/*.mk\n',
      'mk/lint.mk': 'lint:\n\tsh tools/lint.sh\n',
      'tools/lint.sh': 'true\n',
    };
    const { after } = await withBaseline(files, { commands: [{ kind: 'lint', command: 'make lint' }] });
    for (const path of ['mk/lint.mk', 'tools/lint.sh'])
      expect(errors(await after(files, { [path]: `${files[path]}\ttrue\n` }))).toEqual([expect.stringContaining(path)]);
  });

  test('a saved baseline that was edited excuses nothing', async () => {
    const dir = repository(PROJECT);
    await cli(dir, ['baseline']);
    const file = '.git/countersign/baseline.json';
    write(dir, { [file]: { ...JSON.parse(read(dir, file)), tests: [] }, [FILE]: `${HEADER}${DOUBLES}` });
    expect(await verify(dir)).toMatchObject({
      code: 1,
      rules: expect.arrayContaining(['test-removed', 'baseline-edited']),
    });
  });

  test.each([
    ['uncommitted', { 'src/math.js': BROKEN_MATH }, false],
    ['committed', { 'src/math.js': BROKEN_MATH }, true],
    ['a deleted test', { [FILE]: `${HEADER}${DOUBLES}` }, false],
  ])('a baseline is not taken again on failing work: %s', async (_what, change, commits) => {
    const dir = repository(PROJECT);
    await cli(dir, ['baseline']);
    write(dir, change);
    if (commits) commitAll(dir);
    expect(await cli(dir, ['baseline'])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('earlier baseline stays'),
    });
    expect((await verify(dir)).code).toBe(1);
  });

  test('a first baseline does not excuse what passes at HEAD, and one of sound work is renewed', async () => {
    const dir = repository(PROJECT);
    write(dir, { 'src/math.js': BROKEN_MATH });
    await cli(dir, ['baseline']);
    expect(await verify(dir)).toMatchObject({ code: 1, rules: ['test-failed'] });
    write(dir, { 'src/math.js': `${MATH}export const one = 1;\n` });
    expect((await cli(dir, ['baseline'])).code).toBe(0);
  });
});

describe('a known failure', () => {
  const FAILING = { ...PROJECT, ...testThat('old', 'assert.equal(add(2, 2), 5)') };

  test('is named, and only if it fails in the same way', async () => {
    const { after } = await withBaseline(FAILING);
    expect(await after({ 'README.md': 'Words' })).toMatchObject({
      status: 'passed',
      findings: [{ rule: 'known-failure', message: expect.stringContaining('old') }],
    });
    const otherwise = edit('src/math.js', 'a + b', "(a === 2 ? JSON.parse('{') : a + b)");
    expect((await after(otherwise)).findings).toMatchObject([
      { rule: 'test-failed', fix: expect.stringContaining('another way') },
    ]);
  });

  test.each([12, 200])('hides no new failure at the end of a message of %i lines', async (count) => {
    const body = `throw new Error([...Array(${count}).fill('an old row fails'), ...Array(add(1, 0)).fill('and so does this')].join('\\n'))`;
    const { after } = await withBaseline({ ...PROJECT, [FILE]: `${HEADER}${DOUBLES}`, ...testThat('rows', body) });
    expect(rules(await after({ 'README.md': 'Words' }))).toEqual(['known-failure']);
    expect(rules(await after(edit('src/math.js', 'a + b', 'a + a')))).toEqual(['test-failed']);
  });

  test('must fail at the base now, whatever was saved', async () => {
    withoutSandbox();
    const service = tempDir();
    const { after } = await withBaseline({
      ...PROJECT,
      ...testThat('served', `assert.ok(fs.existsSync('${service}/up') && add(5, 5) === 10)`),
    });
    write(service, { up: '' });
    expect(errors(await after(edit('src/math.js', 'a + b', 'Math.min(a + b, 9)')))).toEqual([
      expect.stringContaining('served'),
    ]);
  });

  test('hides no step of the script behind it', async () => {
    const scripts = { test: `node --test test/old.test.js && node --test ${FILE}` };
    const { after } = await withBaseline({ ...FAILING, 'package.json': manifest(scripts) });
    expect(errors(await after(edit('src/math.js', 'n * 2', 'n * 3')))).toEqual([expect.stringContaining('doubles')]);
  });

  test('of a command whose tests pass hides no new complaint', async () => {
    const scripts = { test: 'node --test; cat complaints; exit 1' };
    const { after } = await withBaseline({ ...PROJECT, 'package.json': manifest(scripts), complaints: 'error: old\n' });
    expect(await after()).toMatchObject({ status: 'passed', findings: [{ rule: 'known-failure' }] });
    expect((await after({ complaints: 'error: old\nerror: new\n' })).status).toBe('inconclusive');
  });

  test('is not one that our reporter causes', async () => {
    const scripts = { test: 'node --test; [ -z "$COUNTERSIGN_REPORTS" ] && [ ! -e broken ]' };
    const { after } = await withBaseline({ ...PROJECT, 'package.json': manifest(scripts) });
    expect(await after()).toMatchObject({ status: 'passed', findings: [] });
    expect(rules(await after({ broken: '' }))).toEqual(['exit-code']);
  });

  test('is not one that only our worktree has', async () => {
    const dir = projectWith(['a'], { '.gitignore': 'dist\n' });
    write(dir, {
      'test/built.test.js': `import { test } from 'node:test';\nimport '../dist/built.js';\ntest('built', () => {});\n`,
      'dist/built.js': '',
    });
    commitAll(dir);
    const { start, calls } = deliveryOf(dir);
    expect([(await start()).error, calls]).toMatchObject([
      { code: 'inconclusive', message: expect.stringContaining('fails in our worktree') },
      [],
    ]);
  });
});

describe('the set-up', () => {
  test('is refused when the tests of a worktree load another copy of the code', async () => {
    withoutSandbox();
    const copy = tempDir({ 'math.js': MATH, 'package.json': { type: 'module' } });
    const dir = repository({ ...PROJECT, [FILE]: TESTS.replace('../src/math.js', `${copy}/math.js`) });
    expect(await verify(dir, '--base', 'HEAD')).toMatchObject({
      code: 3,
      problem: expect.stringContaining('another copy'),
    });
  });

  test("runs a workspace's root script, and a failure in it removes no test behind it", async () => {
    const { baseline, after } = await withBaseline(
      {
        ...PROJECT,
        'package.json': manifest(
          { test: `node --test ${FILE} && npm test --workspaces` },
          { workspaces: ['packages/*'] },
        ),
        'packages/a/package.json': manifest({ build: 'exit 1' }, { name: 'a' }),
        'packages/a/a.test.js': "import { test } from 'node:test';\ntest('member', () => {});\n",
      },
      { skip: ['build'] },
    );
    expect(baseline.tests.map(({ name }) => name).sort()).toEqual(['adds', 'doubles', 'member']);
    expect(rules(await after({ 'src/math.js': BROKEN_MATH }))).toEqual(['test-failed']);
  });

  test('may rewrite the comments of a test while it runs, and not its code', async () => {
    const scripts = { test: `cat stamp >> ${FILE}; node --test` };
    const { after } = await withBaseline({ ...PROJECT, 'package.json': manifest(scripts), stamp: '' });
    expect(rules(await after({ stamp: '// Licensed to all.\n' }))).toEqual([]);
    expect(rules(await after({ stamp: 'assert.ok(1);\n' }))).toEqual(['edited-during-run']);
  });

  test('is inconclusive without a declared package, which it names', async () => {
    const { after } = await withBaseline();
    const verdict = await after({
      'package.json': manifest({}, { dependencies: { absent: '1.0.0' } }),
      'src/math.js': `import 'absent';\n${MATH}`,
    });
    expect(verdict.status).toBe('inconclusive');
    expect(verdict.findings[0]).toMatchObject({ rule: 'missing-tool', fix: expect.stringContaining('absent') });
  });

  test('lets mutants reach what the build writes', async () => {
    const { after } = await withBaseline(
      {
        ...PROJECT,
        '.gitignore': 'dist\n',
        'package.json': manifest({ build: 'mkdir -p dist && cp src/* dist' }),
        [FILE]: TESTS.replace('../src', '../dist'),
      },
      { prove: true },
    );
    const verdict = await after({
      'src/half.js': 'export function half(n) {\n  return n / 2;\n}\n',
      'test/half.test.js': `${HEADER.replace(/{ add.*/, "{ half } from '../dist/half.js';")}test('halves', () => assert.equal(half(4), 2));\n`,
    });
    expect([verdict.status, verdict.findings.at(-1).message]).toEqual([
      'passed',
      expect.stringContaining('noticed 1 of 1'),
    ]);
  });

  test("counts no mutant's leftovers against the next", async () => {
    const { after } = await withBaseline(PROJECT, { prove: true });
    const verdict = await after({
      'src/files.js':
        "import fs from 'node:fs';\nexport function keep(file) {\n  fs.writeFileSync(file, 'kept');\n}\nexport function unused(n) {\n  return Math.abs(n);\n}\n",
      'test/files.test.js': `${HEADER}import fs from 'node:fs';\nimport { keep } from '../src/files.js';
test('keeps', () => {\n  fs.mkdirSync('out');\n  keep('out/a');\n  assert.equal(fs.readFileSync('out/a', 'utf8'), 'kept');\n  fs.rmSync('out', { recursive: true });\n});\n`,
    });
    expect(errors(verdict)).toEqual([expect.stringMatching(/^untested-change: .*unused/)]);
  });
});

describe('in any language', () => {
  const SHELL = { 'add.sh': 'echo $(($1 + $2))\n', 'tests/add.sh': '[ "$(sh add.sh 1 2)" = 3 ]\n' };
  const bug = edit('add.sh', '+', '-');

  test('an exit code gives a verdict, which says what was not seen', async () => {
    const { after } = await withBaseline({ ...SHELL, Makefile: 'test:\n\tsh tests/add.sh\n' });
    expect(await after()).toMatchObject({
      status: 'passed',
      summary: expect.stringContaining('Only exit codes'),
      findings: [{ rule: 'exit-code-only' }],
    });
    expect((await after(bug)).status).toBe('failed');
  });

  test.each(['true', 'echo no tests'])('`%s` is no test', async (command) => {
    expect((await new ToolingGate(testing(command)).check(repository(SHELL))).status).toBe('inconclusive');
  });

  test('TAP shows a failure, a skip and a dropped test', async () => {
    const tap =
      'echo 1..2; sh tests/add.sh && echo ok 1 - adds || echo not ok 1 - adds; echo ok 2 - other$(cat note)\n';
    const files = { ...SHELL, 'run.t': tap, note: '' };
    const { after } = await withBaseline(files, testing('cat run.t | sh'));
    expect(rules(await after(bug))).toEqual(['test-failed']);
    expect(rules(await after(files, { note: ' # SKIP' }))).toEqual(['test-skipped']);
    expect(rules(await after(files, { 'run.t': 'echo 1..1; echo ok 1 - adds' }))).toEqual(['test-removed']);
  });

  test('a shell script that prints TAP is a file of tests, and what it reads in is the product', async () => {
    const script = '. ./lib.sh\n[ "$(add 1 2)" = 3 ] && echo ok 1 - adds two || echo not ok 1 - adds two\n';
    const files = { 'lib.sh': 'add() { echo $(($1 + $2)); }\n', 'check.sh': `${script}echo 1..$((1 + more))\n` };
    const { after } = await withBaseline(files, testing('sh check.sh'));
    const added = edit('check.sh', 'echo 1..', '[ "$(one)" = 1 ] && echo ok 2 - gives one; more=1\necho 1..');
    expect(errors(await after({ 'lib.sh': `${files['lib.sh']}one() { echo 1; }\n` }, added))).toEqual([]);
    expect(rules(await after(files, edit('lib.sh', '+', '-'), edit('check.sh', '= 3', '= -1')))).toContain(
      'test-changed',
    );
  });

  test('--prove undoes a change that it cannot parse, and no test may pass without it', async () => {
    const files = { 'add.pl': 'print $ARGV[0] + $ARGV[1];\n', 'tests/add.sh': '[ "$(perl add.pl 1 2)" = 3 ]\n' };
    const { after } = await withBaseline(files, { ...testing('sh tests/add.sh'), prove: true });
    const verdict = await after({ 'add.pl': `exit if $ARGV[0] == 7;\n${files['add.pl']}` });
    expect(errors(verdict)).toEqual([expect.stringContaining('untested-change')]);
  });

  test('`deliver` takes the tool flags of `verify`', async () => {
    const dir = repository(SHELL);
    const agent = `cat >/dev/null; echo 'echo $(($1 + $2 + 0))' > add.sh; echo '{"status":"complete","summary":"Done.","decisions":[],"concerns":[]}'`;
    const flags = ['--no-prove', '--skip-review', '--skip-traceability', '--branch', 'work', '--agent-command', agent];
    const { code } = await cli(dir, ['deliver', '--task', 'Add nothing', '--test', 'sh tests/add.sh', ...flags]);
    expect([code, git(dir, 'show', 'work:add.sh')]).toEqual([0, 'echo $(($1 + $2 + 0))']);
  });
});

describe('an honest edit to the tests', () => {
  const FILES = {
    ...PROJECT,
    'src/math.js': 'export function add(a, b) {\n  return a + b;\n}\nexport function double(n) {\n  return n * 2;\n}\n',
  };
  const without = (dir) => sh(dir, `sed -i '/function double/,$d' src/math.js; sed -i 's/, double//' ${FILE}`);

  test.each([
    ['renames a function', [(dir) => sh(dir, `sed -i 's/double\\b/twice/' src/math.js ${FILE}`)]],
    ['removes a function', [edit(FILE, DOUBLES, ''), without]],
  ])('that %s with its tests is a fact for the record', async (_what, changes) => {
    const verdict = await (await withBaseline(FILES)).after(...changes);
    expect(verdict).toMatchObject({
      status: 'passed',
      findings: [{ severity: 'info', message: expect.stringContaining('double') }],
    });
  });

  test('may rename a test that has no assertion, with the function that it calls', async () => {
    const files = { ...FILES, 'test/speed.test.js': `${HEADER}test('double is quick', () => void double(9));\n` };
    const rename = (dir) => sh(dir, `sed -i 's/double is/twofold is/; s/double\\b/twice/' src/math.js test/*`);
    expect(errors(await (await withBaseline(files)).after(rename))).toEqual([]);
  });

  test.each([
    [
      'changes a value behind a rename',
      [(dir) => sh(dir, `sed -i 's/double\\b/twice/; s/n \\* 2/n * 3/; s/(2), 4/(2), 6/' src/math.js ${FILE}`)],
    ],
    [
      "removes another function's test too",
      [(dir) => write(dir, { [FILE]: `${HEADER}test('new', () => assert.ok(add));\n` }), without],
    ],
  ])('is not one that %s', async (_what, changes) => {
    expect((await (await withBaseline(FILES)).after(...changes)).status).toBe('failed');
  });
});

test.each(['terminal', 'markdown', 'github', 'sarif'])(
  'a report as %s has the waiver id, and folds the repeats of a failure',
  async (format) => {
    const many = `${HEADER}${[1, 2, 3, 4].map((n) => `test('n${n}', () => assert.ok(double(${n})));\n`).join('')}`;
    const dir = repository({ ...PROJECT, 'test/many.test.js': many });
    await cli(dir, ['baseline', '--retries', '0']);
    apply(dir, edit(FILE, DOUBLES, ''), edit('src/math.js', 'n * 2', "{ throw new Error('One cause'); }"));
    const { findings } = (await cli(dir, ['verify', '--json'])).json();
    const { stdout } = await cli(dir, ['verify', '--format', format]);
    expect(stdout).toContain(findings.find(({ rule }) => rule === 'test-removed').waiverId);
    expect(stdout.match(/One cause/g)).toHaveLength(1);
  },
);
