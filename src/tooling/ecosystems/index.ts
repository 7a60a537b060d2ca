import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import type { ToolCommand } from '../detect/command.js';
import { isTestPath } from '../tampering/paths.js';
import type { Ecosystem, Project } from './ecosystem.js';
import { go } from './go.js';
import { java } from './java.js';
import { make } from './make.js';
import { node, type Package, readPackages } from './node.js';
import { php } from './php.js';
import { python } from './python.js';
import { ruby } from './ruby.js';
import { rust } from './rust.js';

/** The order matters: `python` and `make` are also fallbacks for a project that no earlier ecosystem recognised. */
export const ECOSYSTEMS: readonly Ecosystem[] = [node, go, rust, java, ruby, php, python, make];

/** A manifest one or two folders down, as in `backend/` or `services/api/`. */
const PART =
  /^(?!(?:docs?|examples?|samples?|bench\w*|vendor|third.party|website|\.\w+)\/)((?:[^/]+\/){1,2})(?:package\.json|pyproject\.toml|setup\.py|Cargo\.toml|pom\.xml|(?:build|settings)\.gradle(?:\.kts)?|Gemfile|composer\.json)$/;

export async function readProject(root: string, files: readonly string[], env: Project['env']): Promise<Project> {
  const has = (path: string) => existsSync(join(root, path));
  const read = async (path: string) => (await readTextIfPresent(join(root, path))) ?? '';
  return { root, files, env, has, read, packages: await readPackages(root, files) };
}

async function commandsOf(project: Project): Promise<ToolCommand[]> {
  const found: ToolCommand[] = [];
  for (const { commands } of ECOSYSTEMS) found.push(...(await commands(project, found)));
  return found;
}

/** Detects a project's commands. If its root defines no tests, subfolders with a manifest each add their own. */
export async function detect(project: Project): Promise<{ commands: ToolCommand[]; packages: Package[] }> {
  const { root, files, env } = project;
  const [commands, packages] = [await commandsOf(project), [...project.packages]];
  const isRooted = files.some(
    (file) =>
      (PART.test(`root/${file}`) && !file.includes('/')) ||
      /^(?:go\.(?:mod|work)|pytest\.ini|tox\.ini|conftest\.py|Makefile)$/.test(file),
  );
  if (isRooted && commands.some(({ kind }) => kind === 'test')) return { commands, packages };

  const folders = [...new Set(files.flatMap((file) => (isTestPath(file) ? [] : (PART.exec(file)?.[1] ?? []))))];
  const parts: ToolCommand[] = [];
  for (const folder of folders.filter((each) => !folders.some((other) => other !== each && each.startsWith(other)))) {
    if (packages.some(({ dir }) => `${dir}/` === folder)) continue;
    const inside = files.flatMap((file) => (file.startsWith(folder) ? file.slice(folder.length) : []));
    const part = await readProject(join(root, folder), inside, env);
    const under = (dir = '.') => posix.join(folder, dir).replace(/\/$/, '');
    parts.push(...(await commandsOf(part)).map((command) => ({ ...command, cwd: under(command.cwd) })));
    packages.push(...part.packages.map((each) => ({ ...each, dir: under(each.dir) })));
  }
  // Drop the root's pytest, which would run the subprojects' tests a second time.
  const hasPython = parts.some(({ command }) => command.includes('pytest'));
  return {
    commands: [...commands.filter(({ command }) => !(hasPython && command.includes('pytest'))), ...parts],
    packages,
  };
}
