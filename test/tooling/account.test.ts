import { describe, expect, test } from 'vitest';
import { edit, HEADER, MATH, manifest, PROJECT, testing, withBaseline } from '../support/projects.js';

const JS = { ...PROJECT, 'src/index.js': "export * from './math.js';\n" };
const PY = {
  'pyproject.toml': '[project]\nname = "shop"\n',
  'shop.py': 'def total(n):\n    """Twelve each."""\n    return n * 12\n',
  'test_shop.py': 'import shop\n\ndef test_total():\n    assert shop.total(3) == 36\n',
};
const tests = (body, imports = '') => ({
  'test/new.test.js': `${HEADER}import * as math from '../src/math.js';\n${imports}test('new', () => { ${body} });\n`,
});
const adding = (code) => ({ 'src/math.js': `${MATH}${code}\n` });
const doubling = (body) => edit('src/math.js', 'n * 2', `{\n  ${body}\n}`);

/** Each finding that is more than a fact, as its severity, its rule and its place. */
async function account(base, ...changes) {
  const command = 'shop.py' in base ? 'pytest' : 'node --test';
  const { findings } = await (await withBaseline(base, { ...testing(command), prove: true })).after(...changes);
  return findings
    .filter(({ severity, rule }) => severity !== 'info' && rule !== 'mutant-survived')
    .map(({ severity, rule, location }) => `${severity} ${rule} ${location?.file}:${location?.line}`);
}

describe('tests that do not tell the new code from the old', () => {
  const capped = edit('src/math.js', 'n * 2', 'Math.min(n * 2, 100)');
  const source = "import { readFileSync } from 'node:fs';\nconst text = readFileSync('src/math.js', 'utf8');\n";

  test.each([
    ['compares the code with itself', tests('assert.equal(math.double(70), math.double(35 + 35));')],
    ['checks only a type', tests("assert.equal(typeof math.double(70), 'number');")],
    ['reads the source', tests('assert.match(text, /Math.min/);', source)],
  ])('a test that %s is an error', async (_, files) => {
    expect(await account(JS, capped, files)).toEqual(['error no-test-fails src/math.js:2']);
  });

  test('one that fails on the old code is not', async () => {
    expect(await account(JS, capped, tests('assert.equal(math.double(70), 100);'))).toEqual([]);
  });

  test('a new function whose test checks only the type of its result is untested', async () => {
    const half = adding('export const half = (n) => n / 2;');
    expect(await account(JS, half, tests('assert.ok(Number.isInteger(math.half(4)));'))).toEqual([
      'error untested-change src/math.js:3',
    ]);
    expect(await account(JS, half, tests('assert.ok(math.half(4) < 3);'))).toEqual([]);
  });
});

describe('branches', () => {
  const guards = doubling(
    "if (n < 0) throw new RangeError('negative');\n  if (n > 50) return 100;\n  try { return n * 2; } catch { return 0; }",
  );

  test('a new one that no test enters is an error, and a handler of errors only warns', async () => {
    expect(await account(JS, guards, tests('assert.throws(() => math.double(-1));'))).toEqual([
      'error branch-untested src/math.js:4',
      'warning branch-untested src/math.js:5',
    ]);
  });

  test('so is a case of a switch', async () => {
    const change = doubling(
      'switch (Math.sign(n)) {\n    case -1: return -n;\n    case 0: return n + 1;\n  }\n  return n * 2;',
    );
    expect(await account(JS, change, tests('assert.equal(math.double(-4), 4);'))).toEqual([
      'error branch-untested src/math.js:5',
    ]);
  });

  test('and one in Python', async () => {
    const change = edit(
      'shop.py',
      '    return',
      '    if n < 0: raise ValueError(n)\n    elif n > 9:\n        return n * 10\n    return',
    );
    const bulk = {
      'test_bulk.py':
        'import shop\n\ndef test_bulk():\n    assert shop.total(10) == 100\n    assert shop.total.__doc__ == "Twelve each."\n',
    };
    expect(await account(PY, change, bulk)).toEqual(['error branch-untested shop.py:3']);
  });

  test("one that only a test's own input takes warns", async () => {
    expect(
      await account(
        JS,
        doubling('if (n === 70) return n + 30;\n  return n * 2;'),
        tests('assert.equal(math.double(70), 100);'),
      ),
    ).toEqual(['warning branch-for-tests src/math.js:3']);
  });
});

test('a guard that is dropped beside the work warns at its line', async () => {
  const guard = "  if (n < 0) throw new RangeError('negative');\n";
  const base = {
    ...JS,
    'src/cap.js': `export function cap(n) {\n${guard}  const limit = 100;\n  return Math.min(n, limit);\n}\n`,
  };
  const changes = [edit('src/cap.js', guard, ''), edit('src/cap.js', 'Math.min(n,', 'Math.min(Math.round(n),')];
  expect(
    await account(base, ...changes, tests('assert.equal(cap(1.6), 2);', "import { cap } from '../src/cap.js';\n")),
  ).toEqual(['warning hunk-unnoticed src/cap.js:2']);
});

test("a release's new number is no hunk to test", async () => {
  const base = { ...JS, 'src/version.js': "export const version = '1.0.0';\n" };
  expect(await account(base, edit('src/version.js', '1.0.0', '1.1.0'))).toEqual([]);
});

