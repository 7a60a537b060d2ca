import { constants } from 'node:fs';
import { copyFile, link, mkdir, readlink, symlink, utimes } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode } from '../../core/errors.js';
import { foldersAbove, onDisk, stampOf, statOf } from '../paths.js';
import { move, type SetAside } from '../set-aside.js';
import type { Untracked } from '../untracked.js';

/** One of the user's files as a turn found it. */
export interface Backup {
  path: string;
  raw: string;
  stamp: string | undefined;
  /** Kept by a hard link, which survives a deletion but shares every write. */
  isLinked: boolean;
}

export const MAX_COPY_BYTES = 16 * 2 ** 20;
const MAX_TOTAL_BYTES = 256 * 2 ** 20;
/** Another program may be writing these, and would be harmed if they went back to an older state. */
const LIVE = /\.(?:log|pid|lock)$|-(?:wal|shm|journal)$/;

export async function backUp(root: string, files: readonly Untracked[], folder: string): Promise<Backup[]> {
  const paths = new Set(files.map(({ path }) => path));
  const backups: Backup[] = [];
  let total = 0;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  for (const { path, raw, stats } of files.toSorted((a, b) => (a.stats?.size ?? 0) - (b.stats?.size ?? 0))) {
    if (!stats?.isFile() && !stats?.isSymbolicLink()) continue;
    total += stats.size;
    const isLinked =
      LIVE.test(path) || paths.has(`${path}-wal`) || stats.size > MAX_COPY_BYTES || total > MAX_TOTAL_BYTES;
    const [from, to] = [onDisk(root, raw), join(folder, String(backups.length))];
    try {
      if (stats.isSymbolicLink()) await symlink(await readlink(from, 'buffer'), to);
      else if (isLinked) await link(from, to);
      else await copyFile(from, to, constants.COPYFILE_FICLONE).then(() => utimes(to, stats.atime, stats.mtime));
      backups.push({ path, raw, stamp: stampOf(stats), isLinked });
    } catch (error) {
      // It has just gone, is another account's, or is on a disk that a link cannot reach.
      if (!['ENOENT', 'EACCES', 'EPERM', 'EXDEV'].some((code) => hasCode(error, code))) throw error;
    }
  }
  return backups;
}

/** Puts back what was deleted or written up to a time, and resolves to those paths. What replaced them is set aside. */
export async function putBack(
  root: string,
  backups: readonly Backup[],
  { folder, aside, until }: { folder: string; aside: SetAside; until: number },
): Promise<string[]> {
  const restored: string[] = [];
  for (const [index, { path, raw, stamp, isLinked }] of backups.entries()) {
    const [file, copy] = [onDisk(root, raw), join(folder, String(index))];
    const [now, kept] = [statOf(file), statOf(copy)];
    if (!kept || stampOf(now) === stamp) continue;
    if (now && (now.ctimeMs > until || (isLinked && (now.ino === kept.ino || LIVE.test(path))))) continue;
    // A program that has closed its database or ended removes these itself.
    if (!now && LIVE.test(path) && !path.endsWith('.log')) continue;
    const above = foldersAbove(path).map((each) => each.slice(0, -1));
    const obstacle = above.find((each) => statOf(join(root, each))?.isDirectory() === false);
    await (obstacle ? aside.take(obstacle) : aside.take(path, file));
    await mkdir(onDisk(root, dirname(raw)), { recursive: true });
    await move(copy, file);
    restored.push(path);
  }
  return restored;
}
