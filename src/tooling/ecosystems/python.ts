import { join } from 'node:path';
import { readToml } from '../../core/toml.js';
import { findProgram, shellQuote } from '../../system/process.js';
import type { ToolCommand } from '../detect/command.js';
import { at, captured, type Ecosystem, type Project } from './ecosystem.js';

const MANIFESTS = [
  'pyproject.toml',
  'pytest.ini',
  'setup.py',
  'setup.cfg',
  'tox.ini',
  'requirements.txt',
  'conftest.py',
];
const TOOLS = ['pytest', 'mypy', 'ruff', 'coverage', 'pyright', 'flake8'];
const SECTION = new RegExp(`^\\[(?:tool:)?(?:${TOOLS.join('|')})\\b`);

/** Builds the command that starts a Python tool in this project. Absent if the tools must be run through tox. */
function launcherOf({ root, env, has }: Project, hasTox: boolean): ((tool: string) => string) | undefined {
  const own = ['.venv', 'venv'].find((name) => has(`${name}/bin/python`));
  if (own) return (tool) => `${own}/bin/python -m ${tool}`;
  if (has('uv.lock') || has('poetry.lock')) return (tool) => `${has('uv.lock') ? 'uv' : 'poetry'} run ${tool}`;
  if (hasTox && !env.VIRTUAL_ENV && findProgram('tox', root, env.PATH)) return undefined;
  return (tool) => (findProgram(tool, root, env.PATH) ? tool : `python3 -m ${tool}`);
}

/** Whether a tool is left to pre-commit, which installs its own copy: the project neither declares nor has it. */
async function isOnlyAHook(project: Project, tool: string): Promise<boolean> {
  const { root, env, has, read } = project;
  const isInstalled = has(`.venv/bin/${tool}`) || has(`venv/bin/${tool}`) || findProgram(tool, root, env.PATH);
  const isHook = (await read('.pre-commit-config.yaml')).includes(`id: ${tool}`);
  return isHook && !isInstalled && !(await declaredBy(project)).includes(tool);
}

/** Normalises a name to compare packages with imports, so that `python-dateutil` and `PyYAML` match their modules. */
export const importName = (name: string) => name.toLowerCase().replace(/^py(?:thon)?[-_]?(?=\w{3})|[-_.]/g, '');

async function declaredBy({ files, read }: Project): Promise<string[]> {
  const manifests = files.filter((file) => /(?:^|\/)(?:pyproject\.toml|requirements[\w.-]*\.txt)$/.test(file));
  return (await Promise.all(manifests.map(async (file) => requirementsIn(file, await read(file))))).flat();
}

