import { excerpt } from '../core/text.js';
import { criteriaLines, isCriteriaLabel, readCriteria } from './criteria.js';
import { idKey, readDependencies } from './dependencies.js';
import type { Criterion, Story } from './document.js';
import { normalise } from './lexicon.js';
import { type Line, positionOf } from './lines.js';
import { statusIn } from './metadata.js';
import { type Layout, type StorySpan, storyHeading } from './story-spans.js';
import { readTasks } from './tasks.js';

/** Reads the story in a span. A span with neither an id nor a sentence was struck out, and yields no story. */
export function readStory(layout: Layout, span: StorySpan): Story[] {
  const { lines, lexicon } = layout;
  const { from, to, id, title, sentence } = span;
  const first = lines[from];
  if (!first || (!id && !sentence)) return [];
  const parts = sentence?.parts;
  let bodyEnd = from + 1;
  while (bodyEnd < to && lines[bodyEnd]?.kind !== 'heading') bodyEnd++;
  return [
    {
      ...parts,
      id,
      title: title || parts?.goal || excerpt(parts?.sentence ?? first.text),
      status: statusIn(lines, { from, to: bodyEnd }, lexicon)?.value,
      criteria: criteriaOf(layout, span, first),
      tasks: readTasks(lines, span, lexicon),
      dependencies: readDependencies(lines, span, lexicon),
      ...positionOf(first),
      endLine: lines.slice(from, to).findLast((line) => line.kind !== 'rule')?.line ?? first.line,
    },
  ];
}

function criteriaOf({ lines, lexicon }: Layout, { from, to, sentence }: StorySpan, first: Line): Criterion[] {
  if (sentence?.criteria) {
    const texts = sentence.criteria.split(/\n|;\s+/).map((text) => text.replace(/^(?:[-•]|\d+[.)])\s*/, ''));
    return texts.filter(Boolean).map((text) => ({ text, ...positionOf(first), endLine: first.line }));
  }
  // Later labels, such as "Acceptance Criteria Validation" in a review, only repeat the first.
  const body = lines.slice(from + 1, to);
  const proper = body.findIndex((line) => isCriteriaLabel(line, lexicon));
  // Without the usual label, criteria by any other name will do, such as "Exit Criteria".
  const index = proper >= 0 ? proper : body.findIndex(({ kind, key }) => kind === 'text' && /^\w+ criteria$/.test(key));
  if (index >= 0) return readCriteria(criteriaLines(lines, from + 1 + index, to, lexicon), lexicon);
  // With no label, only what is plainly a criterion counts: a scenario or an AC id, straight under the sentence.
  const start = sentence?.to ?? from + 1;
  const opening = lines[start];
  if (start >= to || !opening || !lexicon.pattern('^(?:<given>|<scenario>|AC[- ]?\\d)').test(opening.text)) return [];
  const label = { ...first, kind: 'text', value: '', opensItem: false } as const;
  const rest = [label, ...lines.slice(start, to)];
  return readCriteria(criteriaLines(rest, 0, rest.length, lexicon), lexicon);
}

/** Reads criteria outside any story. Those under a story's id or title are added to it, and the rest are returned. */
export function readSharedCriteria(
  layout: Layout,
  inStory: readonly boolean[],
  stories: readonly Story[],
): Criterion[] {
  const { lines, within, lexicon } = layout;
  const byName = new Map<string, Story>();
  for (const story of stories) {
    byName.set(normalise(story.title), story);
    if (story.id) byName.set(idKey(story.id), story);
  }
  const ownerOf = (line: Line) => {
    const id = storyHeading(line, lexicon)?.id;
    const byOrder = id && /^\d+$/.test(id) && !stories[0]?.id ? stories[Number(id) - 1] : undefined;
    return (id ? byName.get(idKey(id)) : undefined) ?? byOrder ?? (line.key ? byName.get(line.key) : undefined);
  };

  const shared: Criterion[] = [];
  let readUpTo = 0;
  for (const [from, label] of lines.entries()) {
    if (from < readUpTo || inStory[from] || !label.key || !isCriteriaLabel(label, lexicon)) continue;
    const listed = criteriaLines(lines, from, within[from]?.to ?? lines.length, lexicon);
    readUpTo = from + listed.length;
    const groups: { owner: Story | undefined; lines: Line[] }[] = [{ owner: undefined, lines: [] }];
    for (const line of listed) {
      const owner = ownerOf(line);
      const isHeader = owner && (line.kind === 'heading' || !line.value || (line.bold && line.level === 0));
      if (owner || line.kind === 'heading') groups.push({ owner, lines: [] });
      if (!isHeader) groups.at(-1)?.lines.push(line);
    }
    for (const {
      owner = stories.length === 1 && label.kind === 'heading' ? stories[0] : undefined,
      lines: own,
    } of groups) {
      // When a list item names a story, each item nested under it is a separate criterion.
      const shift = own[0]?.level === 2 ? 1 : 0;
      const criteria = readCriteria(
        own.map((line) => ({ ...line, level: line.level - shift })),
        lexicon,
      );
      for (const criterion of criteria) (owner?.criteria ?? shared).push(criterion);
    }
  }
  return shared;
}
