import { readlink, rename, rm, symlink } from 'node:fs/promises';
import { hostname } from 'node:os';
import { hasCode } from './errors.js';

/** The process that holds a lock or a lease. */
export interface Owner {
  host: string;
  pid: number;
}

export function thisProcess(): Owner {
  return { host: hostname(), pid: process.pid };
}

/** A process on another host cannot be checked, so it counts as running. */
export function isRunning({ host, pid }: Owner): boolean {
  if (host !== hostname()) return true;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return !hasCode(error, 'ESRCH');
  }
}

/** Takes a lock file for this process, unless it exists. A symlink is created atomically with the text it holds. */
export async function takeLock(path: string): Promise<boolean> {
  try {
    await symlink(JSON.stringify({ ...thisProcess(), startedAt: performance.timeOrigin }), path);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST') || hasCode(error, 'ENOENT')) return false;
    throw error;
  }
}

/** The state of a lock that {@link takeLock} made, or `undefined` if the file is missing or is not such a lock. */
export async function lockState(path: string): Promise<'held' | 'abandoned' | undefined> {
  const text = await readlink(path).catch(() => undefined);
  if (!text) return undefined;
  const owner = JSON.parse(text);
  // A container gives the same process id to each start.
  const isOurs = owner.pid === process.pid && owner.host === hostname();
  const isHeld = isOurs ? owner.startedAt === performance.timeOrigin : isRunning(owner);
  return isHeld ? 'held' : 'abandoned';
}

/**
 * Takes a lock whose owner has died. Deleting it and locking afresh would let two processes both succeed, so a second lock
 * picks one of them, and is renamed over the first.
 */
export async function takeOverLock(path: string): Promise<boolean> {
  if ((await lockState(path)) !== 'abandoned') return false;
  const claim = `${path}.claim`;
  if (!(await takeLock(claim)) && !(await takeOverLock(claim))) return false;
  const isTaken =
    (await lockState(path)) === 'abandoned' &&
    (await rename(claim, path).then(
      () => true,
      () => false,
    ));
  if (!isTaken) await rm(claim, { force: true });
  return isTaken;
}
