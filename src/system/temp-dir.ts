import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { hash } from '../core/hash.js';
import { isRunning, thisProcess } from '../core/owner.js';

const swept = new Set<string>();

/**
 * Runs `work` with an empty temporary folder that only this user can read. The folder's name includes the process id,
 * so that it can be cleaned up later if this process is killed.
 */
export async function withTempDir<T>(work: (folder: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const { host, pid } = thisProcess();
  const prefix = `countersign-scratch-${hash(host).slice(0, 6)}-`;
  if (!swept.has(parent)) await sweep(parent, prefix);
  const folder = await mkdtemp(join(parent, `${prefix}${pid}-`));
  try {
    return await work(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function sweep(parent: string, prefix: string): Promise<void> {
  swept.add(parent);
  for (const name of await readdir(parent)) {
    const pid = name.startsWith(prefix) && Number.parseInt(name.slice(prefix.length), 10);
    // Another user's folder cannot be deleted, and is left for them to clean up.
    if (pid && !isRunning({ ...thisProcess(), pid }))
      await rm(join(parent, name), { recursive: true, force: true }).catch(() => {});
  }
}
