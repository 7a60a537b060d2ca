import { delimiter, join } from 'node:path';
import { Checkout, ToolingGate } from 'countersign';
import { expect, onTestFinished, test, vi } from 'vitest';
import { commitAll, repository, sh } from '../support/git.js';
import { errors } from '../support/projects.js';
import { ROOT, tempDir, withoutSandbox, write } from '../support/system.js';

const IGNORE = 'node_modules\n.venv\ntarget\n__pycache__\n*.egg-info\n';

function useEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** Two versions of a package that needs no registry. */
function addTarballs(project) {
  const dir = tempDir();
  for (const version of [1, 2]) {
    write(dir, {
      'package/package.json': { name: 'outside', version: `${version}.0.0`, bin: { outside: 'bin.js' } },
      'package/index.js': `module.exports = ${version};`,
      'package/bin.js': "#!/usr/bin/env node\nconsole.log(require('./index.js'), __dirname);",
    });
    sh(dir, `tar czf ${project}/outside-${version}.tgz package`);
  }
}

function workspace(manager, version) {
  const dependencies = {
    lib: manager === 'pnpm' ? 'workspace:*' : '1.0.0',
    outside: `file:../../outside-${version}.tgz`,
  };
  return {
    'package.json': { private: true, workspaces: ['packages/*'] },
    ...(manager === 'pnpm' && { 'pnpm-workspace.yaml': "packages: ['packages/*']\n" }),
    'packages/lib/package.json': { name: 'lib', version: '1.0.0' },
    'packages/lib/index.js': 'exports.add = (a, b) => a + b;\n',
    'packages/app/package.json': { name: 'app', version: '1.0.0', scripts: { test: 'node --test' }, dependencies },
    'packages/app/a.test.js': `const assert = require('node:assert');
      require('node:test')('adds', () => assert.equal(require('lib').add(require('outside'), 1), ${version + 1}));`,
  };
}

/** The checkout passes, and the commit before it has a bug. Each must be judged by its own source, twice over. */
async function expectOwnSource(dir, source, gate = new ToolingGate({ retries: 0 })) {
  sh(
    dir,
    `git add -A && git commit -qm Installed --allow-empty && sed -i 's/a + b/a - b/' ${source} && git commit -qam Bug && git revert --no-edit HEAD`,
  );
  const mark = join(tempDir({ mark: '' }), 'mark');
  const checkout = await Checkout.open(dir);
  const verdicts = [];
  for (const tree of ['HEAD~1', 'HEAD', 'HEAD~1'])
    verdicts.push(await checkout.withTree(tree, (there) => gate.check(there)));
  const bug = [expect.stringMatching(/^test-failed: The test .*adds/i)];
  expect(verdicts.map((verdict) => (verdict.status === 'failed' ? errors(verdict) : verdict.status))).toEqual([
    bug,
    'passed',
    bug,
  ]);
  expect(sh(dir, `find . -path ./.git -prune -o -cnewer ${mark} -print`)).toBe('');
  return checkout;
}

test.each(['npm', 'pnpm', 'yarn'])(
  'a workspace of %s runs its own source, and installs for another lock file',
  async (manager) => {
    useEnvironment({
      PATH: [join(ROOT, 'test/toolbox/node_modules/.bin'), process.env.PATH].join(delimiter),
      YARN_CACHE_FOLDER: tempDir(),
    });
    const dir = repository({ '.gitignore': IGNORE });
    addTarballs(dir);
    for (const version of [1, 2]) {
      write(dir, workspace(manager, version));
      sh(dir, `${manager} install ${manager === 'pnpm' ? '--no-frozen-lockfile' : ''}`);
      commitAll(dir);
      sh(dir, `git tag v${version}`);
    }
    const checkout = await expectOwnSource(dir, 'packages/lib/index.js');
    const run =
      'cd packages/app && PATH=node_modules/.bin:../../node_modules/.bin:$PATH outside && node --test >/dev/null';
    for (const version of [1, 2, 1])
      await checkout.withTree(`v${version}`, (there, env) =>
        expect(sh(there, run, env)).toContain(`${version} ${there}/`),
      );
    expect(sh(dir, run)).toContain(`2 ${dir}/`);
  },
);

