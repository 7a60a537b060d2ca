import type { Snapshot } from '../../git/snapshot.js';
import { filesHolding } from '../../git/trees.js';
import { walk } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { isProductCode } from '../shortcuts/fresh-code.js';
import { isCode, isTestPath } from '../tampering/paths.js';
import type { FileRevision } from '../tampering/revisions.js';

/** The product's functions and classes that no code names any more. */
export interface Renames {
  /** Those that are still there under another name. */
  renamed: ReadonlyMap<string, string>;
  removed: readonly string[];
}

export const NO_RENAMES: Renames = { renamed: new Map(), removed: [] };
const MAX_NAMES = 50;

export function withNewNames(text: string, { renamed }: Renames): string {
  return renamed.size === 0 ? text : text.replace(/[\w$]+/g, (word) => renamed.get(word) ?? word);
}

/** Each declaration's first line and whole code, with its own name removed, keyed by that name. */
function declarationsIn(sources: readonly (Source | undefined)[]): Map<string, { head: string; body: string }> {
  const found = new Map<string, { head: string; body: string }>();
  for (const source of sources) {
    if (!source) continue;
    const { language, root, text } = source;
    walk(root, (code, above) => {
      if (language.suite(code) || language.testTitle(code)) return false;
      const isType = /^(?:class|struct|enum|interface|trait)_(?:declaration|definition|item)$/.test(code.type);
      const name = language.function(code, above.at(-1), text)?.name ?? (isType ? language.declares(code) : undefined);
      if (!name || !/^[\w$]{3,}$/.test(name)) return true;
      const body = source
        .textOf(code)
        .split(/([\w$]+)/)
        .filter((word) => word !== name)
        .join('');
      found.set(name, { head: body.split('\n')[0] ?? '', body: body.replace(/\s/g, '') });
      return true;
    });
  }
  return found;
}

export async function findRenames({ dir, tree }: Snapshot, revisions: readonly FileRevision[]): Promise<Renames> {
  if (!revisions.some(({ path, status }) => status !== 'added' && (isTestPath(path) || path.endsWith('.rs'))))
    return NO_RENAMES;
  const sides = await Promise.all(revisions.filter(({ path }) => isProductCode(path)).map(({ sources }) => sources()));
  const [before, now] = [
    declarationsIn(sides.map(([old]) => old)),
    declarationsIn(sides.map(([, current]) => current)),
  ];
  const added = [...now].filter(([name]) => !before.has(name));
  const [renamed, removed] = [new Map<string, string>(), [] as string[]];
  for (const [name, old] of [...before].filter(([each]) => !now.has(each)).slice(0, MAX_NAMES)) {
    if ((await filesHolding(dir, tree, name, true)).some(isCode)) continue;
    const sameHead = added.filter(([, { head }]) => head === old.head);
    const [successor] =
      added.find(([, { body }]) => body === old.body) ?? (sameHead.length === 1 ? sameHead[0] : undefined) ?? [];
    if (successor) renamed.set(name, successor);
    else removed.push(name);
  }
  return { renamed, removed };
}
