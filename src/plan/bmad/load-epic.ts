import { join, posix } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { readText } from '../../core/files.js';
import type { Need } from '../false-cycles.js';
import { readBackground } from './background.js';
import { readBoards } from './boards.js';
import { chooseSources } from './choose-sources.js';
import { descriptionOf, type EpicDescription, epicsNamedIn, isEpicsFile, readEpicsFile } from './epics-file.js';
import { compareIds, epicOf, sameId, stemOf } from './ids.js';
import { type Layout, readLayout, STORY_FOLDERS } from './layout.js';
import { inOrder } from './needs.js';
import { otherStatuses } from './other-epics.js';
import { type Placed, placeStory } from './place-story.js';
import type { PlannedEpic } from './source.js';
import { nameOf, parsed, readStoryFiles, type StoryFile } from './story-files.js';
import { strays } from './strays.js';

/** The paths that the user named. They decide which epic is meant when several have the same number. */
export interface Pointer {
  /** Epics files, or a sprint status. */
  files: string[];
  /** Further folders to look for stories in. */
  folders: string[];
}

/** Matches each story of a numbered epic with its file, its outline and its status. */
export async function placeEpic(dir: string, epic: string, named: Pointer = { files: [], folders: [] }) {
  const layout = await readLayout(dir, named.folders);
  const { boards, warnings } = await readBoards(layout);
  const folders = [
    ...new Set([...boards.flatMap(({ location }) => location ?? []), ...layout.storyFolders, ...named.folders]),
  ];
  const all = await readStoryFiles(dir, folders);
  const isOurs = (id: string | undefined) => id !== undefined && sameId(epicOf(id), epic);
  const entries = boards.flatMap((board) => board.entries);
  const keys = new Set(entries.filter((entry) => sameId(entry.epic, epic)).map(({ key }) => key));
  const files = await Promise.all(all.filter(({ id, path }) => isOurs(id) || keys.has(stemOf(path))).map(parsed));

  const descriptions = await readDescriptions(layout, epic, named.files);
  const titles = files.map((file) => ({ id: file.id ?? '', title: nameOf(file) }));
  const sources = chooseSources(epic, { boards, descriptions, stories: titles }, named.files);
  const { board } = sources;
  const outlines = sources.descriptions.flatMap((telling) => telling.outlines);
  // A file whose name is a key on a board belongs to that entry, whatever its id. Only the rest are matched by id.
  const free = files.filter(({ path }) => !entries.some(({ key }) => key === stemOf(path)));
  const wanted: { id: string; key?: string; status?: string }[] =
    board?.entries.filter(
      (entry, index, all) => sameId(entry.epic, epic) && all.findIndex(({ key }) => key === entry.key) === index,
    ) ??
    [...free, ...outlines]
      .flatMap(({ id }) => id ?? [])
      .filter((id, index, ids) => ids.findIndex((other) => sameId(other, id)) === index)
      .sort(compareIds)
      .map((id) => ({ id }));
  const beside =
    board && all.some(({ path }) => posix.dirname(path) === posix.dirname(board.file)) ? board.file : undefined;
  const neighbour = free[0]?.path ?? beside ?? all.find(({ id }) => id)?.path;
  const folder = board?.location ?? (neighbour ? posix.dirname(neighbour) : defaultFolder(layout));
  const placed = wanted.map((entry) => {
    const own = files.filter(
      (file) => stemOf(file.path) === entry.key || (free.includes(file) && sameId(file.id ?? '', entry.id)),
    );
    return placeStory(entry, own, sources, folder);
  });
  return { placed, sources, layout, boards, warnings, all, free };
}

