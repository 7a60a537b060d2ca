import type { Board } from './boards.js';
import type { Sources } from './choose-sources.js';
import { epicOf, sameId, tidyStatus } from './ids.js';
import type { StoryFile } from './story-files.js';

/** The status of each story outside `epic`, by id: from a board, or else from its file, or else from its outline. */
export function otherStatuses(
  epic: string,
  { board, descriptions }: Sources,
  boards: readonly Board[],
  files: readonly StoryFile[],
): Record<string, string> {
  // Skip other boards that list this epic: they are copies, or from a planning round that numbered stories differently.
  const apart = boards.filter(({ entries }) => !entries.some((entry) => sameId(entry.epic, epic)));
  const listed = [...apart.toReversed(), ...(board ? [board] : [])].flatMap(({ entries }) => entries);
  const unlisted = [
    ...descriptions
      .flatMap(({ others }) => others)
      .map(({ id, story }) => ({ id, status: tidyStatus(story.status ?? 'backlog') })),
    // A test plan may share a story's id. It has no status, so it sorts first and the story's own file overrides it.
    ...files
      .flatMap(({ id, text }) => (id ? { id, written: statusAtAGlance(text) } : []))
      .sort((a, b) => Number(a.written !== undefined) - Number(b.written !== undefined))
      .map(({ id, written }) => ({ id, status: tidyStatus(written) })),
  ].map((story) => ({ ...story, epic: epicOf(story.id) }));
  const listedEpics = new Set(listed.map((entry) => entry.epic));
  return Object.fromEntries(
    [...unlisted.filter((story) => !listedEpics.has(story.epic)), ...listed]
      .filter((story) => !sameId(story.epic, epic))
      .map(({ id, status }) => [id, status]),
  );
}

/** Reads the status with a regex, since parsing every story of every other epic would take seconds. */
function statusAtAGlance(text: string): string | undefined {
  return /^[#*>\- ]{0,9}status\b[*: ]*\s*([^#\r\n]*)/im.exec(text)?.[1];
}
