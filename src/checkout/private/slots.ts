import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { lstat, mkdir, readdir, readlink, realpath, rename, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hasCode, invalid } from '../../core/errors.js';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { hash } from '../../core/hash.js';
import { isRunning, thisProcess } from '../../core/owner.js';
import { statOf } from '../paths.js';

/** A private folder with what it keeps between uses. Tools store absolute paths, so `tree` is the same each time. */
export interface Slot {
  folder: string;
  /** Where the tree is while the slot is in use. */
  tree: string;
  /** Keeps the slot for a later use, or deletes it. */
  release(isSound: boolean): Promise<void>;
}

const MAX_IDLE_MS = 7 * 86_400_000;

/** Outside the project, so that its tools neither collect these folders nor look upward from them into the user's. */
function allPools(): string {
  return join(tmpdir(), `countersign-trees-${process.getuid?.() ?? 0}`);
}

async function expectOurs(folder: string): Promise<void> {
  const stats = await lstat(folder);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o022)
    throw invalid(`${folder} is not this account's own. Delete it, or set TMPDIR to another folder.`);
}

export async function takeSlot(root: string): Promise<Slot> {
  await mkdir(allPools(), { recursive: true, mode: 0o700 });
  await expectOurs(allPools());
  await clearAbandoned();
  const pool = join(await realpath(allPools()), hash(root).slice(0, 10));
  await writeText(join(pool, 'checkout'), root);

  for (const name of [...(await slotsIn(pool)), randomUUID().slice(0, 8)]) {
    const folder = join(pool, name);
    await mkdir(folder, { recursive: true });
    if (!(await lock(folder))) continue;
    const [tree, idle] = [join(folder, 'tree'), join(folder, 'idle')];
    await (existsSync(idle) ? rename(idle, tree) : mkdir(tree));
    async function release(isSound: boolean): Promise<void> {
      const isKept = isSound && existsSync(tree);
      await (isKept ? rename(tree, idle).then(() => rm(join(folder, 'lock'))) : discard(folder));
    }
    return { folder, tree, release };
  }
  return takeSlot(root);
}

/** Deletes the folders of dead processes, of checkouts that are gone, and those that have lain idle for a week. */
export async function clearAbandoned(): Promise<void> {
  if (!existsSync(allPools())) return;
  await expectOurs(allPools());
  const all = await realpath(allPools());
  for (const name of await readdir(all)) {
    const pool = join(all, name);
    const checkout = await readTextIfPresent(join(pool, 'checkout'));
    const isGone = Boolean(checkout) && !existsSync(checkout as string);
    for (const slot of await slotsIn(pool)) {
      const folder = join(pool, slot);
      const owner = await readlink(join(folder, 'lock')).catch(() => undefined);
      const isOld = Date.now() - (statOf(folder)?.mtimeMs ?? Infinity) > MAX_IDLE_MS;
      const isAbandoned = owner ? !isHeld(owner) : (isGone || isOld) && (await lock(folder));
      if (isAbandoned) await discard(folder);
    }
    if (isGone && (await slotsIn(pool)).length === 0) await rm(pool, { recursive: true, force: true });
  }
}

async function slotsIn(pool: string): Promise<string[]> {
  return (await readdir(pool).catch(() => [])).filter((name) => name !== 'checkout');
}

/** A link is made in one step, together with the text that it holds. */
async function lock(folder: string): Promise<boolean> {
  try {
    await symlink(JSON.stringify({ ...thisProcess(), startedAt: performance.timeOrigin }), join(folder, 'lock'));
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST') || hasCode(error, 'ENOENT')) return false;
    throw error;
  }
}

/** A container gives the same process id to each start. */
function isHeld(lockText: string): boolean {
  const owner = JSON.parse(lockText);
  return owner.pid === process.pid ? owner.startedAt === performance.timeOrigin : isRunning(owner);
}

/** The lock goes last, so that a folder which is half deleted is never taken for an idle one. */
async function discard(folder: string): Promise<void> {
  const gone = { recursive: true, force: true, maxRetries: 3 };
  for (const name of await readdir(folder).catch(() => [])) if (name !== 'lock') await rm(join(folder, name), gone);
  await rm(folder, gone);
}