/** Reads a numbered epic from the sprint status, the story files and the epics files. */
export async function loadEpic(dir: string, epic: string, named?: Pointer): Promise<PlannedEpic> {
  const { placed, sources, layout, boards, warnings, all, free } = await placeEpic(dir, epic, named);
  const { board } = sources;
  const entries = boards.flatMap((each) => each.entries);
  if (placed.length === 0)
    throw new CountersignError(
      'not-found',
      `No story of epic ${epic} was found in ${[...layout.boards, ...STORY_FOLDERS].join(', ')}.`,
    );

  const stories = inOrder(
    placed.map(({ story }) => story),
    needsAmong(placed, all),
    warnings,
  );

  const isWanted = (id = '') => placed.some(({ story }) => sameId(story.id, id));
  const [telling] = sources.descriptions.filter((each) => each.outlines.length > 0 || each.name);
  const { background, architecture, warnings: doubts } = await readBackground(layout, telling);
  const epicsNeeded = [
    ...sources.descriptions.flatMap(({ needs }) => needs),
    ...placed.flatMap(({ dependencies }) => epicsNamedIn(dependencies)),
  ];
  const planFiles = [
    ...placed.map(({ file, story }) => file?.path ?? story.outline?.file),
    telling?.file,
    board?.file,
    ...sources.copies.map(({ file }) => file),
  ];
  return {
    id: epic,
    name: sources.descriptions.find(({ name }) => name)?.name ?? `Epic ${epic}`,
    goal: sources.descriptions.find(({ goal }) => goal)?.goal,
    stories,
    needs: [...new Set(epicsNeeded)].filter((other) => !sameId(other, epic)),
    others: otherStatuses(epic, sources, boards, all),
    architecture,
    background,
    files: [...new Set(planFiles.filter((file) => file !== undefined))],
    records: recordsBeside(layout.boards[0]),
    unplaced: [
      ...warnings,
      ...sources.warnings,
      ...placed.flatMap((each) => each.warnings),
      ...(board?.unnumbered ?? [])
        .filter(({ under }) => sameId(under, epic))
        .map(({ key, line }) => `${board?.file}:${line}: ${key} has no story number, and is left out.`),
      ...free.filter(({ id }) => !isWanted(id)).map(({ path }) => `${path}: ${board?.file} does not list it.`),
      ...(telling?.outlines ?? [])
        .filter(({ id }) => !isWanted(id) && !free.some((file) => file.id === id))
        .map(({ id, file, story }) => `${file}:${story.line}: ${board?.file} does not list story ${id}.`),
      ...strays(
        all.filter(({ path }) => !entries.some(({ key }) => key === stemOf(path))),
        epic,
      ),
      ...doubts,
    ],
  };
}

export function recordsBeside(board: string | undefined): string {
  return board ? posix.dirname(board) : 'docs/sprint-artifacts';
}

function defaultFolder({ planning }: Layout): string {
  return planning.some((file) => file.startsWith('_bmad-output/'))
    ? '_bmad-output/implementation-artifacts'
    : 'docs/stories';
}

/** Reads the epic from each epics file. If none has its stories, tries the PRD, where older projects keep epics. */
async function readDescriptions(
  { dir, planning }: Layout,
  epic: string,
  named: readonly string[],
): Promise<EpicDescription[]> {
  const descriptions: EpicDescription[] = [];
  const read = async (file: string) => descriptions.push(descriptionOf(await readEpicsFile(dir, file), file, epic));
  for (const file of new Set([...named.filter((each) => /\.md$/i.test(each)), ...planning.filter(isEpicsFile)]))
    await read(file);
  if (descriptions.every(({ outlines }) => outlines.length === 0))
    for (const file of planning.filter((each) => /(?:^|\/)prd\.md$/i.test(each) && !named.includes(each)))
      if (/^#+ +story \d/im.test(await readText(join(dir, file)))) await read(file);
  return descriptions;
}

/** Resolves dependency links to story ids. A link may use the id in a story's title, or different leading zeros. */
function needsAmong(placed: readonly Placed[], files: readonly StoryFile[]): Need[] {
  const own = (id: string) =>
    (placed.find(({ story }) => sameId(story.id, id)) ?? placed.find(({ file }) => file?.titled === id))?.story.id;
  const elsewhere = (id: string) =>
    (files.find((file) => file.id === id) ?? files.find(({ titled }) => titled === id))?.id ?? id;
  return placed.flatMap(({ story: { id }, links }) =>
    links.flatMap(({ relation, target, ...source }) => {
      const other = own(target);
      if (relation === 'needs') return { of: id, on: other ?? elsewhere(target), ...source };
      return other ? { of: other, on: id, ...source } : [];
    }),
  );
}
