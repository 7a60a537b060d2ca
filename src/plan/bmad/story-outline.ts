import type { Sources } from './choose-sources.js';
import type { EpicDescription, Outline } from './epics-file.js';
import { sameId, tidyStatus } from './ids.js';
import { best, likeness } from './likeness.js';
import type { Claim } from './status.js';

/** What the epics files say of one story. */
export interface Outlined {
  outline: Outline | undefined;
  claims: Claim[];
  /** Why the outline cannot stand in for a story file. */
  doubt: string | undefined;
}

/** Picks a story's outline. There may be several, as in `epics.md` and in a shard of it that was edited since. */
export function findOutline(id: string, key: string | undefined, sources: Sources): Outlined {
  const all = outlinesIn(sources.descriptions, id);
  const signs: ((outline: Outline) => number | boolean)[] = [
    ({ file }) => file === sources.pinned,
    ({ title }) => likeness(title, key ?? ''),
    ({ story }) => story.criteria.length > 0,
  ];
  const [outline, ...others] = signs.reduce((candidates, sign) => best(candidates, sign), all);
  if (!outline) return { outline, claims: [], doubt: undefined };

  const claims = [outline, ...all.filter((other) => other !== outline && likeness(other.title, outline.title) > 0.5)]
    .filter(({ story }) => story.status)
    .map(({ file, story }) => ({ file, status: tidyStatus(story.status) }));
  const twin =
    outlinesIn(sources.equals, id).find(({ text }) => text !== outline.text) ??
    others.find((other) => termsOf(other) !== termsOf(outline));
  const move = sources.moves.get(outline);
  const remedy = twin?.file === outline.file ? 'Give each its own number.' : 'Name the file that is meant.';
  const doubt = move
    ? `Story ${id} is ${describe(outline)}, but ${move.file} lists that as ${move.key}. Give it one number in both.`
    : twin && `Story ${id} could be ${describe(outline)} or ${describe(twin)}, which differ. ${remedy}`;
  return { outline, claims, doubt };
}

export function outlinesIn(descriptions: readonly EpicDescription[], id: string): Outline[] {
  return descriptions.flatMap(({ outlines }) => outlines).filter((outline) => sameId(outline.id, id));
}

export function describe({ title, file, story }: Outline): string {
  return `"${title}" at ${file}:${story.line}`;
}

function termsOf({ story }: Outline): string {
  return story.criteria.map(({ text }) => text).join('\n');
}
