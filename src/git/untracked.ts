import { existsSync, readdirSync, type Stats } from 'node:fs';
import { askGit, nulTerminated } from './git.js';
import { onDisk, statOf, toolFolder } from './paths.js';
import { readStatus, type StatusEntry } from './status.js';

/** An untracked file, or a directory of them that is treated as one entry and has a trailing slash. */
export interface Untracked {
  path: string;
  /** The path with one character for each byte, since a name need not be UTF-8. */
  raw: string;
  isIgnored: boolean;
  stats: Stats | undefined;
}

/** An ignored directory with more files than this is listed as one entry. */
const MAX_FOLDER_FILES = 10_000;

/** Lists untracked, ignored and newly staged files. `status`, if given, must include ignored files. */
export async function listUntracked(root: string, status?: readonly StatusEntry[]): Promise<Untracked[]> {
  const found = new Map<string, Untracked>();
  for (const { staged, bytes } of status ?? (await readStatus(root, { ignored: true }))) {
    if (!'?!A'.includes(staged)) continue;
    const raw = bytes.toString('latin1');
    const whole = toolFolder(raw);
    for (const each of whole ? [whole] : raw.endsWith('/') ? (filesIn(root, raw) ?? [raw]) : [raw])
      if (!found.has(each)) found.set(each, untrackedAt(root, each, staged === '!'));
  }
  return [...found.values()];
}

function untrackedAt(root: string, raw: string, isIgnored: boolean): Untracked {
  return { path: Buffer.from(raw, 'latin1').toString(), raw, isIgnored, stats: statOf(onDisk(root, raw)) };
}

/** Whether a directory has the marker file of a virtual environment, or of a cache such as Cargo's `target`. */
function isMarkedAsTools(root: string, raw: string): boolean {
  return ['pyvenv.cfg', 'CACHEDIR.TAG'].some((name) => existsSync(onDisk(root, raw + name)));
}

function filesIn(root: string, top: string): string[] | undefined {
  const files: string[] = [];
  for (const folders = [top]; folders.length > 0; ) {
    const folder = folders.pop() as string;
    const isWhole = folder.endsWith('/.git/') || toolFolder(folder) || isMarkedAsTools(root, folder);
    const entries = isWhole ? undefined : readFolder(onDisk(root, folder));
    if (!entries) files.push(folder);
    for (const entry of entries ?? []) {
      if (entry.isDirectory()) folders.push(`${folder}${entry.name}/`);
      else files.push(folder + entry.name);
    }
    if (files.length > MAX_FOLDER_FILES) return undefined;
  }
  return files;
}

/** Absent for an unreadable directory, such as a container's volume that another OS user owns. */
function readFolder(folder: Buffer) {
  try {
    return readdirSync(folder, { withFileTypes: true, encoding: 'latin1' });
  } catch {
    return undefined;
  }
}

/** Filters `paths`, which are relative to `dir`, to those that git ignores and does not track. */
export async function ignoredAmong(dir: string, paths: readonly string[]): Promise<string[]> {
  const options = { input: nulTerminated(paths), env: { GIT_LITERAL_PATHSPECS: '0' } };
  return (await askGit(dir, ['check-ignore', '-z', '--stdin'], options))?.split('\0').filter(Boolean) ?? [];
}
