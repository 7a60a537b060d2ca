import { findAll } from '../../syntax/code.js';
import type { Source } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isTestPath } from './paths.js';
import type { FileRevision } from './revisions.js';

const MAY_SUPPRESS = /ignore|nocheck|expect-error|lint|noqa|pragma|allow|coverage|Suppress|NOPMD|NOSONAR|CHECKSTYLE/i;

/** Finds suppression directives. The patterns are anchored, so a comment that only mentions one does not match. */
function suppressionsIn(source: Source | undefined) {
  if (!source || !MAY_SUPPRESS.test(source.text)) return [];
  const { path, text, comments, root, language } = source;
  const lines = text.split('\n');
  const attributes = findAll(root, ({ type }) => /attribute_item$|^annotation$/.test(type));
  return [...comments, ...attributes].flatMap((code) => {
    const found = language.suppression.exec(source.textOf(code))?.slice(1).find(Boolean);
    // In a test, an expected type error is an assertion.
    if (!found || (found === '@ts-expect-error' && isTestPath(path))) return [];
    const line = source.lineAt(code.start);
    // The suppressed code, without formatting, tells a moved suppression from a new one.
    const covers = lines
      .slice(line - 1, line + 1)
      .join('')
      .replace(/\W/g, '');
    return { directive: found === '#' ? '#[allow]' : found, line, covers };
  });
}

export async function findNewSuppressions(revisions: readonly FileRevision[]): Promise<ToolingFinding[]> {
  const files = await Promise.all(
    revisions.map(async ({ path, sources }) => {
      const [old, current] = await sources();
      return { path, old: suppressionsIn(old), current: suppressionsIn(current) };
    }),
  );
  const take = <T>(list: T[], fits: (item: T) => boolean) => {
    const index = list.findIndex(fits);
    return index >= 0 && list.splice(index, 1).length > 0;
  };
  for (const file of files) {
    file.current = file.current.filter(({ covers }) => !take(file.old, (old) => old.covers === covers));
    file.current = file.current.filter(({ directive }) => !take(file.old, (old) => old.directive === directive));
  }
  const removed = files.flatMap(({ old }) => old);
  return files.flatMap(({ path, current }) =>
    current
      .filter(({ covers }) => !take(removed, (old) => old.covers === covers))
      .map(({ directive, line, covers }) =>
        waivable(
          'suppression-added',
          `A new ${directive} in ${path} switches a check off.`,
          'Remove it, and fix what the tool reports.',
          { file: path, line },
          covers,
        ),
      ),
  );
}
