import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { hash } from '../../core/hash.js';
import { statOf } from '../paths.js';
import type { Installed } from './installed.js';
import { changedSince, copy, setMark, synchronise } from './mirror.js';
import type { WorktreePaths } from './pool.js';
import { type Moves, relocate, relocatePackageMap } from './relocate.js';
import { homeOf, type Mismatch } from './requirements.js';

/** Caches that test runs write inside package directories, which do not count as changes to the packages. */
const RUN_TIME_CACHE = /\/(?:\.cache|\.vite(?:st|-temp)?|__pycache__)(?:\/|$)/;

export interface Provision {
  paths: WorktreePaths;
  moves: Moves;
  installed: readonly Installed[];
  mismatches: readonly Mismatch[];
  install(mismatch: Mismatch): Promise<void>;
  /** The private home directory of the worktree's commands, if they have one. */
  home: string | undefined;
}

const authorsMark = ({ folder }: WorktreePaths) => join(folder, 'mark-author');

/** Marks the start of an author's turn. A cache in the tree that is written after this cannot be trusted by checks. */
export function noteAuthorsTurn(paths: WorktreePaths): Promise<void> {
  return setMark(authorsMark(paths));
}

/** Gives the worktree its packages: a copy of the user's, or a fresh install where the tree requires different ones. */
export async function placeDependencies({
  paths,
  moves,
  installed,
  mismatches,
  install,
  home,
}: Provision): Promise<void> {
  const markOf = ({ path }: Installed) => join(paths.folder, `mark-${hash(path).slice(0, 10)}`);
  // One install makes every `node_modules` of a workspace, but each virtual environment needs its own.
  const within = ({ kind, dir, path }: Mismatch) =>
    installed.filter((each) =>
      kind === 'node'
        ? each.kind === kind && (dir === '.' || `${homeOf(each.path)}/`.startsWith(`${dir}/`))
        : each.path === path,
    );

  async function mirror(each: Installed): Promise<void> {
    const { from, kind } = each;
    const to = join(paths.tree, each.path);
    await rm(`${markOf(each)}.installed`, { force: true });
    // Skip the packages of a workspace member that this tree does not have.
    if (!existsSync(join(paths.tree, homeOf(each.path)))) return;
    if (!existsSync(from)) return;
    if (kind === 'cache') {
      const isTrusted =
        existsSync(to) &&
        (!existsSync(authorsMark(paths)) || (await changedSince(to, authorsMark(paths))).length === 0);
      return isTrusted ? undefined : copy(from, to);
    }
    if (!statOf(from)?.isDirectory()) {
      await copy(from, to);
      return /\.pnp\.(?:cjs|data\.json)$/.test(to) ? relocatePackageMap(from, to, moves.at(-1)?.[0] ?? '') : undefined;
    }
    await synchronise({ from, to, mark: markOf(each) }, async (copied) => {
      for (const path of copied) await relocate(join(from, path), join(to, path), moves);
      if (home) await moveStore(join(to, '.modules.yaml'), home);
    });
  }

  async function isAsInstalled(each: Installed, key: string): Promise<boolean> {
    const [mark, folder] = [`${markOf(each)}.installed`, join(paths.tree, each.path)];
    if ((await readTextIfPresent(`${mark}-for`)) !== key || !existsSync(mark)) return false;
    if (!statOf(folder)?.isDirectory()) return false;
    const changed = (await changedSince(folder, mark)).filter((path) => !RUN_TIME_CACHE.test(path));
    return changed.every((path) => statOf(join(folder, path))?.isDirectory());
  }

  const replaced = new Set(mismatches.flatMap(within));
  await Promise.all(installed.filter((each) => !replaced.has(each)).map(mirror));
  await rm(authorsMark(paths), { force: true });
  for (const mismatch of mismatches) {
    const folders = within(mismatch);
    if ((await Promise.all(folders.map((each) => isAsInstalled(each, mismatch.key)))).every(Boolean)) continue;
    // Python installs on top of a copy of the user's environment. Node installs from scratch, using its own cache.
    for (const each of folders)
      await (each.kind === 'python' ? mirror(each) : rm(join(paths.tree, each.path), { recursive: true, force: true }));
    await install(mismatch);
    for (const mark of folders.map(markOf)) {
      await rm(`${mark}.ours`, { force: true });
      await writeText(`${mark}.installed-for`, mismatch.key);
      await setMark(`${mark}.installed`);
    }
  }
}

/** Points `.modules.yaml` at the sandbox's pnpm store, since pnpm refuses to add to packages from another store. */
async function moveStore(record: string, home: string): Promise<void> {
  const text = await readTextIfPresent(record);
  const store = join(home, process.platform === 'darwin' ? 'Library/pnpm/store' : '.local/share/pnpm/store');
  const moved = text?.replace(/(?<=storeDir"?: "?)[^"\n]*(?=\/v\d+"?,?$)/m, () => store);
  if (moved && moved !== text) await writeText(record, moved);
}
