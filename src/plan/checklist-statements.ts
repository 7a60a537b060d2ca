import { readCheckboxes } from './checkboxes.js';
import { targetsIn } from './checklist-targets.js';
import { type Group, titleOf } from './groups.js';
import { plain, type Row, sectionsOf } from './rows.js';

const PREDICATE = /^(?:\s*\([^()]*\))?:?\s+(?:(?:is|are) )?(?=depends? (?:up)?on|blocked by|requires|needs)/i;

/** A heading above several items. A dependency on it is one on all of them, and they all inherit its dependencies. */
export interface Umbrella {
  /** The heading's id, or its label, such as `phase 2`, if an item already has that id. */
  id: string;
  title: string;
  /** The heading, and the prose straight under it. */
  intro: Row[];
  members: Group[];
}

/** A line that may say what some items need. */
export interface Statement {
  subjects: Group[];
  text: string;
  line: number;
  /** Whether the line is an item's first line, and so is certainly about that item. */
  isTitle: boolean;
}

/** The sections that hold some of the work, but not all of it. */
export function umbrellasOf(
  rows: readonly Row[],
  groups: readonly Group[],
  name: (heading: Row) => Pick<Group, 'id' | 'title'>,
): Umbrella[] {
  const work = groups.filter(({ isAside }) => !isAside);
  const starts = new Map(work.map((each) => [each.rows[0], each]));
  const headings = new Map(groups.map((each) => [each.id, each.rows[0]]));
  return sectionsOf(rows).flatMap(({ heading, rows: all }) => {
    const members = all.flatMap((row) => starts.get(row) ?? []);
    if (members.length === work.length || members.every((each) => each.rows[0] === heading)) return [];
    const firstBox = readCheckboxes(all).find(({ row }) => row !== heading)?.row;
    const end = all.findIndex((row) => row === firstBox || (row.kind === 'heading' && row !== heading));
    const { id, title } = name(heading);
    const isTaken = (headings.get(id) ?? heading) !== heading;
    const label = targetsIn(titleOf(heading)).targets[0]?.label ?? `section ${id}`;
    return [{ id: isTaken ? label : id, title, intro: all.slice(0, end), members }];
  });
}

/** Pairs each line with its subjects: the items named at its start, or else the item or umbrella that it belongs to. */
export function statementsOf(
  rows: readonly Row[],
  groups: readonly Group[],
  umbrellas: readonly Umbrella[],
): Statement[] {
  const byId = new Map(groups.map((each) => [each.id, [each]]));
  for (const { id, members } of umbrellas) byId.set(id, members);
  const owners = new Map(groups.flatMap((each) => each.rows.map((row) => [row, each.isAside ? [] : [each]] as const)));
  for (const { intro, members } of umbrellas) for (const row of intro) owners.set(row, members);

  return rows.flatMap((row) => {
    const text = plain(row.text);
    const { targets, after } = targetsIn(text.slice(0, 500));
    const named =
      row.kind === 'heading' ? [] : targets.flatMap(({ id, label }) => byId.get(label) ?? byId.get(id) ?? []);
    const predicate = named.length > 0 && PREDICATE.exec(after);
    if (predicate) return { subjects: named, text: after.slice(predicate[0].length), line: row.line, isTitle: false };
    const subjects = owners.get(row) ?? [];
    return subjects.length > 0 ? { subjects, text, line: row.line, isTitle: subjects[0]?.rows[0] === row } : [];
  });
}
