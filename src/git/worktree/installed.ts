import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { readTextIfPresent } from '../../core/files.js';
import { findProgram } from '../../system/process.js';
import { childEnvironment } from '../../system/secrets.js';
import { variablesFor } from '../open-worktrees.js';
import { dependencyFolder, stampOf, statOf } from '../paths.js';
import { type Repository, repositoryOf } from '../repository.js';
import { readStatus, type StatusEntry } from '../status.js';
import { find } from './mirror.js';

/** Something that the user has installed or built, and that a worktree can start from. */
export interface Installed {
  /** Its path in the user's environment, with symlinks resolved. */
  from: string;
  /** Where its copy goes, relative to the worktree. */
  path: string;
  /** A `cache` is copied once, and then left to its tool. */
  kind: 'node' | 'python' | 'other' | 'cache';
}

/** Where a virtual environment that lies outside the repository is copied to. */
export const OUTER_ENVIRONMENT = '../venv';
const PLUG_AND_PLAY =
  /(?:^|\/)(?:\.pnp\.(?:cjs|loader\.mjs|data\.json)|\.yarn\/(?:cache|unplugged|install-state\.gz))$/;

/** Finds the user's installed packages and build caches. `status` must include ignored files. */
export function findInstalled({ root, prefix }: Repository, status: readonly StatusEntry[]): Installed[] {
  const loose = status.filter(({ staged }) => '?!'.includes(staged));
  const candidates = new Set(
    loose.map(({ path }) =>
      path.endsWith('/pyvenv.cfg') ? dirname(path) : (dependencyFolder(path) ?? path).replace(/\/$/, ''),
    ),
  );
  const found = [...candidates].flatMap((path): Installed[] => {
    const kind = kindOf(root, path);
    return kind && existsSync(join(root, path)) ? [{ from: realpathSync(join(root, path)), path, kind }] : [];
  });
  const active = activeEnvironment(
    root,
    prefix,
    found.some(({ kind }) => kind === 'python'),
  );
  const isOuter = active && relative(root, active).startsWith('..') && !found.some(({ from }) => from === active);
  return isOuter && (isPython(join(root, prefix)) || pointsInto(active, root))
    ? [...found, { from: active, path: OUTER_ENVIRONMENT, kind: 'python' }]
    : found;
}

/**
 * Package directories that the worktree at `tree` needs but the user has never installed, as when an agent created the
 * project. Their `from` paths do not exist.
 */
export async function findNeverInstalled(
  { root, prefix }: Repository,
  tree: string,
  installed: readonly Installed[],
): Promise<Installed[]> {
  const manifest = await readTextIfPresent(join(tree, prefix, 'package.json'));
  const needs = [
    ['node', 'node_modules', /"(?:d|devD)ependencies"\s*:\s*\{\s*"|"workspaces"/.test(manifest ?? '')],
    ['python', '.venv', existsSync(join(tree, prefix, 'uv.lock'))],
  ] as const;
  return needs.flatMap(([kind, folder, isNeeded]) =>
    isNeeded && !installed.some((each) => each.kind === kind)
      ? { kind, path: prefix + folder, from: join(root, prefix, folder) }
      : [],
  );
}

function kindOf(root: string, path: string): Installed['kind'] | undefined {
  const isBeside = (...names: string[]) => names.some((name) => existsSync(join(root, dirname(path), name)));
  if (/(?:^|\/)node_modules$/.test(path) || PLUG_AND_PLAY.test(path)) return 'node';
  if (/(?:^|\/)target$/.test(path) && isBeside('Cargo.toml')) return 'cache';
  if (/(?:^|\/)vendor$/.test(path) && isBeside('go.mod', 'Cargo.toml', 'composer.json', 'Gemfile')) return 'other';
  return existsSync(join(root, path, 'pyvenv.cfg')) ? 'python' : undefined;
}

/** The active virtual environment. Even outside the repository, its editable install points at the user's source. */
function activeEnvironment(root: string, prefix: string, hasOwn: boolean): string | undefined {
  const { PATH, VIRTUAL_ENV } = { ...process.env, ...variablesFor(root) };
  // An environment that is merely on the PATH may belong to a tool, so the project's own takes precedence.
  const python = hasOwn ? undefined : findProgram('python3', '.', PATH);
  const folder =
    VIRTUAL_ENV ?? (hasOwn ? undefined : poetryEnvironment(join(root, prefix))) ?? (python && dirname(dirname(python)));
  return folder && existsSync(join(folder, 'pyvenv.cfg')) ? realpathSync(folder) : undefined;
}

const isPython = (dir: string) =>
  ['pyproject.toml', 'setup.py', 'setup.cfg'].some((name) => existsSync(join(dir, name)));

/** Whether an environment has an editable install of anything in a repository. */
function pointsInto(environment: string, root: string): boolean {
  const inside = (folder: string) => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
  const files = inside(join(environment, 'lib')).flatMap((python) => inside(join(python, 'site-packages')));
  return files.some(
    (file) => /\.(?:pth|egg-link)$|editable.*\.py$/.test(file) && readFileSync(file, 'utf8').includes(root),
  );
}

const poetryEnvironments = new Map<string, string | undefined>();

/** The project's Poetry environment. Poetry keys environments by path, so a worktree would get an empty one. */
function poetryEnvironment(project: string): string | undefined {
  if (!existsSync(join(project, 'poetry.lock'))) return undefined;
  const ask = () =>
    spawnSync('poetry', ['env', 'info', '--path'], { cwd: project, encoding: 'utf8', env: childEnvironment() });
  if (!poetryEnvironments.get(project)) poetryEnvironments.set(project, ask().stdout?.trim() || undefined);
  return poetryEnvironments.get(project);
}

/** The files that installers write last. */
const RECEIPT = /^\.\/\.(?:package-lock\.json|modules\.yaml|yarn-integrity|yarn-state\.yml)$|\.dist-info\/RECORD$/;
/** A package's own scripts, and the project's patches, run just after the receipt is written. */
const RECEIPT_SLACK_MS = 30_000;
const WRITTEN_BY_TOOLS =
  /^\.\/\.(?!pnpm\/)|\/(?:\.\w*cache|\.vite[\w-]*|\.bin|\.prisma|__pycache__)\/|\.(?:pyc|log|tsbuildinfo)$/;

/** The files of installed packages that were written after a time, and after the last install. Paths are relative to `dir`. */
export async function listInstalledEdits(dir: string, since: number): Promise<{ path: string; stamp?: string }[]> {
  const repository = await repositoryOf(dir);
  const { root } = repository;
  const installed = findInstalled(repository, await readStatus(root, { ignored: true })).filter(
    ({ kind, from }) => kind !== 'cache' && statOf(from)?.isDirectory(),
  );
  const found = await Promise.all(
    installed.map(async ({ from, path }) => {
      const recent = await find(from, ['-type', 'f', '-mmin', `-${Math.ceil((Date.now() - since) / 60_000) + 1}`]);
      return recent.map((file) => ({
        file,
        path: relative(realpathSync(dir), join(root, path, file)),
        stats: statOf(join(from, file)),
      }));
    }),
  ).then((lists) => lists.flat());
  const installedAt = Math.max(
    since,
    ...found.flatMap(({ file, stats }) => (RECEIPT.test(file) ? (stats?.mtimeMs ?? 0) + RECEIPT_SLACK_MS : [])),
  );
  return found
    .filter(({ file, stats }) => !WRITTEN_BY_TOOLS.test(file) && (stats?.mtimeMs ?? 0) > installedAt)
    .map(({ path, stats }) => ({ path, stamp: stampOf(stats) }));
}
