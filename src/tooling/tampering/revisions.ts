import { lazily } from '../../core/lazily.js';
import { type Change, isStandIn, listChanges, readFromTree } from '../../git/trees.js';
import { readSource, type Source } from '../../syntax/source.js';
import { isGenerated, isTestPath } from './paths.js';

/** A changed file, with its text on each side where it has one. */
export interface FileRevision extends Change {
  before: string | undefined;
  now: string | undefined;
  /** Whether a side is too large for its text to be read at all. */
  isHuge: boolean;
  /** The syntax trees of both sides, which are parsed once. */
  sources(): Promise<[before: Source | undefined, now: Source | undefined]>;
}

export function revisionOf(change: Change, before: string | undefined, now: string | undefined): FileRevision {
  const read = async (text: string | undefined) =>
    text === undefined || isStandIn(text) ? undefined : readSource(change.path, text);
  const sources = lazily(async (): ReturnType<FileRevision['sources']> => [await read(before), await read(now)]);
  return { ...change, before, now, isHuge: [before, now].some((text) => text && isStandIn(text)), sources };
}

/** The files that differ between two trees, with their text unless it is of no interest. */
export async function readRevisions(dir: string, from: string, to: string): Promise<FileRevision[]> {
  const changes = (await listChanges(dir, from, to)).filter(({ path }) => !isGenerated(path));
  const isText = (path: string) =>
    isTestPath(path) || !/\.(?:png|jpe?g|gif|webp|pdf|zip|gz|mp[34]|woff2?|wasm|lock)$/.test(path);
  const paths = changes.map(({ path }) => path).filter(isText);
  const [before, now] = await Promise.all([from, to].map((tree) => readFromTree(dir, tree, paths)));
  return changes.map((change) => revisionOf(change, before?.get(change.path), now?.get(change.path)));
}
