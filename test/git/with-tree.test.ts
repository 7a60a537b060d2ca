import { existsSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Checkout } from 'countersign';
import { expect, test } from 'vitest';
import { commitAll, git, repository, sh } from '../support/git.js';
import { linesOf, node, read, tempDir, withoutSandbox, write } from '../support/system.js';

const PACKAGES = { 'node_modules/dep/index.js': 'v1', 'node_modules/dep/more.js': 'more' };
function setUp(files = {}) {
  const dir = repository({ '.gitignore': 'node_modules\n.env\nmade\n', 'lib/a.js': 'old', ...files });
  write(dir, { ...PACKAGES, '.env': 'mine' });
  return dir;
}

test('it lends any tree as a clean repository, with the packages, and without the files of the user', async () => {
  const dir = setUp();
  sh(dir, 'git tag v1 && echo new > lib/a.js && git commit -qam New && echo uncommitted > lib/b.js');
  const checkout = await Checkout.open(dir);
  const look = (there) =>
    sh(there, 'cat lib/* node_modules/dep/index.js; ls -A; git status --porcelain; git describe --tags --abbrev=0');
  expect(await checkout.withTree('HEAD~1', look)).toBe('oldv1.git\n.gitignore\nlib\nnode_modules\nv1');
  write(dir, { 'lib/a.js': 'draft' });
  expect(await checkout.withTree(await checkout.snapshot(), look)).toMatch(/^draftv1\.git/);
  expect(existsSync(await checkout.withTree('HEAD', (there) => there))).toBe(false);
});

test("nothing that a command writes reaches the user's checkout, or the next tree", async () => {
  const dir = setUp();
  symlinkSync('../lib', join(dir, 'node_modules/near'));
  symlinkSync(join(dir, 'lib'), join(dir, 'node_modules/far'));
  write(dir, { 'node_modules/.bin/tool': `echo tool >> ${dir}/lib/a.js` });
  const checkout = await Checkout.open(dir);
  const all =
    'find . -path ./.git -prune -o -type f -print | sort | xargs cat; git for-each-ref; git config --local -l';
  const [before, fresh] = [sh(dir, all), await checkout.withTree('HEAD', (there) => sh(there, all))];

  const harm = `echo near >> node_modules/near/a.js; echo far >> node_modules/far/a.js; sh node_modules/.bin/tool; cat lib/a.js
    echo v2 > node_modules/dep/index.js; touch -r node_modules/dep/more.js node_modules/dep/index.js; rm node_modules/dep/more.js
    mkdir made node_modules/extra; echo x | tee made/x node_modules/extra/x >/dev/null; git config core.hooksPath x; git add -A; git commit -qm X; git branch b`;
  expect(await checkout.withTree('HEAD', (there) => sh(there, harm))).toBe('oldnear\nfar\ntool');
  expect([sh(dir, all), await checkout.withTree('HEAD', (there) => sh(there, all))]).toEqual([before, fresh]);
});

test('packages are copied once, and again only where the user has changed them', async () => {
  const dir = setUp();
  const checkout = await Checkout.open(dir);
  const look = (there) => [
    statSync(join(there, 'node_modules/dep/more.js')).ctimeMs,
    sh(there, 'cat node_modules/*/index.js'),
  ];
  const [copiedAt] = await checkout.withTree('HEAD', look);
  write(dir, { 'node_modules/dep/index.js': 'v2', 'node_modules/other/index.js': 'new' });
  expect(await checkout.withTree('HEAD', look)).toEqual([copiedAt, 'v2new']);
});

test('trees that are lent at once are apart, and a project in a subfolder gets that folder', async () => {
  const dir = setUp({ 'lib/b.js': 'b' });
  const checkout = await Checkout.open(join(dir, 'lib'));
  const seen = await checkout.withTree('HEAD', (outer) => {
    write(outer, { 'a.js': 'outer' });
    return checkout.withTree('HEAD', (inner) => [
      read(outer, 'a.js'),
      read(inner, 'a.js'),
      read(inner, '../node_modules/dep/index.js'),
    ]);
  });
  expect(seen).toEqual(['outer', 'old', 'v1']);
});

test('`carry` and `setup` cover other projects, and a setup that fails is inconclusive', async () => {
  const dir = setUp();
  write(dir, { 'certs/dev/a.pem': 'cert', 'other.txt': '' });
  sh(dir, `touch "$(printf 'certs/caf\\351')"`);
  const checkout = await Checkout.open(dir, { carry: ['.env', 'certs'], setup: 'cat .env certs/dev/a.pem > made' });
  expect(
    await checkout.withTree('HEAD', (there) => [read(there, 'made'), existsSync(join(there, 'other.txt'))]),
  ).toEqual(['minecert', false]);
  const broken = await Checkout.open(dir, { setup: 'echo No database; exit 4' });
  await expect(broken.withTree('HEAD', () => {})).rejects.toMatchObject({
    code: 'inconclusive',
    message: expect.stringMatching(/exited with 4.\nNo database/),
  });
  await expect(Checkout.open(dir, { cary: [] })).rejects.toThrow('Did you mean "carry"?');
});

