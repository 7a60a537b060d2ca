import { existsSync, realpathSync } from 'node:fs';
import { isAbsolute, join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Config } from '../config.js';
import { readTextIfPresent } from '../core/files.js';
import { findRepository } from '../git/repository.js';
import { readFromTree } from '../git/trees.js';
import { withWorktree } from '../git/worktree/lend.js';
import { note } from './output.js';
import { CONFIG_FILES, type GlobalOptions, loadConfig, Project } from './project.js';

/** The path of the `--config` file, relative to the current directory. Undefined if it is outside the repository. */
export async function namedConfig({ config }: GlobalOptions): Promise<string | undefined> {
  const repository = config && existsSync(config) && (await findRepository('.'));
  if (!repository || relative(repository.root, realpathSync(config)).startsWith('..')) return undefined;
  return isAbsolute(config) ? relative(realpathSync('.'), realpathSync(config)) : config;
}

/**
 * Opens the project with the configuration at `revision`, so that a change can neither set its own rules nor run code
 * in this process. A `--config` file that the revision lacks is trusted as the user's own.
 */
export async function openAt(revision: string | undefined, options: GlobalOptions, dir: string): Promise<Project> {
  const [here, there] = await Promise.all([findRepository('.'), findRepository(dir)]);
  if (!revision || !here || here.root !== there?.root) return Project.open(options);
  const named = await namedConfig(options);
  const candidates = options.config ? (named ? [named] : []) : CONFIG_FILES;
  const [[path, text] = []] = await readFromTree('.', revision, candidates);
  const current = options.config ? path : CONFIG_FILES.find(existsSync);
  if (current && (await readTextIfPresent(current))?.replaceAll('\r', '') !== text?.replaceAll('\r', ''))
    note(
      `Settings come from the base, so ${current} as it is now was not loaded. To try it, give a copy outside the repository as --config.`,
    );
  if (!path || text === undefined) return Project.open(options, options.config ? undefined : {});
  const isSelfContained =
    !/\b(?:import|require|from)\b/.test(text.replace(/\/\*.*?\*\//gs, '')) && !path.endsWith('.ts');
  const config: Config = isSelfContained
    ? await loadConfig(path, `data:text/javascript,${encodeURIComponent(text)}`)
    : await withWorktree('.', revision, { copies: () => false }, (base) =>
        loadConfig(path, pathToFileURL(join(base, path)).href),
      );
  return Project.open(options, config);
}
