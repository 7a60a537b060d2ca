import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { invalid } from '../../core/errors.js';
import { findRepository, repositoryOf } from '../../git/repository.js';
import { defaultBaselineFile } from '../baseline-file.js';
import { type GlobalOptions, Project } from '../project.js';
import type { HookEvent, Host } from './host.js';

/** The directory of a hook's project, in the worktree that the host names. `flag` is the value of `--dir`. */
export async function projectOf(host: Host, event: HookEvent, flag: string): Promise<string> {
  const cwd = existing(event.cwd ?? '.', `The folder that ${host.title} names`);
  const named = flag === '.' ? event.project : flag;
  if (named === undefined) return projectAround(cwd, host);
  const project = existing(named, "The project's folder");
  return event.cwd ? existing(await inWorkTreeOf(cwd, project), "The project's folder") : project;
}

/** From `dir` up to the root of its repository. */
export async function foldersUpFrom(dir: string): Promise<string[]> {
  const { root, prefix } = await repositoryOf(dir);
  const folders = [resolve(root, prefix)];
  for (let folder = resolve(root, prefix); folder.length > root.length; folder = dirname(folder))
    folders.push(dirname(folder));
  return folders;
}

function existing(path: string, what: string): string {
  if (!existsSync(path)) throw invalid(`${what}, ${resolve(path)}, does not exist.`);
  return resolve(path);
}

/** Searches upwards for the host's settings or a baseline, since a session may start in any subdirectory. */
async function projectAround(cwd: string, { settings }: Host): Promise<string> {
  for (const folder of await foldersUpFrom(cwd))
    if (existsSync(join(folder, settings.file)) || existsSync(await defaultBaselineFile(folder))) return folder;
  return cwd;
}

/** Maps `project` into the worktree of `cwd`. A host names the main checkout even when its agent is in a worktree. */
async function inWorkTreeOf(cwd: string, project: string): Promise<string> {
  const [main, used] = await Promise.all([findRepository(project), findRepository(cwd)]);
  const commonOf = ({ gitDir }: { gitDir: string }) => gitDir.replace(/\/worktrees\/[^/]+$/, '');
  return main && used && main.root !== used.root && commonOf(main) === commonOf(used)
    ? join(used.root, main.prefix)
    : project;
}

export interface HookFlags extends GlobalOptions {
  dir: string;
  baseline?: string | false;
  out?: string;
}

/**
 * Opens the project in `dir`, and gives `work` the flags with absolute paths. A relative path starts in the folder
 * where the host runs the hook, which may be wherever the agent last was.
 */
export async function withProject<Flags extends HookFlags, T>(
  dir: string,
  flags: Flags,
  work: (project: Project, flags: Flags) => Promise<T>,
  open: (flags: Flags) => Promise<Project> = Project.open,
): Promise<T> {
  const absolute = { ...flags, dir };
  for (const name of ['config', 'baseline', 'out'] as const) {
    const path = flags[name];
    if (path) absolute[name] = resolve(path);
  }
  // The configuration is looked for in the current folder, and a host runs its hooks wherever the agent last was.
  if (flags.dir === '.') process.chdir(dir);
  const project = await open(absolute);
  try {
    return await work(project, absolute);
  } finally {
    await project.close();
  }
}
