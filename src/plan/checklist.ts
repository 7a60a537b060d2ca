import { readdir } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { invalid } from '../core/errors.js';
import { listed } from '../core/text.js';
import { readCheckboxes } from './checkboxes.js';
import { statedNeeds } from './checklist-needs.js';
import { umbrellasOf } from './checklist-statements.js';
import { NOUN, TICKET } from './checklist-targets.js';
import { isCriteriaTitle } from './criteria-sections.js';
import { hasCheckboxes, isFolder, projectPath, taskPage } from './folder.js';
import { goalOf } from './goal.js';
import { type Group, group, isAsideTitle, itemOf, remainderOf, titleOf, withUniqueIds } from './groups.js';
import type { Plan, PlanFormat } from './plan.js';
import { type Page, type Row, type Section, sectionsOf } from './rows.js';
import { readTaskFile, tickGroup } from './task-file.js';

const LEADING_TICKET = new RegExp(String.raw`^[\[(\x60]?(${TICKET})(?!-?\w)[\])\x60]?(?:\(http[^()\s]*\))?[\s:.–—-]*`);
const LATER_TICKET = new RegExp(String.raw`[\[(](${TICKET})[\])]`);
const NUMBER = new RegExp(
  String.raw`^(?:(?:${NOUN} #?|#)(\d+(?:\.\d+)*)(?!\w)[\s:.)–—-]*|(\d+(?:\.\d+)*)[.):]\s+|(\d+(?:\.\d+)+)\s+)`,
);
const TICKET_ID = new RegExp(`^(?:${TICKET})$`);
/** A heading for a part of the item above it. */
const PART = /^(?:(?:sub-?)?tasks|steps|to[ -]?do|checklist|deliverables|acceptance|criteria|tests|verification):?$/i;
/** A heading that categorises items, such as "Backlog", and is not an item itself. */
const CATEGORY_HEADING =
  /^(?:tasks|to[ -]?dos?|checklist|backlog|now|next|doing|in progress|done|completed?|bugs|features|(?:high|medium|low) priority)\W*$/i;
const ORDER_NOTE = /\((?:depends on|blocked by|after (?=\S*\d\)|[A-Z]+-\d))[^()]*\)/gi;

/**
 * Any markdown file with checkboxes. Its items are independent, unless their text says what they depend on.
 *
 * In a file with one list, each top-level checkbox is an item. With lists under several headings each section is one,
 * unless its heading only sorts work, as Backlog does, or its checkboxes all have tickets.
 */
export const checklist: PlanFormat = {
  name: 'checklist',

  async recognises(dir, path) {
    return (await candidates(dir, path)).length > 0;
  },

  async load(dir, path) {
    const files = await candidates(dir, path);
    const [file = projectPath(dir, path)] = files;
    if (files.length > 1) throw invalid(`${file}:1: ${path} holds several checklists: ${listed(files)}. Name one.`);
    return readChecklist(await taskPage(dir, file, 'Name a markdown file with checkboxes.'));
  },

  tick: (dir, item) => tickGroup(dir, item, groupsOf),
};

/** The plan in a page, which need not come from a file. */
export function readChecklist(page: Page): Plan {
  const { file } = page;
  const { work, groups, criteria: whole, warnings } = readTaskFile(page, groupsOf);
  const umbrellas = umbrellasOf(work.rows, groups, (heading) => named([], heading));
  const stated = statedNeeds(work, groups, umbrellas, warnings);
  const items = groups.map((each) => {
    const { needs = [], obstacle: unclear } = stated.get(each.id) ?? {};
    const wanted = each.isAside ? [] : each.boxes.filter(({ withdrawn }) => !withdrawn);
    const criteria = wanted.map(({ text }) => text.replace(ORDER_NOTE, '').trim()).filter(Boolean);
    const item = { ...itemOf(each, file, warnings), needs: [...needs], criteria };
    const obstacle = criteria.length > 0 ? unclear : `${file}:${item.line}: Its checkbox has no text.`;
    return obstacle && item.status === 'todo' ? { ...item, obstacle } : item;
  });

  const { background } = remainderOf(page, groups);
  const name = file.replace(/\.\w+$/, '');
  const opening = remainderOf(work, groups).rows.filter(({ line }) => line < (items[0]?.line ?? 0));
  return { name, goal: goalOf({ file, rows: opening }), items, criteria: whole, files: [file], background, warnings };
}

async function candidates(dir: string, path: string): Promise<string[]> {
  const named = projectPath(dir, path);
  if (!(await isFolder(dir, named))) return /\.(?:md|markdown|mdx|txt)$|(?:^|\/)TODO$/i.test(named) ? [named] : [];
  const files: string[] = [];
  for (const entry of await readdir(join(dir, named), { withFileTypes: true })) {
    const file = posix.join(named, entry.name);
    if (entry.isFile() && (await hasCheckboxes(dir, file))) files.push(file);
  }
  return files.sort();
}

