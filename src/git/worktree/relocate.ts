import { isUtf8 } from 'node:buffer';
import { readFile, readlink, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { statOf } from '../paths.js';
import { find } from './mirror.js';

/** Maps each of the user's directories to its private copy, innermost first. */
export type Moves = readonly (readonly [from: string, to: string])[];

/** Where installers write absolute paths: scripts, editable installs, and their own records. */
const HOLDS_PATHS = [
  ['-path', '*/.bin/*'],
  ['-path', './bin/*'],
  ['-name', '*.pth'],
  ['-name', '*.egg-link'],
  ['-name', '*editable*.py'],
  ['-name', 'direct_url.json'],
  // Poetry deletes the files that this lists when it installs the project again.
  ['-path', '*.dist-info/RECORD'],
  ['-name', 'pyvenv.cfg'],
  ['-name', '.modules.yaml'],
  ['-name', '.pnpm-workspace-state*'],
].flatMap((test, index) => (index > 0 ? ['-o', ...test] : test));
const MAX_SCRIPT_BYTES = 2 ** 20;

/** Rewrites the user's directories in `text`, matching whole names only: `/srv/app` does not match `/srv/app-data`. */
export function relocateText(text: string, moves: Moves): string {
  const targets = new Map(moves);
  const folders = moves.map(([from]) => from.replace(/[^\w/]/g, '\\$&')).join('|');
  return text.replace(new RegExp(`(?<![\\w.-])(?:${folders})(?![\\w.-])`, 'g'), (from) => targets.get(from) ?? from);
}

/** Points a copy's symlinks and scripts at the worktree, so that nothing in it reads or writes the user's files. */
export async function relocate(from: string, to: string, moves: Moves): Promise<void> {
  const tests = ['(', '-type', 'l', '-o', '-type', 'f', '(', ...HOLDS_PATHS, ')', ')'];
  const paths = statOf(to)?.isDirectory() ? await find(to, tests) : ['.'];
  for (const path of paths) {
    const file = join(to, path);
    const stats = statOf(file);
    if (stats?.isSymbolicLink()) await relocateLink(join(from, path), file, moves);
    else if (stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES) await relocateFile(file, moves);
  }
}

/** Fixes a copied Yarn PnP map's relative paths that leave `root`, the user's repository, such as to Yarn's cache. */
export async function relocatePackageMap(from: string, to: string, root: string): Promise<void> {
  const location = /(?<="packageLocation": ?")(\.\/\.yarn\/__virtual__\/[^/]+\/)?(?:(\d+)\/)?([^"]*)/g;
  const text = (await readFile(to, 'utf8')).replace(location, (whole, virtual, depth, path) => {
    // A virtual path encodes its `../` segments, counted from `.yarn`, as a number.
    const start = (map: string) => join(dirname(map), virtual ? '.yarn' : '.');
    const meant = resolve(start(from), '../'.repeat(Number(depth ?? 0)), path);
    if (`${meant}/`.startsWith(`${root}/`)) return whole;
    const moved = `${relative(start(to), meant)}/`;
    return virtual ? virtual + moved.replace(/^(?:\.\.\/)*/, ({ length }) => `${length / 3}/`) : moved;
  });
  await writeFile(to, text);
}

async function relocateLink(original: string, link: string, moves: Moves): Promise<void> {
  const target = await readlink(link);
  const meant = resolve(dirname(original), target);
  const [from, to] = moves.find(([folder]) => `${meant}/`.startsWith(`${folder}/`)) ?? [];
  const wanted = from && to ? join(to, relative(from, meant)) : meant;
  if (resolve(dirname(link), target) === wanted) return;
  await rm(link);
  await symlink(isAbsolute(target) || !to ? wanted : relative(dirname(link), wanted), link);
}

async function relocateFile(file: string, moves: Moves): Promise<void> {
  const bytes = await readFile(file);
  if (!isUtf8(bytes)) return;
  const text = relocateText(bytes.toString(), moves);
  if (text !== bytes.toString()) await writeFile(file, text);
}
