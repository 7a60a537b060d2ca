import { type Page, plain, sectionsOf, sourceOf } from './rows.js';

/** What a document is for: its title, and the first section whose heading matches, or else its first prose. */
export function goalOf(page: Page | undefined, heading?: RegExp): string | undefined {
  if (!page) return undefined;
  const title = page.rows.find(({ depth }) => depth === 1);
  const named =
    heading && sectionsOf(page.rows).find((each) => each.heading !== title && heading.test(plain(each.heading.text)));
  const rows = (named ? named.rows : page.rows).filter(({ kind }) => kind !== 'hidden');
  const start = rows.findIndex(({ kind }) => kind === 'text' || kind === 'item');
  const end = rows.findIndex(
    ({ kind, text }, index) => index >= start && (kind === 'heading' || (kind === 'item' && text.startsWith('['))),
  );
  // Prose further down, under a story or a requirement, does not describe the whole document.
  const isOwn =
    start >= 0 && !rows.slice(0, start).some(({ kind, depth = 0 }) => !named && kind === 'heading' && depth > 2);
  const prose = !isOwn ? '' : sourceOf(rows.slice(start, end < 0 ? undefined : end));
  // Kiro gives every document the same title.
  const name = title && !/^(?:requirements document|implementation plan)$/i.test(title.text) && plain(title.text);
  return [name, prose].filter(Boolean).join('\n\n') || undefined;
}
