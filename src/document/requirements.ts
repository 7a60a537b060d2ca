import type { Requirement } from './document.js';
import { isFiller } from './filler.js';
import type { Lexicon } from './lexicon.js';
import { type Line, positionOf } from './lines.js';
import { closest, type Outline } from './outline.js';
import type { Layout } from './story-spans.js';

/** The source of a pattern for `FR1`, `NFR-002`, `FR-P2-7` or `REQ-AUTH-001`. */
export const REQUIREMENT_ID = String.raw`(?:N?FR|REQ|TR|RN?F)(?:[-_][A-Z][A-Z\d]{0,11}(?=[-_.]))*[-_. ]?[A-Z]?\d+(?:\.\d+)*[a-z]?(?![A-Za-z\d])`;
/** A tag, such as `[v2]`, may come before the id. */
const OPENS_WITH_ID = new RegExp(
  String.raw`^(?:\[(?!${REQUIREMENT_ID})[^\]]{1,20}\] )?[^\p{L}\p{N}]{0,4}(${REQUIREMENT_ID})(?!\s*(?:,|[-–]\s?(?:N?FR)?-?\d|to N?FR))[\s\]):.|\-–—]*`,
  'iu',
);
const OBLIGATION = /\b(?:shall|must)\b/i;

/** Finds requirements that have an id, anywhere. In a requirements section without ids, each list item is one. */
export function readRequirements({ lines, within, lexicon }: Layout, inStory: readonly boolean[]): Requirement[] {
  const found: (Requirement & { section: Outline | undefined })[] = [];
  const hasIds = new Set<Outline | undefined>();
  const places = new Map<Outline | undefined, ReturnType<typeof placeOf>>();
  let open: { requirement: Requirement; line: Line } | undefined;

  for (const [index, line] of lines.entries()) {
    const outline = within[index];
    const place = places.get(outline) ?? placeOf(outline, lexicon);
    places.set(outline, place);
    if (inStory[index] || place.repeatsIds || line.kind === 'code' || line.kind === 'rule') continue;

    const [lead = '', id] = OPENS_WITH_ID.exec(line.text) ?? [];
    const isListed =
      (line.opensItem && line.level === 1) ||
      line.kind === 'row' ||
      (line.opensBlock &&
        line.level === 0 &&
        (OBLIGATION.test(line.text) ||
          (/^feature\b/.test(outline?.heading.key ?? '') && lines[index - 1] === outline?.heading)));
    if (!id && open && carriesOn(open.line, line)) {
      open.requirement.text += `\n${line.text}`;
      open.requirement.endLine = line.line;
    } else if (id || (place.section && isListed)) {
      const kind =
        /^(?:NFR|RNF)/i.test(id ?? '') || (place.isNonFunctional && !/^FR/i.test(id ?? ''))
          ? 'non-functional'
          : 'functional';
      const requirement = {
        id,
        kind,
        text: line.text.slice(lead.length),
        ...positionOf(line),
        endLine: line.line,
        section: place.section,
      } as const;
      open = { requirement, line };
      if (!line.struck) found.push(requirement);
      if (id) hasIds.add(place.section);
    } else open = undefined;
  }
  return found
    .filter(({ id, section, text }) => (id || !hasIds.has(section)) && !isFiller(text))
    .map(({ section: _section, ...requirement }) => requirement);
}

function placeOf(outline: Outline | undefined, lexicon: Lexicon) {
  const mentions = (term: 'coverage' | 'nonFunctional' | 'requirements') => (candidate: Outline) =>
    candidate.heading.depth > 1 &&
    lexicon.mentions(term, candidate.heading.key) &&
    !OPENS_WITH_ID.test(candidate.heading.text);
  const nonFunctional = closest(outline, mentions('nonFunctional'));
  const section = nonFunctional ?? closest(outline, mentions('requirements'));
  const table = closest(outline, mentions('coverage'));
  // Under a requirements heading, "Map View" is a feature, whereas "FR Coverage Map" only repeats ids.
  const repeatsIds =
    table !== undefined && (!section || /\b(?:n?frs?|requirements?|traceability)\b/.test(table.heading.key));
  return { section, isNonFunctional: nonFunctional !== undefined, repeatsIds };
}

function carriesOn(first: Line, line: Line): boolean {
  if (line.kind === 'heading') return false;
  return first.kind === 'heading' || line.level > first.level || (line.level === first.level && !line.opensBlock);
}
