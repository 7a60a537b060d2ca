import { randomUUID } from 'node:crypto';
import { cp, mkdir, rename, rm, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { hasCode } from '../core/errors.js';
import { foldersAbove, statOf } from './paths.js';
import type { Repository } from './repository.js';

/** A backup directory for files that must leave the working tree and are in no git tree. Nothing is ever deleted. */
export class SetAside {
  readonly #root: string;
  readonly #folder: string;
  #isUsed = false;

  constructor(repository: Repository) {
    this.#root = repository.root;
    this.#folder = join(repository.stateDir, 'set-aside', randomUUID().replaceAll('-', '').slice(0, 12));
  }

  /** Absent until something has been moved there. */
  get folder(): string | undefined {
    return this.#isUsed ? this.#folder : undefined;
  }

  async take(given: string): Promise<void> {
    const path = given.replace(/\/$/, '');
    const [from, to] = [join(this.#root, path), join(this.#folder, path)];
    if (!statOf(from)) return;
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    await mkdir(dirname(to), { recursive: true });
    await move(from, to);
    this.#isUsed = true;
    for (const folder of foldersAbove(path).reverse()) {
      // `rmdir` removes only empty directories. The current working directory and its parents must stay.
      if (`${process.cwd()}/`.startsWith(join(this.#root, folder))) break;
      if (await rmdir(join(this.#root, folder)).catch(() => true)) break;
    }
  }
}

/** Falls back to copy and delete, since a linked worktree may be on a different device from its git directory. */
async function move(from: string, to: string): Promise<void> {
  await rename(from, to).catch(async (error) => {
    if (!hasCode(error, 'EXDEV')) throw error;
    await cp(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true });
    await rm(from, { recursive: true });
  });
}
