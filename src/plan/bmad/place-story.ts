import { posix } from 'node:path';
import type { Dependency } from '../../document/document.js';
import type { Sources } from './choose-sources.js';
import type { Outline } from './epics-file.js';
import { isOpen, sameId, stemOf, tidyStatus } from './ids.js';
import { likeness, slugOf, wordsOf } from './likeness.js';
import { type Link, linksOf, statedNeeds } from './needs.js';
import type { PlannedStory } from './source.js';
import { settleStatus } from './status.js';
import { likeliest, nameOf, type ParsedStoryFile } from './story-files.js';
import { describe, findOutline, outlinesIn } from './story-outline.js';

/** A story, with the file, outline and statuses that it was assembled from. */
export interface Placed {
  story: Omit<PlannedStory, 'needs'>;
  file: ParsedStoryFile | undefined;
  outline: Outline | undefined;
  /** Its status on the board. */
  listed: string | undefined;
  /** How the places that give its status contradict each other. */
  disagreement: string | undefined;
  /** What its file and its outline say that it needs. */
  dependencies: Dependency[];
  /** The stories that it needs or blocks. */
  links: Link[];
  warnings: string[];
}

/** Finds a story's file, outline and status. `files` have its id or its key, and `folder` is where a new file would go. */
export function placeStory(
  { id, key, status: listed }: { id: string; key?: string; status?: string },
  files: readonly ParsedStoryFile[],
  sources: Sources,
  folder: string,
): Placed {
  const { board, copies, rivals, doubt } = sources;
  const { outline, ...outlined } = findOutline(id, key, sources);
  const candidates = likeliest(files, { key, title: outline?.title, folder: board?.location });
  const attempts = [
    ...new Set([...candidates, ...files.filter((other) => candidates.some((each) => isSpecOf(each, other)))]),
  ];
  const claims = attempts.flatMap(({ path, document: { status } }) =>
    status || !listed ? [{ file: path, status: tidyStatus(status) }] : [],
  );
  // If the board says done and the story has several files, prefer the file that also says done.
  const finished = listed === 'done' ? claims.find(({ status }) => status === 'done') : undefined;
  const file = attempts.find(({ path }) => path === finished?.file) ?? candidates[0];
  const title = file?.document.stories[0]?.title || outline?.title || key || id;
  const ownKey = key ?? (file ? posix.basename(file.path, '.md') : slugOf(id, title));

  const settled = settleStatus(id, [
    // A board may have one key twice, as after a merge.
    ...[...(board ? [board] : []), ...copies].flatMap(({ file, entries }) =>
      entries.filter((each) => each.key === key).map(({ status }) => ({ file, status })),
    ),
    ...(finished ? [finished] : claims),
    ...(!file && !listed ? outlined.claims : []),
  ]);
  const isToDo = isOpen(settled.status);
  const confusion =
    candidates.length > 1
      ? `Story ${id} could be ${candidates.map(({ path }) => path).join(' or ')}. Rename or remove all but one.`
      : file
        ? otherStory(id, file, key, outline, outlinesIn(rivals, id))
        : outlined.doubt;
  const told = file?.document.stories[0];
  const accounts = [
    ...(told ? [{ file: file.path, story: told, text: file.document.text, from: 1 }] : []),
    ...(outline && !sources.moves.has(outline) ? [{ ...outline, from: outline.story.line }] : []),
  ];
  const obstacle = (isToDo ? (doubt ?? confusion) : undefined) ?? settled.obstacle;
  return {
    story: {
      id,
      key: ownKey,
      title,
      content: file?.text ?? outline?.text ?? '',
      status: file ? settled.status.replace('backlog', 'ready-for-dev') : isToDo ? 'backlog' : settled.status,
      file: file?.path ?? posix.join(folder, `${ownKey}.md`),
      ...(!file && outline && { outline: { file: outline.file, line: outline.story.line } }),
      ...(obstacle && { obstacle }),
    },
    file,
    outline: outline && !sources.moves.has(outline) && !confusion ? outline : undefined,
    listed,
    disagreement: settled.obstacle ?? settled.warning,
    dependencies: accounts.flatMap(statedNeeds),
    links: accounts.flatMap(linksOf),
    warnings: [
      settled.warning,
      isToDo ? undefined : confusion,
      isToDo && !confusion && outline ? otherTitle(id, outline, file, key) : undefined,
      file?.titled && !sameId(file.titled, id) && id !== key
        ? `${file.path}: it is story ${id} by its name, though its title says ${file.titled}.`
        : undefined,
      ...files
        .filter((other) => other !== file && (candidates.length === 1 || !candidates.includes(other)))
        .map(({ path }) => `${path}: story ${id} is already in ${file?.path}.`),
    ].filter((warning) => warning !== undefined),
  };
}

/** Whether `path` is the story's `spec-` file. BMad writes one when it builds a story, and updates only that. */
function isSpecOf(story: ParsedStoryFile, { path }: ParsedStoryFile): boolean {
  return path === posix.join(posix.dirname(story.path), `spec-${posix.basename(story.path)}`);
}

/** An error message if the only file with this id seems to be another story, as after renumbering or replanning. */
function otherStory(
  id: string,
  file: ParsedStoryFile,
  key: string | undefined,
  outline: Outline | undefined,
  rivals: Outline[],
) {
  const name = nameOf(file);
  if (key) {
    const isUnrelated =
      stemOf(file.path) !== key &&
      wordsOf(key).length > 0 &&
      wordsOf(name).length > 0 &&
      likeness(name, `${key} ${outline?.title ?? ''}`) === 0;
    return isUnrelated
      ? `Story ${id} is listed as ${key}, but ${file.path} seems to be another story. Rename one of them.`
      : undefined;
  }
  const rival =
    outline && likeness(name, outline.title) < 0.5 && rivals.find(({ title }) => likeness(name, title) > 0.5);
  return rival
    ? `Story ${id} is "${outline.title}" in ${outline.file}, but ${file.path} is "${rival.title}" of ${rival.file}.`
    : undefined;
}

/** Warns if a story's name shares no word with its outline. Only a warning: it may be retitled or translated. */
function otherTitle(id: string, outline: Outline, file: ParsedStoryFile | undefined, key = '') {
  const name = file ? nameOf(file) : key;
  const isComparable = [name, outline.title].every((each) => wordsOf(each).some((word) => /^[a-z]+$/.test(word)));
  return isComparable && likeness(name, outline.title) === 0
    ? `Story ${id} is ${describe(outline)}, which has no word in common with ${file ? `${file.path}. That file is used` : `its key ${key}. The outline is used`}.`
    : undefined;
}
