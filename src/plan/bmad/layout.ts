import { join, posix } from 'node:path';
import { filesUnder } from '../walk.js';
import { compareIds } from './ids.js';
import { readSettings } from './settings.js';

export const STORY_FOLDERS = [
  'docs/stories',
  'docs/sprint-artifacts',
  'docs/sprints',
  '_bmad-output/implementation-artifacts',
];
const PLANNING_FOLDERS = ['_bmad-output/planning-artifacts', 'docs', '_bmad-output'];
const ARCHIVED = /(?:^|\/)_?(?:archived?|archives|backups?|old|deprecated)\//i;
export const SPRINT_STATUS = /(?:^|\/)sprint-status(?:[-_.][^/]*)?\.ya?ml$/;

/** Where a project keeps its plans. Paths are relative to `dir`. */
export interface Layout {
  dir: string;
  /** Ordered from most to least likely. */
  planningFolders: string[];
  storyFolders: string[];
  /** The markdown files in the planning folders, apart from archived ones. */
  planning: string[];
  /** The sprint status files: each `sprint-status.yaml` first, then variants such as `sprint-status-admin.yaml`. */
  boards: string[];
}

/** Looks in the usual folders, in those that the project's settings name, and in `more`. */
export async function readLayout(dir: string, more: readonly string[] = []): Promise<Layout> {
  const valuesOf = await readSettings(dir);
  const set = (...names: string[]) => valuesOf(...names).flatMap((value) => insideProject(dir, value) ?? []);
  const planningFolders = [...new Set([...set('planning_artifacts'), ...PLANNING_FOLDERS, ...more])];
  const usual = [...STORY_FOLDERS, ...set('implementation_artifacts', 'sprint_artifacts', 'devStoryLocation')];
  const files = await filesIn(dir, [...usual, ...planningFolders]);
  const current = files.filter((file) => !isArchived(file));
  // The stories beside a `stories.yaml` are numbered within their spec, and belong to no numbered epic.
  const nested = current
    .flatMap((file) => /^(?:.*?\/)?stories(?=\/)/.exec(file)?.[0] ?? [])
    .filter((folder, index, all) => all[index - 1] !== folder && !files.includes(`${folder}.yaml`));
  return {
    dir,
    planningFolders,
    storyFolders: [...new Set([...usual, ...nested])],
    planning: current.filter((file) => /\.md$/i.test(file)),
    boards: current
      .filter((file) => SPRINT_STATUS.test(file) && !/template|example|backup/i.test(posix.basename(file)))
      .sort((a, b) => Number(isMainBoard(b)) - Number(isMainBoard(a))),
  };
}

export function isMainBoard(path: string): boolean {
  return /(?:^|\/)sprint-status\.ya?ml$/.test(path);
}

export function isArchived(path: string): boolean {
  return ARCHIVED.test(path);
}

/** Makes a configured path project-relative. `undefined` if it leaves the project or still has a placeholder. */
export function insideProject(dir: string, written: string): string | undefined {
  const path = written.replaceAll('\\', '/').replace(/^\{project[-_]root\}\/?/, '');
  const within = posix.isAbsolute(path) ? posix.relative(dir, path) : posix.normalize(path);
  return /^\.\.|^\.?\/?$|^[a-z]:|[{}]/i.test(within) ? undefined : within.replace(/\/$/, '');
}

/** Whether a markdown file is where stories and epics are looked for. */
export function mayHoldStories(path: string): boolean {
  const isIn = (folders: readonly string[]) => folders.some((folder) => path.startsWith(`${folder}/`));
  return (
    isIn(STORY_FOLDERS) || (isIn(PLANNING_FOLDERS) && /epic|\/stories\//i.test(path) && !path.startsWith('docs/uat/'))
  );
}

/** The files under the folders, in folder order, excluding dotfiles and `node_modules`. */
export async function filesIn(dir: string, folders: readonly string[]): Promise<string[]> {
  const isSkipped = (name: string) => name.startsWith('.') || name === 'node_modules';
  const list = async (folder: string) =>
    (await filesUnder(join(dir, folder), isSkipped))
      .filter((path) => !isSkipped(posix.basename(path)))
      .map((path) => posix.join(folder, path));
  const listed = await Promise.all(folders.map(list));
  return [...new Set(listed.flatMap((files) => files.sort(compareIds)))];
}
