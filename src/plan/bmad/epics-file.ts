import { join, posix } from 'node:path';
import { readText } from '../../core/files.js';
import type { Dependency, Document, Section, Story } from '../../document/document.js';
import { parseDocument } from '../../document/parse-document.js';
import { epicOf, sameId, tidyId } from './ids.js';

const HEADING = /^[^\p{L}\p{N}]*(?:[\d.]+\s+)?epic\s+(\w*\d\w*(?:\.\w+)*|[a-z]\b)[^\p{L}\p{N}]*(.*)/iu;
/** Such as `epic-1-retro.md` or `tech-spec-epic-1.md`, but not `epic-2-context-menu.md`. */
const ABOUT_AN_EPIC =
  /(?:^|[-_.])(?:uat|retro|retrospective|handoff|traceability)[-_.]|^epics?[-_][\w.]+[-_](?:decisions|trace|context|validation|review)[-_\d]*\.md$|(?:spec|test|trace|review|validation|proposal|context).*epic/i;
/** Such as `2-3-list-epics.md`, but not the shard `2.3-epic-details.md`. */
const STORY_ABOUT_EPICS = /^(?:story|spec)?[-_]?\d{1,3}(?:[-.]\d+[a-z]?)+[-.](?!epic|\d)/i;

/** A story as described in an epics file. */
export interface Outline {
  id: string;
  title: string;
  file: string;
  story: Story;
  text: string;
}

/** What one file says of one epic. */
export interface EpicDescription {
  file: string;
  name: string | undefined;
  goal: string | undefined;
  outlines: Outline[];
  /** The stories of the file's other epics. */
  others: Outline[];
  /** The ids of the epics that this epic depends on. */
  needs: string[];
  /** The documents that the file was made from, as its front matter lists them. */
  inputs: string;
}

export function isEpicsFile(path: string): boolean {
  const name = posix.basename(path);
  if (STORY_ABOUT_EPICS.test(name)) return false;
  if (ABOUT_AN_EPIC.test(name) || /(?:^|\/)(?:uat|qa|handoffs|retrospectives|traceability)\//i.test(path)) return false;
  return (
    /(?:^|[-_.])epics?(?:[-_.\d].*)?\.md$/i.test(name) || /(?:^|\/)epic[-_]?\d[^/]*\/(?:index|readme)\.md$/i.test(path)
  );
}

export async function readEpicsFile(dir: string, file: string): Promise<Document> {
  return parseDocument(await readText(join(dir, file)), { name: file });
}

/** The epics that have stories or a heading in a document. */
export function epicsIn(document: Document): { id: string; name: string | undefined; hasStories: boolean }[] {
  const headed = headingsOf(document);
  const told = outlinesOf(document, '').map(({ id }) => epicOf(id));
  return [...headed.map(({ id }) => id), ...told]
    .filter((id, index, all) => all.findIndex((other) => sameId(other, id)) === index)
    .map((id) => ({
      id,
      name: headed.find((heading) => sameId(heading.id, id))?.name,
      hasStories: told.some((other) => sameId(other, id)),
    }));
}

export function descriptionOf(document: Document, file: string, epic: string): EpicDescription {
  const all = outlinesOf(document, file);
  const outlines = all.filter(({ id }) => sameId(epicOf(id), epic));
  const stated = ({ line, endLine }: Section) =>
    document.dependencies.filter((each) => each.line >= line && each.line <= endLine);
  const headings = headingsOf(document);
  const own = headings.filter(({ id }) => sameId(id, epic));
  const blockers = headings.filter(({ section }) =>
    epicsNamedIn(stated(section), 'blocks').some((id) => sameId(id, epic)),
  );
  // An epic often also has a heading in an overview at the top. Prefer the heading above its stories, which says more.
  const first = outlines[0]?.story.line ?? 0;
  const over = own.find(({ section }) => section.line < first && first <= section.endLine) ?? own[0];
  const section = over?.section ?? (outlines[0] && epicsIn(document).length === 1 ? document.sections[0] : undefined);
  return {
    file,
    name: over?.name ?? section?.title.replace(/^[^:]*epic[^:]*:\s*/i, ''),
    goal: [section, ...own.map((heading) => heading.section)]
      .map((each) => each && goalIn(document, each))
      .find(Boolean),
    outlines,
    others: all.filter((outline) => !outlines.includes(outline)),
    needs: [...own.flatMap((heading) => epicsNamedIn(stated(heading.section))), ...blockers.map(({ id }) => id)],
    inputs: document.metadata['input documents']?.value ?? '',
  };
}

function headingsOf({ sections }: Document) {
  return sections.flatMap((section) => {
    const [, id, name] = HEADING.exec(section.title) ?? [];
    return id ? [{ id, name: name || undefined, section }] : [];
  });
}

function outlinesOf({ stories, text }: Document, file: string): Outline[] {
  const lines = text.split('\n');
  return stories.flatMap((story) => {
    if (!story.id || !/^[a-z]*\d*[.-]\d/i.test(story.id) || /^US-/i.test(story.id)) return [];
    return {
      id: tidyId(story.id),
      title: story.title,
      file,
      story,
      text: lines.slice(story.line - 1, story.endLine).join('\n'),
    };
  });
}

/** The paragraph that is labelled as the goal, or else the first that is a sentence. */
function goalIn({ tree, text, stories }: Document, { line, endLine }: Section): string | undefined {
  const end = Math.min(endLine + 1, stories.find((story) => story.line > line)?.line ?? Number.POSITIVE_INFINITY);
  const blocks = tree.children.flatMap(({ type, position }) =>
    position &&
    position.start.line > line &&
    position.start.line < end &&
    /^(?:paragraph|heading|blockquote)$/.test(type)
      ? [text.slice(position.start.offset, position.end.offset)]
      : [],
  );
  const labelled = /^[#>*\s]*(?:epic |expanded )?goal[*\s]*(?::|\n)[*\s]*(\S[\s\S]*?)(?=\n\n|\n\*\*|(?![\s\S]))/im.exec(
    blocks.join('\n\n'),
  );
  return labelled?.[1] ?? blocks.find((block) => !/^#|^(?:> *)?\*\*[^*]+(?::\*\*|\*\*:)/.test(block))?.split('\n**')[0];
}

export function epicsNamedIn(
  dependencies: readonly Dependency[] = [],
  wanted: Dependency['relation'] = 'needs',
): string[] {
  return dependencies.flatMap(({ kind, relation, target }) => {
    if (relation !== wanted) return [];
    return kind === 'epic' ? target : kind === 'story' && /^\d+[.-]\d/.test(target) ? epicOf(target) : [];
  });
}
