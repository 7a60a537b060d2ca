import { posix } from 'node:path';
import { excerpt, listed } from '../core/text.js';
import { kiroFaults } from './faults/kiro.js';
import { backgroundOf, documentsUnder, folderOf, nameOf, pageIfPresent, taskPage } from './folder.js';
import { goalOf } from './goal.js';
import { type Group, inSequence, itemOf, remainderOf } from './groups.js';
import { Requirements, referencesIn } from './kiro-requirements.js';
import { tasksOf } from './kiro-tasks.js';
import type { PlanFormat } from './plan.js';
import { at } from './rows.js';
import { readTaskFile, tickGroup } from './task-file.js';

const CHECKPOINT = /^(?:final )?checkpoint\b/i;

/**
 * A Kiro spec. Each top-level task of `tasks.md` is an item with its subtasks, and they run in order. Kiro's dependency
 * graph is not read. Optional tasks, marked `[ ]*`, are delivered with their item, unless the rest of it is already
 * ticked.
 */
export const kiro: PlanFormat = {
  name: 'Kiro',

  async recognises(dir, path) {
    const { folder, names } = await folderOf(dir, path);
    const hasRequirements = names.has('requirements.md') || names.has('bugfix.md');
    if (/(?:^|\/)\.kiro\/specs\/./.test(folder)) return hasRequirements || names.has('tasks.md');
    return hasRequirements && names.has('tasks.md') && !names.has('proposal.md');
  },

  async load(dir, path) {
    const { folder, names } = await folderOf(dir, path);
    const tasks = await taskPage(dir, posix.join(folder, 'tasks.md'), 'Have Kiro write the tasks of this spec.');
    const file = posix.join(
      folder,
      names.has('bugfix.md') && !names.has('requirements.md') ? 'bugfix.md' : 'requirements.md',
    );
    const page = await pageIfPresent(dir, file);
    const requirements = new Requirements(page ?? { file, rows: [] });
    const { groups, criteria, warnings } = readTaskFile(tasks, tasksOf);
    if (!page) warnings.push(at(file, 1, 'It does not exist, so no item has criteria.'));
    const unnamed = new Set(requirements.ids);

    // If no task cites a requirement, every task except the checkpoints gets all the requirements as criteria.
    const isShared = requirements.areNamed && !tasks.rows.some((row) => referencesIn(row)?.numbers.length);
    const items = groups.map((each) => {
      const item = itemOf(each, tasks.file, warnings);
      if (each.isAside) return item;
      const { ids: named, faults } = referencesOf(each, requirements, tasks.file, file);
      const ids = isShared && !CHECKPOINT.test(each.title) ? requirements.ids : named;
      for (const id of ids) unnamed.delete(id);
      item.criteria = ids.map((id) => `Requirement ${id}: ${requirements.textsOf(id)[0]}`);
      if (item.status !== 'todo') return item;
      for (const { message } of isShared ? [] : faults) warnings.push(message);
      const lost = faults.find(({ isBroken }) => isBroken);
      if (lost && ids.length === 0) item.obstacle = lost.message;
      if (each.boxes.some(({ optional }) => optional))
        item.text += '\n\nThe tasks marked with * are part of this work too.';
      return item;
    });
    inSequence(items.filter((_, index) => !groups[index]?.isAside));
    if (unnamed.size > 0)
      warnings.push(at(file, 1, `No task names ${listed([...unnamed])}, so nothing will prove them.`));

    const root = /^(.*\.kiro)\/specs\//.exec(folder)?.[1] ?? '.kiro';
    const steering = await documentsUnder(dir, posix.join(root, 'steering'));
    const background = await backgroundOf(dir, [posix.join(folder, 'design.md'), file, ...steering]);
    return {
      name: nameOf(dir, folder),
      goal: goalOf(page ?? tasks, /^(?:introduction|overview)\b/i),
      items,
      criteria,
      files: page ? [tasks.file, file] : [tasks.file],
      background: [...background, ...remainderOf(tasks, groups).background],
      warnings,
    };
  },

  faults: kiroFaults,
  tick: (dir, item) => tickGroup(dir, item, tasksOf),
};

function referencesOf({ rows }: Group, requirements: Requirements, file: string, source: string) {
  const ids = new Set<string>();
  const faults: { message: string; isBroken: boolean }[] = [];
  for (const row of rows) {
    const { numbers = [], words } = referencesIn(row) ?? {};
    const fault = (message: string, isBroken = true) => faults.push({ message: at(file, row.line, message), isBroken });
    if (words && numbers.length === 0)
      fault(`"${excerpt(words)}" names no requirement by its number, so it gives no criterion.`, false);
    for (const number of numbers) {
      const found = requirements.resolve(number);
      if (found.length === 0) fault(`${source} has no criterion ${number}.`);
      for (const id of found) {
        if (requirements.textsOf(id).length === 1) ids.add(id);
        else fault(`${source} has more than one criterion ${id}. Give each its own number.`);
      }
    }
  }
  return { ids: [...ids], faults };
}
