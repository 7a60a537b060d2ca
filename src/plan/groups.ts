import type { Artifact } from '../core/gate.js';
import { excerpt } from '../core/text.js';
import { type Checkbox, readCheckboxes } from './checkboxes.js';
import type { PlanItem } from './plan.js';
import { at, type Page, plain, type Row, type Section, sectionsOf, sourceOf } from './rows.js';

/** The rows of a task file that make one item. How a file is grouped never depends on its ticks. */
export interface Group {
  id: string;
  title: string;
  rows: Row[];
  boxes: Checkbox[];
  /** Its checkboxes are notes, or checks on the plan itself, and not work. */
  isAside: boolean;
  /** The id written in the plan, if an earlier group already has that id. */
  repeats?: string;
  /** The warning for its first line that looks like a task and cannot be read. */
  unread?: string | undefined;
}

type Item = PlanItem & Required<Omit<PlanItem, 'obstacle' | 'key' | 'stage' | 'context'>>;

const ASIDE =
  /^(?:(?:implementation |general )?notes?|legend|(?:task |progress )?summary|progress(?: at a glance| tracking)?|out of scope|non-goals|won.?t (?:do|fix)|someday|later|deferred|future (?:work|enhancements?|improvements?|considerations)|open questions)(?:\s*[(:]|$)/i;

/** Whether a heading says that what is under it is not to be done now. */
export function isAsideTitle(title: string): boolean {
  return ASIDE.test(plain(title));
}

/** An id made of a title's first words. */
export function slug(title: string): string {
  const words = title.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? ['tasks'];
  return Array.from(words.slice(0, 6).join('-')).slice(0, 40).join('').replace(/-$/, '');
}

/** The text of a heading or list item, without its checkbox and emphasis. */
export function titleOf(row: Row): string {
  return plain(readCheckboxes([row])[0]?.text ?? row.text);
}

/** A group of these rows. Without an id, it is named after its title. */
export function group(rows: Row[], title: string, id = slug(title), isAside = false): Group {
  return { id, title: title || id, rows, boxes: readCheckboxes(rows), isAside };
}

/**
 * Splits a file so that each checkbox is in one part. It splits at the depth of the shallowest heading that `opens`
 * accepts, or if there is none, at the first depth that separates the checkboxes.
 */
export function cutAtSections(rows: readonly Row[], opens: (title: string) => boolean) {
  const sections = sectionsOf(rows).filter((section) => readCheckboxes(section.rows).length > 0);
  const depthsOf = (some: Section[]) => some.map(({ heading }) => heading.depth).sort();
  const all = depthsOf(sections);
  const isTitle = ({ heading }: Section) => heading.depth === 1 && all[1] !== 1;
  const opening = sections.filter((section) => !isTitle(section) && opens(titleOf(section.heading)));
  const depth = depthsOf(opening)[0] ?? all.find((each, index) => each === all[index + 1]) ?? all.at(-1) ?? 0;
  const starts = new Set(opening.map(({ heading }) => heading));

  let part: { rows: Row[]; title: string; isOpened: boolean } = { rows: [], title: 'Tasks', isOpened: false };
  const parts = [part];
  for (const row of rows) {
    if (row.kind === 'heading' && row.depth <= depth) {
      part = { rows: [], title: titleOf(row), isOpened: starts.has(row) };
      parts.push(part);
    }
    part.rows.push(row);
  }
  return parts.filter((each) => readCheckboxes(each.rows).length > 0);
}

/** Makes one group of two, which keeps the first one's id. */
export function absorb(first: Group, second: Group): void {
  for (const row of second.rows) first.rows.push(row);
  for (const box of second.boxes) first.boxes.push(box);
}

/** Gives a later group with a taken id a suffix, so that the second `3` is `3-2`. */
export function withUniqueIds<T extends Group>(groups: T[]): T[] {
  const taken = new Set(groups.map(({ id }) => id));
  const counts = new Map<string, number>();
  return groups.map((each) => {
    let count = (counts.get(each.id) ?? 0) + 1;
    while (count > 1 && taken.has(`${each.id}-${count}`)) count++;
    counts.set(each.id, count);
    return count === 1 ? each : { ...each, id: `${each.id}-${count}`, repeats: each.id };
  });
}

/** Converts a group to an item with no dependencies or criteria yet, and adds any problems to `warnings`. */
export function itemOf(source: Group, file: string, warnings: string[]): Item {
  const { id, title, rows, boxes, isAside, repeats, unread } = source;
  const line = rows.find(({ kind }) => kind === 'heading' || kind === 'item')?.line ?? 1;
  const ticked = statusOf(boxes, isAside);
  // With no open checkbox left, only a person can tell whether the unparsable task line is still to be done.
  const obstacle = !isAside && ticked !== 'todo' && unread;
  const status = obstacle ? 'todo' : ticked;
  const warn = (where: number, message: string) => warnings.push(at(file, where, message));
  if (repeats && /^\d/.test(repeats)) warn(line, `An earlier item is numbered ${repeats} too, so this one is ${id}.`);
  if (status === 'deferred')
    warn(line, `The checkboxes of "${excerpt(title)}" do not read as work, so they are neither delivered nor ticked.`);
  for (const { row, mark, done, optional, withdrawn } of isAside ? [] : boxes) {
    if (done || withdrawn) continue;
    if (optional && status === 'done') warn(row.line, `This optional task is left out, as the rest of ${id} is done.`);
    else if (mark.trim()) warn(row.line, `[${mark}] counts as not done. If the task was dropped, strike it out.`);
  }
  const tasks = boxes.map(({ text, done }) => ({ text, done }));
  return {
    id,
    title,
    text: sourceOf(rows),
    status,
    needs: [],
    criteria: [],
    tasks,
    file,
    line,
    ...(obstacle && { obstacle }),
  };
}

function statusOf(boxes: readonly Checkbox[], isAside: boolean): string {
  const open = boxes.filter(({ done, withdrawn }) => !done && !withdrawn);
  const isBegun = boxes.some(({ done }) => done);
  if (open.length === 0) return isBegun ? 'done' : 'superseded';
  if (isAside) return 'deferred';
  return isBegun && open.every(({ optional }) => optional) ? 'done' : 'todo';
}

/** What a task file says outside its items, such as an overview or notes, if it says anything. */
export function remainderOf({ file, rows }: Page, groups: readonly Group[]): { rows: Row[]; background: Artifact[] } {
  const inItems = new Set(groups.flatMap((each) => each.rows.map(({ line }) => line)));
  const rest = rows.filter(({ line }) => !inItems.has(line));
  const hasProse = rest.some(({ kind }) => kind === 'text' || kind === 'item');
  return { rows: rest, background: hasProse ? [{ name: file, content: sourceOf(rest) }] : [] };
}

/** Adds the dependencies of finished items to the open items that need them, so a partly ticked plan stays in order. */
export function inheritNeedsOfDone(items: readonly PlanItem[]): void {
  const behind = new Map<string, string[]>();
  for (const item of items) {
    const needs = item.needs ?? [];
    if (item.status === 'todo') item.needs = [...new Set(needs.flatMap((id) => [...(behind.get(id) ?? []), id]))];
    else behind.set(item.id, [...new Set(needs.flatMap((id) => behind.get(id) ?? id))]);
  }
}

/** Makes each item need the one before it. */
export function inSequence(items: readonly PlanItem[]): void {
  for (const [index, item] of items.entries())
    item.needs = items.slice(Math.max(index - 1, 0), index).map(({ id }) => id);
  inheritNeedsOfDone(items);
}
