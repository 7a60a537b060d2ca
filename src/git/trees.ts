import { posix } from 'node:path';
import { askGit, git, gitBytes, gitFields, gitList, nulTerminated } from './git.js';
import { remembered } from './remembered.js';
import { repositoryOf, resolveRevision } from './repository.js';
import { withEmptyIndex } from './status.js';

/** A file that differs between two trees. */
export interface Change {
  path: string;
  status: 'added' | 'modified' | 'deleted';
}

/** A change, with the mode and object id needed to apply it to another tree. */
export interface TreeChange extends Change {
  bytes: Buffer;
  mode: string;
  id: string;
  /** Whether either side is a submodule's commit. */
  isSubmodule: boolean;
}

export const SUBMODULE_MODE = '160000';
const LINK_MODE = '120000';
/** A longer chain of symlinks is treated as a cycle. */
const MAX_LINKS = 8;
/** The text of a larger file is never read. */
const MAX_TEXT_BYTES = 8 * 2 ** 20;
const MAX_REMEMBERED_BYTES = 2 ** 18;
const STATUSES: Record<string, Change['status']> = { A: 'added', D: 'deleted' };

/** The changes between two trees, limited to `dir` and with paths relative to it. */
export async function compareTrees(dir: string, from: string, to: string): Promise<TreeChange[]> {
  const flags = ['-r', '-z', '--no-renames', '--relative', '--ignore-submodules=none'];
  const { prefix } = await repositoryOf(dir);
  const ask = () => gitFields(dir, ['diff-tree', ...flags, from, to]);
  const fields = from === to ? [] : await remembered([from, to], ['changes', prefix], ask);
  return fields.flatMap((bytes, index) => {
    if (index % 2 === 0) return [];
    const [oldMode, mode = '', , id = '', letter = ''] = String(fields[index - 1])
      .slice(1)
      .split(' ');
    const isSubmodule = [oldMode, mode].includes(SUBMODULE_MODE);
    return { path: bytes.toString(), status: STATUSES[letter] ?? 'modified', bytes, mode, id, isSubmodule };
  });
}

/** Like {@link compareTrees}, with only each change's path and status. */
export async function listChanges(dir: string, from: string, to: string): Promise<Change[]> {
  return (await compareTrees(dir, from, to)).map(({ path, status }) => ({ path, status }));
}

/** Makes changes in an index: by default, the user's. */
export async function applyToIndex(root: string, changes: readonly TreeChange[], env?: Record<string, string>) {
  if (changes.length === 0) return;
  const lines = changes.map(({ mode, id, bytes }) => Buffer.concat([Buffer.from(`${mode} ${id}\t`), bytes]));
  await git(root, ['update-index', '--add', '--replace', '-z', '--index-info'], { env, input: nulTerminated(lines) });
}

/** `tree`, with the paths that `pick` chooses as they are in `other`. */
export async function takeFrom(
  root: string,
  tree: string,
  other: string,
  pick: (path: string) => boolean,
): Promise<string> {
  const changes = await compareTrees(root, tree, other);
  const picked = changes.filter(({ path }) => pick(path));
  if (picked.length === 0 || picked.length === changes.length) return picked.length === 0 ? tree : other;
  return withEmptyIndex(async (env) => {
    await git(root, ['read-tree', tree], { env });
    await applyToIndex(root, picked, env);
    return git(root, ['write-tree'], { env });
  });
}

/** A draft's tree, with some paths, relative to the project, as they are in `other`. */
export async function withPathsFrom(
  { dir, tree }: { dir: string; tree: string },
  other: string,
  paths: readonly string[],
) {
  if (paths.length === 0) return tree;
  const { root, prefix } = await repositoryOf(dir);
  const taken = new Set(paths.map((path) => prefix + path));
  return takeFrom(root, tree, other, (path) => taken.has(path));
}

export async function hasTree(dir: string, id: string): Promise<boolean> {
  return (await resolveRevision(dir, `${id}^{tree}`)) === id;
}

/** The text files in a tree that contain `text`, limited to `dir` and with paths relative to it. */
export async function filesHolding(dir: string, tree: string, text: string, asWord = false): Promise<string[]> {
  const found = await askGit(dir, [
    'grep',
    '-I',
    '-l',
    '-z',
    '--no-full-name',
    ...(asWord ? ['-w'] : []),
    '--fixed-strings',
    '-e',
    text,
    tree,
  ]);
  return (found ?? '')
    .split('\0')
    .slice(0, -1)
    .map((name) => name.slice(tree.length + 1));
}

/** Whether `text` is the placeholder that {@link readFromTree} returns for a very large file. */
export function isStandIn(text: string): boolean {
  return /^\(a large file, \w+\)$/.test(text);
}

export function diffOf({ dir, base, tree }: { dir: string; base: string; tree: string }): Promise<string> {
  return git(dir, ['diff-tree', '-r', '-p', '-M', '--no-ext-diff', '--no-textconv', '--relative', base, tree]);
}

/** The text of each path that is in `tree`, relative to `dir`. A very large file's id stands in for its text. */
export async function readFromTree(dir: string, tree: string, paths: readonly string[]): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  const wanted = paths.filter((path) => !/[\r\n]/.test(path));
  if (wanted.length === 0) return files;
  const input = wanted.map((path) => `${tree}:./${path}\n`).join('');
  const { gitDir, prefix } = await repositoryOf(dir);
  const ask = () => git(dir, ['cat-file', '--batch-check'], { input });
  const blobs = (await remembered([tree], ['blobs', gitDir, prefix, input], ask))
    .split('\n')
    .flatMap((header, index) => {
      const [, id, size] = /^(\w+) blob (\d+)$/.exec(header) ?? [];
      return id ? { path: wanted[index] as string, id, size: Number(size) } : [];
    });
  for (const { path, id } of blobs) files.set(path, `(a large file, ${id})`);

  const small = blobs.filter(({ size }) => size <= MAX_TEXT_BYTES);
  if (small.length === 0) return files;
  const ids = small.map(({ id }) => id);
  const read = () => gitBytes(dir, ['cat-file', '--batch'], { input: `${ids.join('\n')}\n` });
  const isLight = small.reduce((sum, { size }) => sum + size, 0) <= MAX_REMEMBERED_BYTES;
  const output = await (isLight ? remembered(ids, ['texts'], read) : read());
  let offset = 0;
  for (const { path, size } of small) {
    const start = output.indexOf('\n', offset) + 1;
    files.set(path, new TextDecoder().decode(output.subarray(start, start + size)));
    offset = start + size + 1;
  }
  return files;
}

/** Reads the file at a root-relative path in `tree`, following symlinks only while they stay inside the tree. */
export async function readPastLinks(root: string, tree: string, start: string) {
  let path = posix.normalize(start);
  for (let links = 0; links <= MAX_LINKS && !/^(?:\/|\.\.(?:\/|$))|[\0\r\n]/.test(path); links++) {
    const steps = path.split('/').map((_, index, parts) => parts.slice(0, index + 1).join('/'));
    const entries = await gitList(root, ['ls-tree', '-z', tree, '--', ...steps]);
    const link = steps.find((step) => entries.some((each) => each.startsWith(LINK_MODE) && each.endsWith(`\t${step}`)));
    const text = (await readFromTree(root, tree, [link ?? path])).get(link ?? path);
    if (text === undefined) return undefined;
    if (!link) return { path, text };
    path = posix.isAbsolute(text) ? text : posix.join(posix.dirname(link), text, path.slice(link.length));
  }
  return undefined;
}
