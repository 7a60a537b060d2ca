import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import { findProgram } from '../../system/process.js';
import type { ToolCommand } from './command.js';

const PYTHON_PROJECT = [
  'pyproject.toml',
  'pytest.ini',
  'setup.py',
  'setup.cfg',
  'tox.ini',
  'requirements.txt',
  'conftest.py',
];

export async function otherCommands(
  root: string,
  files: readonly string[],
  path: string | undefined,
): Promise<ToolCommand[]> {
  const has = (name: string) => existsSync(join(root, name));
  const commands: ToolCommand[] = [];

  if (has('go.mod')) {
    // Given several packages, or this output, `go build` leaves no binary behind.
    commands.push(
      { kind: 'build', command: 'go build -o /dev/null ./...' },
      { kind: 'lint', command: 'go vet ./...' },
      { kind: 'test', command: 'go test ./...' },
    );
  }
  if (has('Cargo.toml')) {
    commands.push(
      { kind: 'typecheck', command: 'cargo check --workspace --all-targets' },
      { kind: 'test', command: 'cargo test --workspace' },
    );
    if (has('clippy.toml') || has('.clippy.toml')) commands.push({ kind: 'lint', command: 'cargo clippy --workspace' });
  }

  if (has('pom.xml')) {
    const command = `${has('mvnw') ? './mvnw' : 'mvn'} --batch-mode --fail-at-end test`;
    commands.push({ kind: 'test', command, report: '**/target/surefire-reports' });
  } else if (['build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'].some(has)) {
    // Gradle would otherwise take the tests for up to date, and write no report.
    const command = `${has('gradlew') ? './gradlew' : 'gradle'} --no-daemon --no-build-cache --continue cleanTest test`;
    commands.push({ kind: 'test', command, report: '**/build/test-results' });
  }

  const isPython = PYTHON_PROJECT.some(has) || (commands.length === 0 && !has('package.json'));
  if (isPython && files.some((file) => /(?:^|\/)test_[^/]*\.py$|_test\.py$/.test(file))) {
    const settings = (await readTextIfPresent(join(root, 'pyproject.toml'))) ?? '';
    const environment = ['.venv', 'venv'].find((name) => has(`${name}/bin/python`));
    const tool = (name: string) => {
      if (environment) return `${environment}/bin/python -m ${name}`;
      if (has('uv.lock') || has('poetry.lock')) return `${has('uv.lock') ? 'uv' : 'poetry'} run ${name}`;
      return findProgram(name, root, path) ? name : `python3 -m ${name}`;
    };
    const mypy =
      (await readTextIfPresent(join(root, 'mypy.ini'))) ??
      /^\[tool\.mypy[\s\S]*?(?=^\[|$(?![\s\S]))/m.exec(settings)?.[0];
    // A path would override the project's own choice of what is typed.
    if (mypy !== undefined)
      commands.push({
        kind: 'typecheck',
        command: `${tool('mypy')}${/^(?:files|packages|modules)\s*=/m.test(mypy) ? '' : ' .'}`,
      });
    if (settings.includes('[tool.ruff') || has('ruff.toml') || has('.ruff.toml'))
      commands.push({ kind: 'lint', command: `${tool('ruff')} check --no-fix .` });
    commands.push({ kind: 'test', command: tool('pytest') });
  }
  return commands;
}
