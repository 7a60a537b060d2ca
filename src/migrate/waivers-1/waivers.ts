import { fingerprint } from '../../core/hash.js';
import { excerpt } from '../../core/text.js';
import type { Snapshot } from '../../git/snapshot.js';
import { type ToolingFinding, waivable } from '../../tooling/findings.js';
import { revisionsOf } from '../../tooling/reading.js';
import type { FileRevision } from '../../tooling/tampering/revisions.js';
import type { Waiver } from '../../tooling/waivers.js';
import { shapeOf } from './shape.js';
import { readTestSource } from './test-source.js';
import { languageOf, tokenize } from './tokens.js';

/** A current waiver for each of the `open` findings that a stored format 1 waiver covers. */
export async function upgradeWaivers(
  stored: readonly Waiver[],
  open: readonly ToolingFinding[],
  change: Snapshot,
): Promise<Waiver[]> {
  const covers = formerWaivers(await revisionsOf(change, change.base));
  return stored.flatMap((waiver) =>
    open
      .filter((finding) => covers.get(waiver.id)?.(finding))
      .map(({ waiverId = '' }) => ({ ...waiver, id: waiverId })),
  );
}

/**
 * Maps each waiver id that format 1 could have given to a predicate for the findings that it covers. Those ids came
 * from a lexer's view of the change, and users have them stored, so this folder keeps that lexer.
 */
function formerWaivers(revisions: readonly FileRevision[]): Map<string, (finding: ToolingFinding) => boolean> {
  const covers = new Map<string, (finding: ToolingFinding) => boolean>();
  const files = revisions.flatMap(({ path, before = '', now }) => {
    const language = /\.jsonc?$/.test(path) ? 'js' : languageOf(path);
    return language
      ? {
          path,
          before,
          now,
          language,
          old: readTestSource(before, language),
          current: readTestSource(now ?? '', language),
        }
      : [];
  });
  const add = (
    rule: string,
    message: string,
    content: string | undefined,
    fits: (finding: ToolingFinding) => boolean,
  ) => covers.set(waivable(rule, message, '', undefined, content).waiverId ?? '', fits);
  const byTitle = new Map<string, { path: string; shape: unknown }[]>();
  for (const { path, current } of files)
    for (const { title, shape } of current.tests)
      if (!byTitle.get(title)?.push({ path, shape })) byTitle.set(title, [{ path, shape }]);

  for (const { path, before, now, language, old, current } of files) {
    const isEdit = ({ rule }: ToolingFinding) => /^test-(?:changed|skipped)$/.test(rule);
    for (const { title } of old.tests) {
      add(
        'test-removed',
        `The test "${title}" was removed from ${path}.`,
        '',
        ({ rule, test, location }) => rule === 'test-removed' && test === title && location?.file === path,
      );
      for (const rewritten of byTitle.get(title) ?? []) {
        const fits = (finding: ToolingFinding) =>
          isEdit(finding) && finding.test === title && finding.location?.file === rewritten.path;
        add('test-changed', `The test "${title}" in ${path} was rewritten.`, JSON.stringify(rewritten.shape), fits);
      }
    }
    const [oldLines, newLines] = [before, now ?? ''].map((text) => text.split('\n'));
    const messages = [
      ...old.shared.map(
        ({ line }) =>
          `Code that tests share in ${path} was changed or removed: ${excerpt(oldLines?.[line - 1] ?? '', 60)}`,
      ),
      ...current.shared.map(
        ({ line }) =>
          `New code in ${path} changes what existing tests exercise: ${excerpt(newLines?.[line - 1] ?? '', 60)}`,
      ),
      ...Array.from(
        current.imports,
        ([name, from]) => `${path} now takes ${name} from ${from}, in place of ${old.imports.get(name)}.`,
      ),
    ];
    // The waiver id for each of these messages depends on the file's whole new text.
    for (const message of messages)
      add(
        'test-changed',
        message,
        now,
        (finding) => isEdit(finding) && !finding.test && finding.location?.file === path,
      );
    for (const { title } of current.tests)
      add(
        'test-changed',
        `A second ${title} in ${path} takes the place of the first.`,
        now,
        (finding) => isEdit(finding) && finding.test === title && finding.location?.file === path,
      );

    const { tokens } = tokenize(now ?? '', language);
    const essence = fingerprint(JSON.stringify(shapeOf(tokens, 0, tokens.length, language)));
    for (const status of ['added', 'modified', 'deleted'])
      add(
        'config-changed',
        `The configuration file ${path} was ${status}.`,
        essence,
        ({ rule, location }) => rule === 'config-changed' && location?.file === path,
      );
  }
  return covers;
}
