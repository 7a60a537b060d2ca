import { join } from 'node:path';
import { invalid } from '../core/errors.js';
import { oneLine } from '../core/text.js';
import { readCheckboxes, tickLines } from './checkboxes.js';
import { type CriteriaSection, criteriaIn, criteriaSections } from './criteria-sections.js';
import { taskPage } from './folder.js';
import { groupBy } from './group-by.js';
import { type Group, slug, titleOf } from './groups.js';
import type { PlanItem } from './plan.js';
import { at, type Page, type Row, refusal } from './rows.js';
import { unreadMessage, unreadTasks } from './unread-tasks.js';

/** A heading about the whole plan. Any other heading may be a task whose only checkboxes are its criteria. */
const GENERAL =
  /^(?:[\d.]+\s+)?(?:\S+ )?(?:overview|summary|description|introduction|background|context|problem(?: \w+)?|goals?|objectives?|scope|requirements|contract|verification|validation|testing)\W*$/i;

type Grouper<T> = (page: Page) => T[];

/** Reads a file of tasks into its groups and the criteria of the whole. `work` is the page without those criteria. */
export function readTaskFile<T extends Group>(page: Page, groupsOf: Grouper<T>) {
  const { whole, work } = setCriteriaApart(page, groupsOf);
  const unread = new Map(unreadTasks(page.rows).map((row) => [row.line, at(page.file, row.line, unreadMessage(row))]));
  const groups = groupsOf(work);
  for (const each of groups) each.unread = each.rows.map(({ line }) => unread.get(line)).find(Boolean);
  return { work, groups, criteria: criteriaIn(whole), warnings: [...unread.values()] };
}

/** Separates the criteria of the whole plan from those of a single task, which stay in `work` as part of that task. */
function setCriteriaApart(page: Page, groupsOf: Grouper<Group>): { whole: CriteriaSection[]; work: Page } {
  const all = criteriaSections(page.rows);
  if (all.length === 0) return { whole: [], work: page };
  const without = (sections: readonly CriteriaSection[]): Page => {
    const gone = new Set(sections.flatMap(({ rows }) => rows));
    return { ...page, rows: page.rows.filter((row) => !gone.has(row)) };
  };
  const [title, secondTitle] = page.rows.filter(({ depth }) => depth === 1);
  const tasks = new Set(readCheckboxes(without(all).rows).map(({ row }) => row));
  const byParent = groupBy(all, ({ parent }) => (parent?.heading === title && !secondTitle ? undefined : parent));
  const loose = [...byParent].filter(
    ([parent]) => !parent || GENERAL.test(titleOf(parent.heading)) || parent.rows.some((row) => tasks.has(row)),
  );
  const groups = groupsOf(without(loose.flatMap(([, own]) => own)));
  const inItems = new Set(groups.flatMap(({ rows }) => rows));
  const firstTask = groups.find(({ isAside }) => !isAside)?.boxes[0]?.row.line;

  const whole: CriteriaSection[] = [];
  const nested = new Set<Row>();
  for (const [parent, own] of loose) {
    const isInItem = parent && inItems.has(parent.heading);
    const below = own.filter(({ label }) => label.line > (firstTask ?? 0));
    // A criteria title that recurs after each task belongs to that task, even at the same heading level.
    const titles = [...groupBy(below, ({ label }) => slug(label.text)).values()];
    const recurring = new Set(titles.filter(({ length }) => length > 1).flat());
    for (const section of own) {
      if (isInItem && !(all.length === 1 && isBelowRule(page, section.label))) continue;
      if (recurring.has(section)) for (const row of section.rows) nested.add(row);
      else whole.push(section);
    }
  }
  // If the file has no tasks, its first criteria section becomes the work.
  const promoted = firstTask === undefined && nested.size === 0 ? whole.shift() : undefined;
  for (const row of promoted?.rows ?? []) if (row.kind === 'heading') nested.add(row);
  const rows = without(whole).rows.map((row): Row => {
    if (row === promoted?.label) return { ...row, kind: 'heading', depth: row.depth || 2 };
    if (!nested.has(row)) return row;
    // Hide the label, which would otherwise split the task in two or be joined to the checkbox above it.
    const isLabel = row.kind === 'heading' || (row.kind === 'text' && row.indent < 2);
    return { ...row, kind: isLabel ? 'hidden' : row.kind, depth: 0, indent: row.indent + 4 };
  });
  return { whole, work: { ...page, rows } };
}

/** Whether a label follows a horizontal rule. The rule ends the last task, so the label applies to the whole plan. */
function isBelowRule({ rows }: Page, label: Row): boolean {
  const above = rows.findLast(({ line, raw }) => line < label.line && raw.trim());
  return label.kind === 'text' && above?.kind === 'blank';
}

/** Ticks an item, which it finds by grouping the file afresh, since lines may have moved. */
export async function tickGroup(dir: string, item: PlanItem, groupsOf: Grouper<Group>): Promise<void> {
  const { file, id, line = 1, tasks } = item;
  if (!file) throw invalid(`Item ${id} names no file, so it cannot be ticked.`);
  const page = await taskPage(dir, file, `Item ${id} cannot be ticked.`);
  const boxes = readTaskFile(page, groupsOf).groups.find((each) => each.id === id)?.boxes;
  if (
    !boxes ||
    (tasks &&
      (tasks.length !== boxes.length || boxes.some(({ text }, n) => oneLine(text) !== oneLine(tasks[n]?.text ?? ''))))
  )
    throw refusal(file, line, `The tasks of ${id} have changed since the plan was read, so they cannot be ticked.`);
  const lines = boxes.filter(({ done, withdrawn }) => !done && !withdrawn).map(({ row }) => row.line);
  await tickLines(join(dir, file), lines);
}