function groupsOf({ rows }: Page): Group[] {
  const blocks = blocksOf(rows);
  const work = blocks.filter(({ isAside }) => !isAside);
  const groups = blocks.flatMap(({ rows: own, heading, isAside }) => {
    const section = named(own, heading, isAside);
    if (isAside) return [section];
    const boxes = topLevelBoxes(own);
    if (!heading || CATEGORY_HEADING.test(section.title)) return boxes;
    // A standalone criteria section describes one item, which is named after the file's title.
    if (isCriteriaTitle(section.title)) return [named(own, rows.find(({ depth }) => depth === 1) ?? heading)];
    if (TICKET_ID.test(section.id) || heading === section.boxes[0]?.row) return [section];
    const isOnlyList = work.length === 1 && !NUMBER.test(titleOf(heading));
    return isOnlyList || boxes.every(({ id }) => id.includes('-') && TICKET_ID.test(id)) ? boxes : [section];
  });
  // Duplicate ticket ids are a mistake in the plan, so they are restored for `checkPlan` to reject.
  return withUniqueIds(groups).map((each) =>
    each.repeats && TICKET_ID.test(each.repeats) ? { ...each, id: each.repeats } : each,
  );
}

interface Block {
  /** Absent for the rows directly under the file's title. */
  heading?: Row | undefined;
  rows: Row[];
  isAside: boolean;
}

/** The rows under each heading that has checkboxes, with the subsections that are parts of it. */
function blocksOf(rows: readonly Row[]): Block[] {
  const sections = new Map(sectionsOf(rows).map((section) => [section.heading, section]));
  const titles = rows.filter(({ depth }) => depth === 1);
  const recurring = recurringTitles(sections.values());
  const owners = new Map<Row | undefined, Block>();
  let block: Block = { rows: [], isAside: false };
  const blocks = [block];
  for (const row of rows) {
    const section = sections.get(row);
    if (section) {
      const title = titleOf(row);
      const above = owners.get(section.parent?.heading);
      const owner = above?.heading && titleOf(above.heading);
      const isPart =
        PART.test(title) || isCriteriaTitle(title) || recurring.has(title) || readCheckboxes(section.rows).length === 0;
      const isTitle = titles.length === 1 && row === titles[0] && !LEADING_TICKET.test(title);
      if (
        above &&
        owner &&
        !CATEGORY_HEADING.test(owner) &&
        (isPart || (LEADING_TICKET.test(owner) && !LEADING_TICKET.test(title)))
      )
        block = above;
      else {
        block = {
          heading: isTitle ? undefined : row,
          rows: [],
          isAside: !isTitle && (above?.isAside || isAsideTitle(title)),
        };
        blocks.push(block);
      }
      owners.set(row, block);
    }
    block.rows.push(row);
  }
  return blocks.filter((each) => readCheckboxes(each.rows).length > 0);
}

/** Titles that recur under different parent headings. In any language, such a title names a part of its parent item. */
function recurringTitles(sections: Iterable<Section>): Set<string> {
  const parents = new Map<string, Section | undefined>();
  const recurring = new Set<string>();
  for (const { heading, parent } of sections) {
    const title = titleOf(heading);
    if (!parents.has(title)) parents.set(title, parent);
    else if (parents.get(title) !== parent && !CATEGORY_HEADING.test(title) && !isAsideTitle(title))
      recurring.add(title);
  }
  return recurring;
}

function topLevelBoxes(rows: readonly Row[]): Group[] {
  const boxes = new Set(readCheckboxes(rows).map(({ row }) => row));
  const parts: Row[][] = [];
  let open: Row[] | undefined;
  let number: string | undefined;
  for (const row of rows) {
    const isInside =
      open?.[0] &&
      (row.kind === 'blank' || row.kind === 'hidden' || row.indent > open[0].indent + Number(row.kind === 'item'));
    // Subtask 2.1 is often written at the same indentation as task 2.
    const isSubtask = number !== undefined && boxes.has(row) && numberIn(row)?.startsWith(`${number}.`);
    if (!isInside && !isSubtask) {
      number = boxes.has(row) ? numberIn(row) : undefined;
      open = boxes.has(row) ? [] : undefined;
      if (open) parts.push(open);
    }
    open?.push(row);
  }
  return parts.map((own) => named(own, own[0]));
}

function numberIn(row: Row): string | undefined {
  return NUMBER.exec(titleOf(row))?.slice(1).find(Boolean);
}

/** Makes a group, taking its title and any id from the row `first`. */
function named(rows: Row[], first: Row | undefined, isAside = false): Group {
  const text = first ? titleOf(first).replace(ORDER_NOTE, '').trim() : 'Tasks';
  const [lead = '', ...numbers] = LEADING_TICKET.exec(text) ?? NUMBER.exec(text) ?? [];
  const own = numbers.find(Boolean);
  const id = own && TICKET_ID.test(own) ? own : (LATER_TICKET.exec(text)?.[1] ?? own ?? first?.number);
  return group(rows, text.slice(lead.length) || text, id, isAside);
}
