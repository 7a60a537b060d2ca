import { copyFile, mkdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { matcherOf } from '../../core/globs.js';
import { clip } from '../../core/text.js';
import { runCommand } from '../../system/process.js';
import { childEnvironment, createRedactor } from '../../system/secrets.js';
import type { CheckoutOptions } from '../options.js';
import { foldersAbove, onDisk, statOf } from '../paths.js';
import { type Repository, resolveRevision, resolveTree } from '../repository.js';
import { listUntracked, type Untracked } from '../untracked.js';
import { placeDependencies } from './dependencies.js';
import { redirectedVariables, usingVariables } from './environment.js';
import { findInstalled } from './installed.js';
import { copy } from './mirror.js';
import { type Moves, relocate } from './relocate.js';
import { findMismatches, type Mismatch } from './requirements.js';
import { takeSlot } from './slots.js';
import { placeSource } from './source.js';

/** Gets the project's directory in the private folder, and the environment for commands that it runs there. */
export type TreeWork<T> = (dir: string, env: Record<string, string>) => T | Promise<T>;

export interface TreeOptions extends CheckoutOptions {
  signal?: AbortSignal;
  /** Picks more of the user's files to carry over. */
  alsoCarry?(file: Untracked): boolean;
}

const SETUP_TIMEOUT_MS = 15 * 60_000;

export async function withTree<T>(repository: Repository, revision: string, options: TreeOptions, work: TreeWork<T>) {
  const { root, prefix } = repository;
  const { setup, signal } = options;
  const [tree, commit, installed] = await Promise.all([
    resolveTree(root, revision),
    resolveRevision(root, `${revision}^{commit}`),
    findInstalled(root),
  ]);

  const slot = await takeSlot(root);
  let isSound = false;
  try {
    const dir = join(slot.tree, prefix).replace(/\/$/, '');
    const outer = installed.filter(({ from, path }) => from !== join(root, path));
    const moves: Moves = [...outer.map(({ from, path }) => [from, join(slot.tree, path)] as const), [root, slot.tree]];
    const kept = installed.flatMap(({ path }) => (path.startsWith('../') ? [] : path));
    await placeSource(repository, { tree, commit }, slot, kept);
    await carryOver(repository, slot.tree, moves, options);

    const variables = redirectedVariables(dir, moves, installed);
    const run = (command: string, cwd: string, why: string) =>
      prepare({ command, cwd, env: childEnvironment(variables), signal }, why, join(root, prefix));
    async function install({ dir: home, file, command }: Mismatch): Promise<void> {
      const why = `${file} asks for other packages than those that are installed`;
      if (options.install === false) throw new CountersignError('inconclusive', `${why}, and \`install\` is off.`);
      await run(command, join(slot.tree, home), `${why}, and installing them`);
    }
    const mismatches = setup ? [] : await findMismatches(root, slot.tree, installed);
    await placeDependencies({ slot, moves, installed, mismatches, install });
    if (setup) await run(setup, dir, 'The setup');
    signal?.throwIfAborted();
    isSound = true;
    return await usingVariables(slot.tree, variables, () => work(dir, childEnvironment(variables)));
  } finally {
    await slot.release(isSound);
  }
}

async function carryOver(
  { root, prefix }: Repository,
  tree: string,
  moves: Moves,
  { carry = [], alsoCarry }: TreeOptions,
) {
  if (carry.length === 0 && !alsoCarry) return;
  const isCarried = await matcherOf(carry);
  for (const file of (await listUntracked(root)).untracked) {
    const { path, raw, stats } = file;
    const [from, to] = [join(root, path), join(tree, path)].map((each) => each.replace(/\/$/, '')) as [string, string];
    const isWanted = isCarried(posix.relative(`/${prefix}`, `/${path}`)) || (!path.endsWith('/') && alsoCarry?.(file));
    const isFile = stats?.isFile() || stats?.isDirectory() || stats?.isSymbolicLink();
    // The tree's own version comes first, and a link in the tree must not lead the copy elsewhere.
    const isFree =
      !statOf(to) && !foldersAbove(path).some((each) => statOf(join(tree, each.slice(0, -1)))?.isDirectory() === false);
    if (!isWanted || !isFile || !isFree) continue;
    if (stats?.isFile()) {
      await mkdir(onDisk(tree, posix.dirname(raw)), { recursive: true });
      await copyFile(onDisk(root, raw), onDisk(tree, raw));
    } else {
      await copy(from, to);
      await relocate(from, to, moves);
    }
  }
}

async function prepare(request: Parameters<typeof runCommand>[0], what: string, project: string): Promise<void> {
  const { exitCode, output, timedOut } = await runCommand({ ...request, timeoutMs: SETUP_TIMEOUT_MS });
  if (exitCode === 0) return;
  const redact = await createRedactor(project);
  throw new CountersignError(
    'inconclusive',
    `${what} failed: \`${request.command}\` ${timedOut ? 'timed out' : `exited with ${exitCode}`}.\n${clip(redact(output), 2000)}`.trim(),
  );
}
