import { isCriteriaLabel } from './criteria.js';
import { idKey } from './dependencies.js';
import type { Lexicon } from './lexicon.js';
import type { Line } from './lines.js';
import { closest, type Outline, type Span } from './outline.js';
import { type Sentence, splitSentence } from './sentence.js';

/** The lines of one story. */
export interface StorySpan extends Span {
  id?: string | undefined;
  title?: string | undefined;
  sentence?: Sentence | undefined;
}

export interface Layout {
  lines: readonly Line[];
  outlines: readonly Outline[];
  within: readonly (Outline | undefined)[];
  lexicon: Lexicon;
}

const ID = String.raw`(?:\p{L}{1,10}[-_]){0,3}\p{L}{0,3}\d+(?:[.-]\p{L}?\d+)*[a-z]?(?![\p{L}\p{N}])`;
const STORY_HEADING = String.raw`^[^\p{L}\p{N}]{0,6}(?:\d+(?:\.\d+)*\.?\s+)?(?:(?<word><story>|requirement)\s*[:#]?\s*(?<id>${ID})|(?<code>(?:US|STORY)[-_ ]?${ID}))[\s\]):.\-–—]*(?<title>.*)`;

/** The id and title in a heading such as "Story 1.2: Sign in" or "US-004 Sign in". */
export function storyHeading(line: Line, lexicon: Lexicon) {
  const { word, id, code, title } = lexicon.pattern(STORY_HEADING).exec(line.text)?.groups ?? {};
  const found = id ?? code;
  return found ? { id: found, title, isRequirement: word?.toLowerCase() === 'requirement' } : undefined;
}

