import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { readTextIfPresent } from '../../core/files.js';
import { hash } from '../../core/hash.js';
import { parseJson } from '../../core/json.js';
import { readToml } from '../../core/toml.js';
import { shellQuote } from '../../system/process.js';
import { listFiles } from '../status.js';
import type { Installed } from './installed.js';

/** Packages that a tree asks for, and that are not the ones the user has installed. */
export interface Mismatch {
  kind: Installed['kind'];
  /** The folder to install in, relative to the repository. */
  dir: string;
  /** The first installed package directory that the mismatch affects. */
  path: string;
  /** The file that differs. */
  file: string;
  /** A hash of the tree's requirements. */
  key: string;
  command: string;
}

/** Install commands by lock file. Each copies from its store, as hard links would share files with the user's. */
const NODE_INSTALLS = {
  'pnpm-lock.yaml':
    'pnpm install --frozen-lockfile --prefer-offline --package-import-method=clone-or-copy --config.strict-dep-builds=false',
  'yarn.lock': 'yarn install --frozen-lockfile',
  'bun.lock': 'bun install --frozen-lockfile --backend=copyfile',
  'bun.lockb': 'bun install --frozen-lockfile --backend=copyfile',
  'npm-shrinkwrap.json': 'npm ci --prefer-offline --no-audit --no-fund',
  'package-lock.json': 'npm ci --prefer-offline --no-audit --no-fund',
};
const PYTHON_INSTALLS = { 'uv.lock': 'uv sync --frozen --inexact --link-mode=copy', 'poetry.lock': 'poetry install' };
const NODE_FILE =
  /(?:^|\/)(?:package\.json|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?)$/;
const PYTHON_FILE = /(?:^|\/)(?:uv\.lock|poetry\.lock|pyproject\.toml|requirements[\w.-]*\.txt)$/;

/** Finds where a tree's requirements differ from the user's. Go and Cargo are skipped: they fetch as they build. */
export async function findMismatches(root: string, tree: string, installed: readonly Installed[]): Promise<Mismatch[]> {
  const homes = installed.flatMap(({ kind, path, from }) =>
    kind === 'node' || kind === 'python' ? { kind, path, from, dir: path.startsWith('../') ? '.' : homeOf(path) } : [],
  );
  if (homes.length === 0) return [];
  const files = (await listFiles(tree)).filter((file) => NODE_FILE.test(file) || PYTHON_FILE.test(file));
  const mismatches = new Map<string, Mismatch>();
  for (const { kind, path, from, dir: home } of homes) {
    const locks = Object.entries(kind === 'node' ? NODE_INSTALLS : PYTHON_INSTALLS);
    const lockIn = (dir: string) => locks.find(([name]) => files.includes(posix.join(dir, name)));
    const dir = upFrom(home).find(lockIn) ?? home;
    const [lock, locked] = lockIn(dir) ?? [];
    const isOwn = (file: string) =>
      posix.dirname(file) === dir && (kind === 'node' ? NODE_FILE : PYTHON_FILE).test(file);
    // A manifest that no longer fits its lock file makes a frozen install fail, so it counts as well.
    const isManifest = (file: string) =>
      kind === 'node' && posix.basename(file) === 'package.json' && (dir === '.' || file.startsWith(`${dir}/`));
    const telling = lock ? [posix.join(dir, lock), ...files.filter(isManifest)] : files.filter(isOwn);
    const [ours, theirs] = await Promise.all(
      [tree, root].map((side) => Promise.all(telling.map((file) => wantedBy(side, file)))),
    );
    const file = telling.find((_, index) => ours?.[index] !== theirs?.[index] || !existsSync(from));
    if (!file || (kind === 'node' && !lock && (await onlyDeclaresInstalled(tree, root, file, from)))) continue;
    const command =
      kind === 'node'
        ? (locked ?? 'npm install --no-package-lock --no-audit --no-fund')
        : pythonInstall(join(tree, path), locked, telling);
    mismatches.set(kind === 'node' ? dir : path, { kind, dir, path, file, command, key: hash(JSON.stringify(ours)) });
  }
  return [...mismatches.values()];
}

/**
 * Whether a manifest differs only by naming packages at the versions that the user has. With no lock file, a new install
 * would move every other version too, and the author would be blamed for what that breaks.
 */
async function onlyDeclaresInstalled(tree: string, root: string, file: string, packages: string): Promise<boolean> {
  const declaredIn = async (side: string) => packagesIn((await readTextIfPresent(join(side, file))) ?? '');
  const [ours, theirs] = [await declaredIn(tree), await declaredIn(root)];
  const isIn = (list: typeof ours) => (entry: unknown) => list.some((other) => isDeepStrictEqual(entry, other));
  const added = ours.filter((entry) => !isIn(theirs)(entry));
  const areInstalled = added.map(async ([name, range]) => {
    const manifest = await readTextIfPresent(join(packages, name, 'package.json')).catch(() => undefined);
    return (parseJson(manifest ?? '') as { version?: string })?.version === String(range).replace(/^[\^~]/, '');
  });
  return added.length > 0 && theirs.every(isIn(ours)) && (await Promise.all(areInstalled)).every(Boolean);
}

/** The project directory that a package directory belongs to. */
export function homeOf(path: string): string {
  return posix.dirname(path.replace(/\.yarn\/[^/]*$/, '.yarn'));
}

function upFrom(dir: string): string[] {
  return dir === '.' ? [dir] : [dir, ...upFrom(posix.dirname(dir))];
}

/** The dependencies that a file declares, without a manifest's scripts and settings, whose changes need no install. */
async function wantedBy(root: string, file: string): Promise<string> {
  const text = ((await readTextIfPresent(join(root, file))) ?? '').replaceAll('\r\n', '\n');
  if (file.endsWith('package.json')) return JSON.stringify(packagesIn(text));
  return file.endsWith('pyproject.toml') ? JSON.stringify(dependenciesIn(await readToml(text))) : text;
}

/** The dependency names and ranges in a package.json. Invalid JSON yields none, and is left for npm to report. */
function packagesIn(text: string): [string, unknown][] {
  const manifest = parseJson(text) ?? {};
  return Object.entries(manifest).flatMap(([key, packages]) =>
    /dependencies$/i.test(key) ? Object.entries(packages ?? {}) : [],
  );
}

/** Each setting, at any depth, that lists dependencies: those of the project, its groups, and Poetry's. */
function dependenciesIn(table: object): unknown[] {
  return Object.entries(table).flatMap(([key, value]) =>
    key.includes('dependenc') ? [[key, value]] : typeof value === 'object' ? dependenciesIn(value) : [],
  );
}

function pythonInstall(environment: string, locked: string | undefined, files: readonly string[]): string {
  const quoted = shellQuote(environment);
  if (locked) return `VIRTUAL_ENV=${quoted} UV_PROJECT_ENVIRONMENT=${quoted} ${locked}`;
  const wanted = files
    .map((file) => (file.endsWith('.txt') ? `-r ${shellQuote(posix.basename(file))}` : '-e .'))
    .join(' ');
  const python = shellQuote(join(environment, 'bin/python'));
  // uv makes environments without pip.
  return `if ${python} -m pip --version >/dev/null 2>&1; then ${python} -m pip install ${wanted}; else uv pip install --python ${python} --link-mode=copy ${wanted}; fi`;
}
