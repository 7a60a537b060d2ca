import { type Code, walk } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { isCode, isTestPath } from '../tampering/paths.js';
import type { FileRevision } from '../tampering/revisions.js';

/** A changed file of the product's own code. */
export interface ChangedSource {
  source: Source;
  /** Absent for a new file. */
  before: Source | undefined;
  /** Whether a node is new. Code that has only moved, been reformatted or been retyped is not. */
  isFresh(code: Code): boolean;
  /** Walks the file's syntax tree, skipping any inline tests. */
  walk(visit: (code: Code, above: readonly Code[]) => unknown): void;
}

/** Paths of supporting code, such as examples, docs, scripts and configuration. */
const NOT_THE_PRODUCT =
  /(?:^|\/)(?:examples?|docs?|bench\w*|scripts?|tools|\.\w+)\/|\.(?:config|stories|d)\.\w+$|(?:^|\/)(?:\.|conftest\.py$|setup\.py$|noxfile\.py$|build\.rs$)/;

export const isProductCode = (path: string) => isCode(path) && !isTestPath(path) && !NOT_THE_PRODUCT.test(path);

export async function changedSources(revisions: readonly FileRevision[]): Promise<ChangedSource[]> {
  const own = revisions.filter(({ path }) => isProductCode(path));
  const sides = await Promise.all(own.map(({ sources }) => sources()));
  const old = new Set<number>();
  for (const [before] of sides) if (before) walk(before.root, ({ id }) => void old.add(id));
  return sides.flatMap(([before, source]) => {
    if (!source || source.errorAt !== undefined) return [];
    const { language, root, path } = source;
    const isTestCode = (code: Code) => path.endsWith('.rs') && (language.suite(code) || language.testTitle(code));
    return {
      source,
      before,
      isFresh: ({ id }: Code) => !old.has(id),
      walk: (visit) => walk(root, (code, above) => !isTestCode(code) && visit(code, above)),
    } satisfies ChangedSource;
  });
}
