import type { Section } from '../../document/document.js';
import { isFiller } from '../../document/filler.js';
import { type Lexicon, normalise } from '../../document/lexicon.js';
import { recordSections, standsAlone } from '../headings.js';
import { defineRule, type Examples } from '../rule.js';
import { at } from '../wording.js';

/** A heading has nothing but filler under it. That blocks if the section carries the document, or if most are so. */
export const noEmptySections = defineRule({
  id: 'no-empty-sections',
  severity: 'error',
  *check(document, { lexicon }) {
    const { sections, stories } = document;
    const repeats = new Map<string, number>();
    const leaves = sections.filter((section, index) => (sections[index + 1]?.depth ?? 0) <= section.depth);
    for (const { text } of leaves) repeats.set(text, (repeats.get(text) ?? 0) + 1);
    // The same words under most headings say nothing about any of them.
    const isHollow = ({ text }: Section) =>
      isFiller(text) || (repeats.get(text) ?? 0) >= Math.max(3, leaves.length / 2);

    const storyLines = new Set(stories.map(({ line }) => line));
    const firstStory = stories[0]?.line ?? 0;
    /** A title over a subtitle, or a heading over its members at its own depth. */
    function introduces(section: Section, next: Section | undefined): boolean {
      if (section.text || !next) return false;
      const [key, nextKey] = [normalise(section.title), normalise(next.title)];
      if (section.title === document.title || (section.line === 1 && !isEssential(key, lexicon))) return true;
      if (next.depth !== section.depth || storyLines.has(section.line)) return false;
      if (storyLines.has(next.line)) return next.line === firstStory || lexicon.opens('epic', key);
      return lexicon.is('requirements', key) && lexicon.opens('requirements', nextKey) && nextKey.endsWith(` ${key}`);
    }

    const records = recordSections(document, lexicon);
    const counted = sections.filter(
      (section) => !records.has(section) && (section.text || !standsAlone(section, document, lexicon)),
    );
    const lines = document.text.split('\n');
    /** A template's comment may be overwritten with the answer, as in `<!-- None -->`. */
    const saysNone = ({ line }: Section) =>
      lexicon.is('none', normalise(/^\s*<!--\s*(\p{L}+)/u.exec(lines.slice(line, line + 2).join(''))?.[1] ?? '?'));
    const hollow = counted.filter(
      (section, index) => isHollow(section) && !introduces(section, counted[index + 1]) && !saysNone(section),
    );
    const isPadding = hollow.length > counted.filter(({ depth }) => depth > 1).length / 2;
    for (const section of hollow) {
      yield {
        message: `The section "${section.title}" ${section.text ? 'holds only filler' : 'is empty'}.`,
        fix: `Write the content of "${section.title}", or remove the heading if it does not apply.`,
        minor: !isPadding && !isEssential(normalise(section.title), lexicon),
        ...at(section),
      };
    }
    if (sections.length === 0 && isFiller(document.text)) yield { message: 'The document is empty.', fix: 'Write it.' };
  },
});

export const examples: Examples = {
  bad: [
    '## Requirements\n## Non-Functional Requirements\nMembers book online.',
    '## A\nLorem ipsum dolor sit amet.',
    '## A\n<!-- later -->',
    '## A\nblah blah blah',
    '## A\nTBD at this time.',
    '## A\nThis section will be written later.',
    '## A\nThis section describes the requirements.',
    '',
  ],
  minor: ['# Shop\n## A\n## B\nMembers book online.', '## A\nMembers book online.\n## End of Life\n## B\nNone.'],
  good: [
    '## Shop\n## B\nMembers book online.',
    '## A\n### B\nNone.',
    '# Shop\n## Requirements\n## Functional Requirements\nMembers book online.',
    '# Shop\n## Priority: High\n## Points\n3',
    '## Scope\nThis section covers refunds for annual members only.',
    '## A\n![plan](a.png)',
    '## A\n\n<!-- None: nothing changes. -->',
    '# Shop\nWe sell passes.\n## Goal: Members book from their phones\n## Review Date: May\n## Reviewed By: QA',
    '## A\nDone.\n## Dev Agent Record\n### Debug',
  ],
};

function isEssential(key: string, lexicon: Lexicon): boolean {
  return (
    (['stories', 'nonFunctional'] as const).some((term) => lexicon.mentions(term, key)) ||
    lexicon.opens('requirements', key) ||
    lexicon.namesCriteria(key) ||
    lexicon.is('story', key) ||
    /^problem|\brequirements\b/.test(key)
  );
}