const pythonProject = (folder, more = '') => ({
  '.gitignore': IGNORE,
  'pyproject.toml': `[project]\nname = "calc"\nversion = "1"\ndependencies = [${more}]\n[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n[tool.setuptools]\npackage-dir = { calc = "${folder}" }\npackages = ["calc"]\n`,
  [`${folder}/__init__.py`]: 'def add(a, b):\n    return a + b\n',
  'tests/test_a.py': 'from calc import add\n\ndef test_adds():\n    assert add(1, 2) == 3\n',
});

test.each([
  ['a path file', 'src/calc'],
  ['an import hook', 'python/core'],
])(
  'an editable install by %s imports the private source, and another dependency is installed apart',
  async (_how, folder) => {
    const dir = repository(pythonProject(folder, '"six"'));
    sh(dir, 'git tag needs-six');
    write(dir, pythonProject(folder));
    sh(dir, 'python3 -m venv .venv && .venv/bin/pip install -q -e . pytest');
    const checkout = await expectOwnSource(dir, `${folder}/__init__.py`);
    const where = '.venv/bin/pytest -q >/dev/null && .venv/bin/python -c "import six, calc; print(calc.__file__)"';
    await checkout.withTree('needs-six', (there, env) =>
      expect(sh(there, where, env)).toBe(`${there}/${folder}/__init__.py`),
    );
    for (const run of [() => sh(dir, where), () => checkout.withTree('HEAD', (there, env) => sh(there, where, env))])
      await expect(async () => run()).rejects.toThrow("No module named 'six'");
  },
);

test('so does an activated virtual environment that is kept outside the project', async () => {
  const dir = repository(pythonProject('python/core'));
  const environment = tempDir();
  sh(dir, `python3 -m venv ${environment} && ${environment}/bin/pip install -q -e . pytest`);
  useEnvironment({ VIRTUAL_ENV: environment, PATH: `${environment}/bin:${process.env.PATH}` });
  await expectOwnSource(dir, 'python/core/__init__.py');
});

test('a Go module runs its own source', async () => {
  // Each new sandbox would compile Go's library again. runners.test.ts runs Go in one.
  withoutSandbox();
  const dir = repository({
    'go.mod': 'module demo\n\ngo 1.19\n',
    'calc/calc.go': 'package calc\n\nfunc Add(a, b int) int { return a + b }\n',
    'a_test.go':
      'package demo\n\nimport (\n\t"demo/calc"\n\t"testing"\n)\n\nfunc TestAdds(t *testing.T) {\n\tif calc.Add(1, 2) != 3 {\n\t\tt.Fatal()\n\t}\n}\n',
    'a.go': 'package demo\n',
  });
  await expectOwnSource(dir, 'calc/calc.go');
});

test("a Cargo workspace runs its own source, and starts from the user's build", async () => {
  const crate = (name, more = '') => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${more}`;
  const dir = repository({
    '.gitignore': IGNORE,
    'Cargo.toml': crate('app', '[dependencies]\ncalc = { path = "calc" }\n[workspace]\n'),
    'src/lib.rs': '#[test]\nfn adds() {\n    assert_eq!(calc::add(3, 2), 5);\n}\n',
    'calc/Cargo.toml': crate('calc'),
    'calc/src/lib.rs': 'pub fn add(a: i32, b: i32) -> i32 { a + b }\n',
  });
  sh(dir, 'cargo test --quiet --offline && touch target/built-by-the-user');
  const checkout = await expectOwnSource(dir, 'calc/src/lib.rs');
  expect(await checkout.withTree('HEAD', (there) => sh(there, 'ls target'))).toContain('built-by-the-user');
});

test("a tool's virtual environment on the PATH is not taken for the project's own", async () => {
  const dir = repository(pythonProject('src/calc'));
  const tool = tempDir();
  sh(dir, `python3 -m venv --without-pip .venv && python3 -m venv --without-pip ${tool}`);
  useEnvironment({ VIRTUAL_ENV: undefined, PATH: `${tool}/bin:${process.env.PATH}` });
  expect(await (await Checkout.open(dir)).withTree('HEAD', (_there, env) => env.PATH)).toBe(process.env.PATH);
});
