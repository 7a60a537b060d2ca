import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { CountersignError } from '../core/errors.js';
import { epicsAt } from './bmad/epics-at.js';
import { isEpicsFile } from './bmad/epics-file.js';
import { isOpen } from './bmad/ids.js';
import { readLayout } from './bmad/layout.js';
import { readPlan } from './read-plan.js';

const FOLDERS = ['specs', '.kiro/specs', 'openspec/changes'];
/** The usual names of a checklist that is a plan. */
export const CHECKLIST = /^(?:plan|todo|tasks|roadmap)\.md$/i;

/** The plans in a project's usual places, by the paths that `deliver` takes. */
export async function findPlans(dir: string): Promise<{ path: string; format?: string; open: number }[]> {
  const namesIn = (folder: string) => readdir(join(dir, folder)).catch(() => []);
  const paths = (await namesIn('.')).filter((name) => CHECKLIST.test(name));
  for (const folder of FOLDERS) paths.push(...(await namesIn(folder)).map((name) => posix.join(folder, name)));
  const { boards, planning, storyFolders } = await readLayout(dir);
  const sources = boards[0] ? [boards[0]] : planning.filter(isEpicsFile);
  for (const file of sources.length > 0 ? sources : storyFolders)
    paths.push(...(await epicsAt(dir, file).catch(none)).map(({ id }) => `${file}#${id}`));

  const plans = new Map<string, { path: string; format?: string; open: number }>();
  // Two paths may lead to one plan.
  for (const path of paths)
    for (const { format, name, items } of [await readPlan(dir, path).catch(none)].flat())
      plans.set(`${format} ${name}`, { path, format, open: items.filter(({ status }) => isOpen(status)).length });
  return [...plans.values()];
}

/** Treats a path that cannot be read as a plan as having none. Rethrows unexpected errors. */
function none(error: unknown): [] {
  if (error instanceof CountersignError) return [];
  throw error;
}