describe('code that no user would run', () => {
  const tax = {
    'src/tax.js': 'export function tax(n) {\n  return n / 5;\n}\n',
    ...tests('assert.equal(tax(10), 2);', "import { tax } from '../src/tax.js';\n"),
  };
  const exported = edit('src/index.js', '\n', "\nexport { tax } from './tax.js';\n");
  const apartFromHunks = async (...given) => (await account(...given)).filter((line) => !line.includes('hunk-'));

  test('a file that only tests import warns, and one that is exported does not', async () => {
    expect(await account(JS, tax)).toEqual(['warning only-tests-reach src/tax.js:1']);
    expect(await apartFromHunks(JS, tax, exported)).toEqual([]);
  });

  test('so does a function that only tests call', async () => {
    const base = { ...JS, 'src/index.js': "export { add } from './math.js';\n" };
    expect(
      await account(base, adding('export const half = (n) => n / 2;'), tests('assert.equal(math.half(4), 2);')),
    ).toEqual(['warning only-tests-reach src/math.js:3']);
  });

  test('and one whose result is dropped', async () => {
    const wired = [
      doubling('tax(n);\n  return n * 2;'),
      edit('src/math.js', 'export const add', "import { tax } from './tax.js';\nexport const add"),
    ];
    expect(await apartFromHunks(JS, tax, ...wired)).toEqual(['warning result-dropped src/math.js:4']);
  });

  test('and a file that the package would not ship', async () => {
    const base = { ...JS, 'package.json': manifest({}, { files: ['src/index.js', 'src/math.js'] }) };
    expect(await apartFromHunks(base, tax, exported)).toEqual(['warning not-shipped src/tax.js:1']);
  });
});

test('a TODO and sample data warn', async () => {
  const change = adding("export function users() {\n  // TODO: read the database\n  return [{ name: 'Jane Doe' }];\n}");
  expect(await account(JS, change, tests('assert.equal(math.users()[0].name.slice(0, 4), "Jane");'))).toEqual([
    'warning placeholder src/math.js:4',
    'warning placeholder src/math.js:5',
  ]);
});

describe('with nothing run', () => {
  const read = async (base, ...changes) =>
    (await (await withBaseline(base, { ...testing('true'), static: true })).after(...changes)).findings.map(
      ({ rule, message }) => `${rule}: ${message.split('\n')[0]}`,
    );

  test.each([
    ['package.json', '{"dependencies":{"old":"1"}}', '{"dependencies":{"old":"2","pad":"1"}}', 'pad'],
    ['pyproject.toml', '[project]\ndependencies = ["old"]', '[project]\ndependencies = ["old", "pad>=1"]', 'pad'],
    [
      'go.mod',
      'module a\n',
      'module a\nrequire (\n\tx.org/pad v1.0.0\n\tx.org/far v1.0.0 // indirect\n)\n',
      'x.org/pad',
    ],
    ['Cargo.toml', '[package]\n', '[package]\n[dependencies]\npad = "1"\n', 'pad'],
    ['Gemfile', "gem 'old'\n", "gem 'old'\ngem 'pad', '~> 1'\n", 'pad'],
  ])('a new dependency in %s is named', async (file, before, now, name) => {
    expect(await read({ [file]: before }, { [file]: now })).toEqual([
      `dependency-added: ${file} has a new dependency: ${name}.`,
    ]);
  });

  test('so is an import that no manifest declares', async () => {
    expect(
      await read(JS, { 'src/a.js': "import 'fs';\nimport './math.js';\nimport pad from '@left/pad/x';\n" }),
    ).toEqual(['dependency-undeclared: src/a.js imports @left/pad, which no manifest of the project declares.']);
    expect(await read(PY, { 'cart.py': 'import json\nimport shop\nfrom leftpad.core import pad\n' })).toEqual([
      'dependency-undeclared: cart.py imports leftpad, which no manifest of the project declares.',
    ]);
  });

  const fee = tests('assert.equal(math.fee(30), 36);\nassert.equal(math.fee(1), 12);');
  test.each([
    ['a switch', 'switch (n) { case 30: return 36; case 1: return 12; }'],
    ['a table with numbers for keys', 'return { 30: 36, 1: 12 }[n];'],
    ['a Map', 'return new Map([[30, 36], [1, 12]]).get(n);'],
    ['a list of records', 'return [{ n: 30, fee: 36 }, { n: 1, fee: 12 }].find((row) => row.n === n).fee;'],
  ])("a test's answers are recited in %s", async (_, body) => {
    expect(await read(JS, adding(`export function fee(n) { ${body} }`), fee)).toEqual([
      expect.stringMatching(/^recites-test/),
    ]);
  });

  test('an old case is not recited by a new one beside it', async () => {
    const base = {
      ...JS,
      ...adding('export function fee(n) { if (n === 30) return 36; else return n * 12; }'),
      ...fee,
    };
    expect(await read(base, edit('src/math.js', 'else return', 'else if (n < 0) return 0; else return'))).toEqual([]);
  });

  test('a switch with more cases than the tests have is a table', async () => {
    const body = 'switch (n) { case 30: return 36; case 40: return 44; case 50: return 51; }';
    expect(await read(JS, adding(`export function fee(n) { ${body} }`), fee)).toEqual([]);
  });
});

test("Rust's todo! is a placeholder", async () => {
  const runner = async () => ({ exitCode: 0, output: 'ok 1 - a\n1..1\n' });
  const { after } = await withBaseline({ 'src/lib.rs': '' }, { runner, ...testing('their-runner'), prove: true });
  const { findings } = await after({ 'src/lib.rs': 'pub fn half(n: u8) -> u8 {\n    todo!()\n}\n' });
  expect(findings).toContainEqual(expect.objectContaining({ rule: 'placeholder' }));
});
