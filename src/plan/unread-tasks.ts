import { excerpt } from '../core/text.js';
import { readCheckboxes } from './checkboxes.js';
import { plain, type Row } from './rows.js';

const ID = String.raw`T\d{2,}[a-z]?|\d+(?:\.\d+)+`;
const BOX = String.raw`(?:\\?[\[［【][\sxX✓✔~?!/-]{0,4}\\?[\]］】](?![(\[]\S|: *\S+$)|[☐☑☒□⬜🔲])`;
const STATE = String.raw`\[(?:[a-z]|wip|to ?do|doing|done|blocked|in[ -]progress)\](?<!\[P\])\s`;
/** A malformed checkbox: misspelt, without a list marker, or after a number or marker that markdown lacks. */
const MISSHAPEN = new RegExp(
  String.raw`^(?:[-*+•–—_]+\s*|(?:(?:${ID})[.):]?|\w[.)])\s+(?=\[[ xX]\]))?(?:${BOX}|[({][ xX][)}]\s|${STATE})(?!\s*=)`,
  'iu',
);
const IN_TABLE = new RegExp(String.raw`\|\s*(?:- )?(?!\[\])${BOX}`, 'u');
/** A task id followed by words. A range or a list of ids only refers to tasks, and does not match. */
const NUMBERED = new RegExp(String.raw`^(?:\[[^\]]{1,12}\]\s*){0,3}(${ID})[.:]?\s+(?![-–+&/→]|and\b|to\b)`);
const ANY_ID = new RegExp(ID, 'g');
const LEGEND = /^(?:\S+ )?(?:legend|key)\W*$|^format\b/i;

/** The rows that look like tasks but do not parse as checkboxes. */
export function unreadTasks(rows: readonly Row[]): Row[] {
  const boxes = new Map(readCheckboxes(rows).map(({ row, text }) => [row, plain(text).slice(0, 40).match(ANY_ID)]));
  const known = new Set([...boxes.values()].flat());
  const hasTaskIds = [...known].some((id) => id?.startsWith('T'));
  let isLegend = false;
  let last: Row | undefined;
  return rows.filter((row) => {
    const text = plain(row.text);
    if (row.kind === 'heading') [isLegend, last] = [LEGEND.test(text), undefined];
    if (boxes.has(row)) last = row;
    if (isLegend || boxes.has(row)) return false;
    if (MISSHAPEN.test(text) || IN_TABLE.test(text.replace(/`[^`]*`/g, ''))) return true;
    const [, id] = (row.kind === 'item' && NUMBERED.exec(text)) || [];
    if (!id || known.has(id)) return false;
    if (id.startsWith('T')) return hasTaskIds;
    // A number such as 1.2 may be a version or a requirement, unless it continues the previous task's numbering.
    return last?.indent === row.indent && boxes.get(last)?.[0].split('.')[0] === id.split('.')[0];
  });
}

/** The warning for a row that `unreadTasks` found. */
export function unreadMessage({ raw }: Row): string {
  return `"${excerpt(raw.trim())}" looks like a task, and cannot be read as one. Begin it with "- [ ]" or "- [x]".`;
}
