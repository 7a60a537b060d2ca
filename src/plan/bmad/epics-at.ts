import { stat } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { readText } from '../../core/files.js';
import { readBoards } from './boards.js';
import { epicsIn, isEpicsFile, readEpicsFile } from './epics-file.js';
import { epicOf, sameId } from './ids.js';
import { filesIn, isArchived, readLayout, SPRINT_STATUS } from './layout.js';
import type { Pointer } from './load-epic.js';
import { readSprintStatus } from './sprint-status.js';
import { readStoryFiles } from './story-files.js';

/** An epic that a path could stand for. */
export interface Choice extends Pointer {
  id: string;
  name?: string | undefined;
}

/** The numbered epics in an epics file, a sprint status, an epic's folder or a folder of stories. */
export async function epicsAt(dir: string, path: string): Promise<Choice[]> {
  if ((await stat(join(dir, path)).catch(() => undefined))?.isDirectory()) return inFolder(dir, path);
  if (SPRINT_STATUS.test(path)) {
    const { entries } = readSprintStatus(await readText(join(dir, path)), path);
    return [...new Set(entries.map(({ epic }) => epic))].map((id) => ({
      id,
      files: [path],
      folders: [posix.dirname(path)],
    }));
  }
  return /\.md$/i.test(path) ? inFile(dir, path, [posix.join(posix.dirname(path), 'stories')]) : [];
}

async function inFile(dir: string, file: string, folders: string[]): Promise<Choice[]> {
  if (!isEpicsFile(file) && !/^#+ .*\bepic\s+\w*\d/im.test(await readText(join(dir, file)))) return [];
  const epics = epicsIn(await readEpicsFile(dir, file));
  // A checklist may call its sections epics. A BMad epic must have stories, in this file or elsewhere in the project.
  const isUntold = isEpicsFile(file) && epics.some(({ hasStories }) => !hasStories);
  const known = isUntold ? await epicsWithStories(dir, folders) : [];
  const ours = epics.filter(({ id, hasStories }) => hasStories || known.some((other) => sameId(other, id)));
  // A story's own file may name its epic in a heading.
  const isStory = !isEpicsFile(file) && /^(?:story|spec)?[-_ ]?\d+[-._]\d/i.test(posix.basename(file));
  return isStory ? [] : ours.map(({ id, name }) => ({ id, name, files: [file], folders }));
}

async function inFolder(dir: string, folder: string): Promise<Choice[]> {
  const files = (await filesIn(dir, [folder])).filter((file) => !isArchived(posix.relative(folder, file)));
  const isStoryFolder = /(?:^|\/)(?:stories|sprints|(?:sprint|implementation)-artifacts|epic[-_]?\d[^/]*)$/i.test(
    folder,
  );
  const folders = isStoryFolder ? [folder] : [posix.join(folder, 'stories')];
  const choices: Choice[] = [];
  for (const file of files.filter(isEpicsFile))
    for (const choice of await inFile(dir, file, folders)) {
      const same = choices.find(({ id }) => sameId(id, choice.id));
      if (same) same.files.push(file);
      else choices.push(choice);
    }
  // If several files describe the same epic, none of them counts as named by the user.
  if (choices.length > 0) return choices.map((choice) => (choice.files.length > 1 ? { ...choice, files: [] } : choice));
  const stories = await readStoryFiles(dir, folders);
  return [...new Set(stories.flatMap(({ id }) => (id ? epicOf(id) : [])))].map((id) => ({ id, files: [], folders }));
}

async function epicsWithStories(dir: string, more: readonly string[]): Promise<string[]> {
  const layout = await readLayout(dir, more);
  const { boards } = await readBoards(layout);
  const stories = await readStoryFiles(dir, [...layout.storyFolders, ...more]);
  return [
    ...boards.flatMap(({ entries }) => entries.map(({ epic }) => epic)),
    ...stories.flatMap(({ id }) => (id ? epicOf(id) : [])),
  ];
}