test('a submodule is there at the commit that the tree names', async () => {
  const library = repository({ 'v.txt': 'v1' });
  const dir = setUp();
  sh(
    dir,
    `git -c protocol.file.allow=always submodule add -q ${library} sub && git commit -qm Sub && echo mine > sub/v.txt`,
  );
  expect(await (await Checkout.open(dir)).withTree('HEAD', (there) => read(there, 'sub/v.txt'))).toBe('v1');
  expect([read(dir, 'sub/v.txt'), git(join(dir, 'sub'), 'status', '--porcelain')]).toEqual(['mine\n', ' M v.txt']);
});

test('a tree with another lock file gets an install of its own, once, or is inconclusive', async () => {
  withoutSandbox();
  const tools = tempDir({
    npm: '#!/bin/sh\necho "$1" >> "$(dirname "$0")/log"; mkdir -p node_modules/dep; cp package-lock.json node_modules/dep/index.js',
  });
  const dir = setUp({ 'package-lock.json': 'old lock' });
  write(dir, { 'package-lock.json': 'new lock' });
  commitAll(dir);
  const program = `import { Checkout } from 'countersign'; import { readFileSync } from 'node:fs';
    const checkout = await Checkout.open(process.argv[1]);
    for (const tree of ['HEAD~1', 'HEAD~1', 'HEAD'])
      console.log(await checkout.withTree(tree, (dir) => readFileSync(dir + '/node_modules/dep/index.js', 'utf8')));`;
  sh(tools, 'chmod +x npm');
  const { stdout } = await node(['--input-type=module', '-e', program, dir], {
    env: { PATH: `${tools}:${process.env.PATH}` },
  });
  expect([stdout, linesOf(tools, 'log')]).toEqual(['old lock\nold lock\nv1\n', ['ci']]);
  await expect((await Checkout.open(dir, { install: false })).withTree('HEAD~1', () => {})).rejects.toMatchObject({
    code: 'inconclusive',
    message: expect.stringContaining('package-lock.json asks for other packages'),
  });
});

test("Yarn's map of packages still leads to the user's cache, and to the worktree's own source", async () => {
  const [dir, cache] = [repository({ '.gitignore': '.pnp.*' }), tempDir()];
  const name = basename(cache);
  const map = [
    `../${name}/a.zip/`,
    `./.yarn/__virtual__/b-virtual-1/2/${name}/b.zip/`,
    './packages/c/',
    './.yarn/__virtual__/c-virtual-1/1/packages/c/',
  ];
  write(dir, { '.pnp.cjs': map.map((path) => `"packageLocation": "${path}",`).join('\n') });
  await (await Checkout.open(dir)).withTree('HEAD', (there) => {
    const moved = read(there, '.pnp.cjs').match(/(?<=: ")[^"]+/g);
    const plain = (path) => path.replace(/__virtual__\/[^/]+\/(\d+)\//, (_, depth) => '../'.repeat(depth));
    expect(moved.map((path) => resolve(there, plain(path)))).toEqual([
      `${cache}/a.zip`,
      `${cache}/b.zip`,
      ...Array(2).fill(`${there}/packages/c`),
    ]);
  });
});

test.each([
  ['shop', 'shop'],
  ['home', 'tree'],
  ['my shop', 'tree'],
])('the worktree of a checkout named "%s" is named "%s"', async (name, expected) => {
  const checkout = await Checkout.open(repository({ a: '' }, join(tempDir(), name)));
  expect(await checkout.withTree('HEAD', (dir) => basename(dir))).toBe(expected);
});

test('the folder of a process that died is cleared at the next start, and so are those of a checkout that is gone', async () => {
  const [dir, gone] = [setUp(), setUp()];
  const program = `import { Checkout } from 'countersign'; import { writeSync } from 'node:fs';
    await (await Checkout.open(process.argv[1])).withTree('HEAD', (dir) => writeSync(1, dir) && process.kill(process.pid, 'SIGKILL'));`;
  const env = { TMPDIR: tempDir() };
  const start = (path, code) => node(['--input-type=module', '-e', code, path], { env });
  await start(gone, program.replace("&& process.kill(process.pid, 'SIGKILL')", ''));
  const { stdout: left } = await start(dir, program);
  rmSync(gone, { recursive: true });
  expect([existsSync(left), sh(env.TMPDIR, 'find . -name more.js | wc -l')]).toEqual([true, '2']);
  await start(dir, "import { Checkout } from 'countersign'; await Checkout.open(process.argv[1]);");
  expect(sh(env.TMPDIR, 'find . -name more.js')).toBe('');
});

test("a copied environment's records name none of the user's files, which an install would delete", async () => {
  const dir = repository({ '.gitignore': '.venv\n', 'shop.py': '' });
  const record = '.venv/lib/python3.11/site-packages/shop-1.dist-info/RECORD';
  write(dir, { '.venv/pyvenv.cfg': 'home = /usr/bin\n', [record]: `${dir}/.venv/shop.pth,,\n` });
  const copied = await (await Checkout.open(dir)).withTree('HEAD', (there) =>
    read(there, record).replace(there, 'THERE'),
  );
  expect(copied).toBe('THERE/.venv/shop.pth,,\n');
});