/** pytest, and mypy and ruff where they are configured. Only for a project with `test_*.py` or `*_test.py` files. */
export const python: Ecosystem = {
  async commands(project, found) {
    const { files, has, read } = project;
    const isPython = MANIFESTS.some(has) || (found.length === 0 && !has('package.json'));
    if (!isPython || !files.some((file) => /(?:^|\/)test_[^/]*\.py$|_test\.py$/.test(file))) return [];
    const settings = at(await readToml(await read('pyproject.toml')), 'tool');
    const tool = launcherOf(
      project,
      (await read('tox.ini')).includes('[testenv') || has('tox.toml') || Boolean(at(settings, 'tox')),
    );
    if (!tool) return [{ kind: 'test', command: 'tox run -e py' }];

    const commands: ToolCommand[] = [];
    const mypy = at(settings, 'mypy');
    // Passing `.` to mypy would override the files that the project's settings name.
    const namesFiles = has('mypy.ini')
      ? /^(?:files|packages|modules)\s*=/m.test(await read('mypy.ini'))
      : ['files', 'packages', 'modules'].some((key) => at(mypy, key));
    if ((mypy || has('mypy.ini')) && !(await isOnlyAHook(project, 'mypy')))
      commands.push({ kind: 'typecheck', command: `${tool('mypy')}${namesFiles ? '' : ' .'}` });
    if ((at(settings, 'ruff') || has('ruff.toml') || has('.ruff.toml')) && !(await isOnlyAHook(project, 'ruff')))
      commands.push({ kind: 'lint', command: `${tool('ruff')} check --no-fix .` });
    return [...commands, { kind: 'test', command: tool('pytest') }];
  },
  ruleFiles:
    /conftest\.py|sitecustomize\.py|\.?pytest\.(?:ini|toml)|\.?mypy\.ini|\.?ruff\.toml|\.flake8|\.coveragerc|pyrightconfig\.json/,
  rulesIn: {
    files: /pyproject\.toml|setup\.cfg|tox\.ini/,
    async pick(path, text) {
      const settings = path.endsWith('.toml') && at(await readToml(text), 'tool');
      if (path.endsWith('.toml'))
        return [...TOOLS.map((name) => at(settings, name)), at(settings, 'tox', 'env_run_base', 'commands')];
      const lines = text
        .split('\n')
        .map((line) => line.trimEnd())
        .filter((line) => line && !/^\s*[#;]/.test(line));
      const sections = lines.join('\n').split(/\n(?=\[)/);
      const commands = /^commands\s*=.*(?:\n\s.*)*/m.exec(
        sections.find((each) => each.startsWith('[testenv]')) ?? '',
      )?.[0];
      return [...sections.filter((each) => SECTION.test(each)), commands];
    },
  },
  dependenciesIn: { files: /pyproject\.toml|requirements[\w.-]*\.txt/, read: requirementsIn },
  withReports({ env, folder, stopAfter }) {
    const flags = [
      `--junitxml=${join(folder, 'pytest.xml')}`,
      ...['-o', 'junit_family=xunit1', '-o', `cache_dir=${join(folder, 'cache')}`],
      ...['--continue-on-collection-errors', `--maxfail=${stopAfter}`, `--tb=${stopAfter > 0 ? 'no' : 'short'}`],
    ];
    return {
      env: {
        PYTEST_ADDOPTS: [env.PYTEST_ADDOPTS ?? '', ...flags.map(shellQuote)].join(' '),
        TOX_OVERRIDE: [
          env.TOX_OVERRIDE,
          ...['testenv', 'tool.tox.env_run_base'].map((each) => `${each}.pass_env+=PYTEST_ADDOPTS`),
        ]
          .filter(Boolean)
          .join(';'),
        // Makes the current folder importable, as `python -m pytest` does.
        PYTHONPATH: ['.', env.PYTHONPATH].filter(Boolean).join(':'),
        // Python validates cached bytecode by file size and mtime in seconds, which a quick edit may not change.
        PYTHONDONTWRITEBYTECODE: '1',
      },
    };
  },
  async missingIn(output, project) {
    const programs = captured(
      output,
      /^(?:Command not found: |error: Failed to spawn: `|\S+: No module named )([\w-]+)/gm,
    );
    const modules = captured(output, /ModuleNotFoundError: No module named '(\w+)/g);
    const declared = modules.length > 0 ? await declaredBy(project) : [];
    const isOwn = (name: string) => project.files.some((file) => new RegExp(`(?:^|/)${name}(?:\\.py$|/)`).test(file));
    return [
      ...programs,
      ...declared.filter((name) => modules.some((each) => importName(each) === importName(name) && !isOwn(each))),
    ];
  },
};

async function requirementsIn(path: string, text: string): Promise<string[]> {
  const manifest = path.endsWith('.toml') ? await readToml(text) : undefined;
  const valuesAt = (...keys: string[]) => Object.values(at(manifest, ...keys) ?? {});
  const poetry = [at(manifest, 'tool', 'poetry'), ...valuesAt('tool', 'poetry', 'group')];
  const lines = manifest
    ? [
        ...[
          valuesAt('project', 'dependencies'),
          valuesAt('project', 'optional-dependencies'),
          valuesAt('dependency-groups'),
        ].flat(2),
        ...poetry.flatMap((each) => Object.keys(at(each, 'dependencies') ?? {})),
      ]
    : text.split('\n');
  return lines.flatMap((line) => (typeof line === 'string' && /^\w[\w.-]*/.exec(line)?.[0]) || []);
}
