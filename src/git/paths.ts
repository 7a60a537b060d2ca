import { lstatSync, type Stats } from 'node:fs';

const folder = (names: string) => new RegExp(`^(?:.*?/)??(?:${names})/`, 's');

const DEPENDENCIES = folder('node_modules|\\.venv|\\.yarn/(?:cache|unplugged)|\\.tox|\\.nox|\\.bundle');
const CACHES = folder(
  '__pycache__|\\.\\w*[cC]ache|\\.parcel-cache|\\.turbo|\\.next|\\.nuxt|\\.gradle|\\.nyc_output|\\.hypothesis',
);
const BUILD_OUTPUT = folder('dist|build|_build|out|target|coverage|htmlcov|generated|__generated__|[^/]*\\.egg-info');
const TOOL_FILE = /(?:^|\/)(?:\.DS_Store|\.coverage(?:\..*)?|\.\w*cache|lcov\.info)$|\.(?:tsbuildinfo|pyc|swp)$/;
const OUR_STATE = folder('\\.countersign');

/** The largest new file that a snapshot takes. GitHub warns of more, and hashing it would make every snapshot slow. */
export const MAX_FILE_BYTES = 50 * 2 ** 20;

export const LOCK_FILE =
  /(?:^|\/)(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|yarn\.lock|bun\.lockb?|uv\.lock|poetry\.lock|Cargo\.lock|go\.work\.sum)$/;

/** The folder of installed packages that a path lies in. A folder's own path ends with a slash. */
export function dependencyFolder(path: string): string | undefined {
  return DEPENDENCIES.exec(path)?.[0];
}

/** The folder of installed packages or the cache that a path lies in. We never look at the files in one. */
export function toolFolder(path: string): string | undefined {
  return dependencyFolder(path) ?? CACHES.exec(path)?.[0];
}

/** Whether a path is build output, which can be regenerated and so is safe to replace. */
export function isBuildOutput(path: string): boolean {
  return BUILD_OUTPUT.test(path);
}

/** Whether a path is a tool's own data, such as a cache or an installed package, rather than project source. */
export function isToolState(path: string): boolean {
  return TOOL_FILE.test(path) || toolFolder(path) !== undefined;
}

/** Our own store may live in the work tree, and must be neither recorded nor rolled back. */
export function isOurState(path: string): boolean {
  return OUR_STATE.test(path);
}

/** The folders above a path, outermost first, each with a slash at its end. */
export function foldersAbove(path: string): string[] {
  const folders: string[] = [];
  for (let end = path.indexOf('/'); end >= 0; end = path.indexOf('/', end + 1)) folders.push(path.slice(0, end + 1));
  return folders;
}

/** `lstat` that returns `undefined` when the path is missing or inaccessible. */
export function statOf(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A fingerprint of a file's metadata, which changes when the file is written or replaced. */
export function stampOf(stats: Stats | undefined): string | undefined {
  return stats && `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}`;
}

/** The full path, as bytes, of `raw`: a latin1-decoded relative path, with one character for each byte. */
export function onDisk(root: string, raw: string): Buffer {
  return Buffer.concat([Buffer.from(`${root}/`), Buffer.from(raw, 'latin1')]);
}