/** Finds the stories: first those with a story heading, then those with only an "As a …" sentence. */
export function findStorySpans(layout: Layout, sentences: readonly Sentence[]): StorySpan[] {
  const sentenceAt = new Map(sentences.map((sentence) => [sentence.from, sentence]));
  const named = namedSpans(layout, sentenceAt);
  const isTaken = coverage(named, layout.lines.length);
  const { within, lexicon } = layout;
  const isUnder = (term: 'quotations' | 'stories', index: number) =>
    closest(within[index], ({ heading }) => lexicon.mentions(term, heading.key));
  const isQuoted = (index: number) =>
    isUnder('quotations', index) && !isUnder('stories', index) && /^["“]/.test(layout.lines[index]?.text ?? '');
  const loose = sentences.filter(({ from, parts }) => !isTaken[from] && parts.goal && !isQuoted(from));
  const backlog =
    named.length === 0
      ? asBacklog(
          layout,
          sentences.filter(({ from }) => !isQuoted(from)),
        )
      : undefined;
  return [...named, ...looseSpans(layout, backlog ?? loose, isTaken)].sort((a, b) => a.from - b.from);
}

export function coverage(spans: readonly Span[], length: number): boolean[] {
  const covered = new Array<boolean>(length).fill(false);
  for (const { from, to } of spans) covered.fill(true, from, to);
  return covered;
}

function namedSpans({ lines, within, lexicon }: Layout, sentenceAt: Map<number, Sentence>): StorySpan[] {
  const starts = lines.flatMap((line, from) => {
    const isHeading = line.kind === 'heading';
    const heading = isHeading || (line.bold && line.level <= 1) ? storyHeading(line, lexicon) : undefined;
    const inCriteria =
      heading &&
      closest(
        within[from],
        (outline) => outline.from !== from && lexicon.namesCriteria(outline.heading.key) && outline.heading.depth <= 2,
      );
    return heading && !inCriteria ? [{ ...heading, from, line, isHeading }] : [];
  });

  const candidates = starts.map((start, index) => {
    const { from, isHeading } = start;
    const nextStart = starts[index + 1]?.from ?? lines.length;
    // A heading at the story's own depth, such as "Acceptance Criteria", may still be a part of it.
    let to = isHeading ? (within[from]?.to ?? nextStart) : endOfLoose(lines, from, nextStart, lexicon);
    while (to < nextStart && isStoryPart(lines[to], lexicon)) to = Math.min(within[to]?.to ?? nextStart, nextStart);
    let sentence: Sentence | undefined;
    let hasCriteria = false;
    for (let at = from; at < Math.min(to, nextStart); at++) {
      const line = lines[at];
      sentence ??= sentenceAt.get(at);
      hasCriteria ||= at > from && line !== undefined && isCriteriaLabel(line, lexicon);
    }
    return { ...start, to, sentence, hasSubstance: hasCriteria || sentence !== undefined };
  });

  // A heading with no story sentence or criteria is only a mention, if it is inside a story or repeats a story's id.
  const told = new Set(candidates.filter((story) => story.hasSubstance).map(({ id }) => idKey(id)));
  const spans: StorySpan[] = [];
  for (const { from, to, id, title, sentence, line, hasSubstance, isHeading, isRequirement } of candidates) {
    const outer = spans.at(-1);
    const isMention = !isHeading || isRequirement || told.has(idKey(id)) || (outer !== undefined && from < outer.to);
    if (!hasSubstance && isMention) continue;
    if (outer && from < outer.to) outer.to = from;
    spans.push({ from, to, id: line.struck ? undefined : id, title, sentence: line.struck ? undefined : sentence });
  }
  return spans;
}

function isStoryPart(line: Line | undefined, lexicon: Lexicon): boolean {
  if (line?.kind !== 'heading') return false;
  return (
    line.depth > 2 && (isCriteriaLabel(line, lexicon) || lexicon.is('tasks', line.key) || lexicon.is('story', line.key))
  );
}

/** Where a story without a heading ends: at the next story or the next heading. */
function endOfLoose(lines: readonly Line[], from: number, limit: number, lexicon: Lexicon): number {
  let to = from + 1;
  while (to < limit && (lines[to]?.kind !== 'heading' || isStoryPart(lines[to], lexicon))) to++;
  return to;
}

function looseSpans(
  { lines, within, lexicon }: Layout,
  sentences: readonly Sentence[],
  isTaken: boolean[],
): StorySpan[] {
  return sentences.map((sentence, index) => {
    const { from, parts } = sentence;
    const previous = sentences[index - 1]?.from ?? -1;
    const next = sentences[index + 1]?.from ?? lines.length;
    // Under a heading that only says "Story", the title is the heading above that.
    const home = closest(
      within[from],
      ({ heading }) => !lexicon.is('story', heading.key) && !/^(?:story statement|description)$/.test(heading.key),
    );
    const isAlone =
      home && home.from > previous && home.to <= next && !isTaken.slice(home.from, home.to).includes(true);
    const isOwn =
      isAlone &&
      lines[from]?.kind !== 'row' &&
      !lexicon.mentions('stories', home.heading.key.replace(/^user story /, ''));
    if (isOwn && !home.heading.struck) {
      const [, id, title] =
        /^(\d+(?:\.\d+)+|[A-Z]+-?\d[\w.-]*?)[:.]?\s+(?:[-–—]\s+)?(.*)/.exec(home.heading.text) ?? [];
      let { to } = home;
      while (to < next && isStoryPart(lines[to], lexicon)) to = Math.min(within[to]?.to ?? next, next);
      const labelled = lines.slice(home.from, from).find(({ key }) => /^(?:story )?id$/.test(key))?.value;
      return { from: home.from, to, id: labelled ?? id ?? parts.id, title: title ?? home.heading.text, sentence };
    }
    let to = lines[from]?.kind === 'row' ? from + 1 : endOfLoose(lines, sentence.to - 1, next, lexicon);
    while (to > sentence.to && isTaken[to - 1]) to--;
    return { from, to, id: parts.id, sentence: isOwn ? undefined : sentence };
  });
}

/** In a document that is just a list of stories, the other lines count as malformed stories. */
function asBacklog({ lines, lexicon }: Layout, sentences: readonly Sentence[]): Sentence[] | undefined {
  const inSentence = coverage(sentences, lines.length);
  const [first] = sentences;
  const level = first ? lines[first.from]?.level : 0;
  const others = lines.flatMap((line, from) => {
    const isText = line.kind === 'text' && line.level === level && !line.struck && (level === 0 || line.opensItem);
    return isText && !inSentence[from] ? [{ line, from }] : [];
  });
  if (!first || sentences.length < 2 * others.length || lines.some((line) => isCriteriaLabel(line, lexicon)))
    return undefined;
  if (lines.filter((line) => line.kind === 'heading').length > sentences.length / 3) return undefined;

  const malformed = others.flatMap(({ line, from }) => {
    const parts = splitSentence(line.text, lexicon);
    const isStory = parts.goal || (from > first.from && !line.key && /^\p{Lu}\S*(?: \S+){3}/u.test(line.text));
    return isStory ? [{ from, to: from + 1, parts }] : [];
  });
  return [...sentences, ...malformed].sort((a, b) => a.from - b.from);
}
