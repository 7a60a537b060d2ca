import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { CountersignError, messageOf } from '../../core/errors.js';
import { statOf } from '../paths.js';

/** A user's directory and its private copy. Links would be faster, but would let a command write to the original. */
export interface Mirror {
  from: string;
  to: string;
  /** The path prefix of two marker files, whose timestamps record when each side was last synchronised. */
  mark: string;
}

/** With more paths than this to copy, copying the whole directory is faster. */
const MAX_REPAIRS = 300;
const COPY = process.platform === 'linux' ? ['-RPp', '--reflink=auto'] : ['-RPp'];

async function run(program: string, args: readonly string[], cwd?: string): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { cwd, maxBuffer: Infinity })).stdout;
  } catch (cause) {
    throw new CountersignError('inconclusive', `A worktree could not be made. ${messageOf(cause)}`, { cause });
  }
}

/** Replaces `to`. A link is copied as a link. */
export async function copy(from: string, to: string): Promise<void> {
  await rm(to, { recursive: true, force: true });
  await mkdir(dirname(to), { recursive: true });
  await run('cp', [...COPY, from, to]);
}

/** The paths in a folder that `find` picks by these tests. The folder itself is `.`. */
export async function find(folder: string, tests: readonly string[]): Promise<string[]> {
  return (await run('find', ['.', ...tests, '-print0'], folder)).split('\0').slice(0, -1);
}

/** The paths changed since `mark`, by ctime, which every write, rename or deletion updates and nothing can reset. */
export function changedSince(folder: string, mark: string): Promise<string[]> {
  return find(folder, ['-cnewer', mark]);
}

/** Writes a marker file and waits for the file system's clock to tick, so that every later change is newer. */
export async function setMark(mark: string): Promise<void> {
  await writeFile(mark, '.');
  const probe = `${mark}.probe`;
  do await writeFile(probe, '.');
  while (statOf(probe)?.mtimeMs === statOf(mark)?.mtimeMs);
}

/**
 * Makes the copy the same as the user's folder again, whichever has changed, and then lets `adapt` rewrite the paths
 * that were copied. Only the first time are all files copied.
 */
export async function synchronise(
  { from, to, mark }: Mirror,
  adapt: (copied: string[]) => Promise<void>,
): Promise<void> {
  const [theirs, ours] = [`${mark}.theirs`, `${mark}.ours`];
  const isKnown = existsSync(ours) && statOf(to)?.isDirectory();
  const changed = isKnown
    ? new Set((await Promise.all([changedSince(from, theirs), changedSince(to, ours)])).flat())
    : undefined;
  if (changed?.size === 0) return;

  await rm(ours, { force: true });
  await setMark(theirs);
  const repairs = (changed && (await planRepairs(from, to, changed))) ?? ['.'];
  const copied = repairs.filter((path) => statOf(join(from, path)));
  for (const path of repairs) await rm(join(to, path), { recursive: true, force: true });
  for (const path of copied) await copy(join(from, path), join(to, path));
  await adapt(copied);
  await setMark(ours);
}

/** The outermost paths that differ. For a directory on both sides, these are the entries that only one side has. */
async function planRepairs(from: string, to: string, changed: ReadonlySet<string>): Promise<string[] | undefined> {
  const repairs = new Set<string>();
  const isCovered = (path: string): boolean => path !== '.' && (repairs.has(path) || isCovered(dirname(path)));
  let copies = 0;
  function add(path: string): void {
    repairs.add(path);
    if (statOf(join(from, path))) copies++;
  }
  for (const path of [...changed].map((each) => join(each)).sort()) {
    if (isCovered(path)) continue;
    if (![from, to].every((side) => statOf(join(side, path))?.isDirectory())) add(path);
    else {
      const [source, copy] = (await Promise.all([from, to].map((side) => readdir(join(side, path))))).map(
        (names) => new Set(names),
      );
      for (const name of new Set([...(source ?? []), ...(copy ?? [])]))
        if (source?.has(name) !== copy?.has(name)) add(join(path, name));
    }
    if (copies > MAX_REPAIRS) return undefined;
  }
  return [...repairs];
}
