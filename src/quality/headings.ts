import type { Document, Section } from '../document/document.js';
import { type Lexicon, normalise } from '../document/lexicon.js';

const FIELDS = ['dependencies', 'status', 'version', 'author', 'date'] as const;
const THE_DOCUMENT = /^(?:the|this|document|file|prd|spec|specification|plan|story|epics?|\d+)$/;

/** True of a heading that needs no text: a field with its value, a goal with its sentence, or "End of" the document itself. */
export function standsAlone({ title }: Section, document: Document, lexicon: Lexicon): boolean {
  const [, label = '', value = ''] = /^([^:]+):\s*(\S.*)/.exec(title) ?? [];
  const field = normalise(label);
  // A field's name may be qualified, as in "Review date" or "Reviewed by".
  const names = [field, field.split(' ').at(-1) ?? ''];
  if (names.some((name) => name === 'by' || FIELDS.some((term) => lexicon.is(term, name)))) return true;
  if (lexicon.is('none', normalise(value)) || (lexicon.is('problem', field) && value.split(' ').length > 3))
    return true;
  // After such a label, several words are a title, as in "Example: a late refund".
  if (lexicon.is('notes', field) && !value.includes(' ')) return true;

  const ended = /^(?:the end$|end of )(.*)/.exec(normalise(title))?.[1];
  const named = ended ? normalise(document.title ?? '').split(' ') : [];
  return ended?.split(' ').every((word) => !word || THE_DOCUMENT.test(word) || named.includes(word)) ?? false;
}

/** The sections that a story's template keeps for after the work, with their subsections. */
export function recordSections({ sections }: Document, lexicon: Lexicon): Set<Section> {
  let recordDepth = Infinity;
  return new Set(
    sections.filter(({ title, depth }) => {
      if (depth <= recordDepth) recordDepth = lexicon.opens('record', normalise(title)) ? depth : Infinity;
      return recordDepth !== Infinity;
    }),
  );
}

/** Gives a look-up of the section that a line is in. Ask in the order of the lines, which keeps the whole linear. */
export function sectionFinder(sections: readonly Section[]): (line: number) => Section | undefined {
  let next = 0;
  return (line) => {
    while ((sections[next]?.line ?? Infinity) <= line) next++;
    return sections[next - 1];
  };
}
