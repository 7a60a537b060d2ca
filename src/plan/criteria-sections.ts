import { readCheckboxes } from './checkboxes.js';
import { plain, type Row, type Section, sectionsOf } from './rows.js';

const TITLE =
  /^(?:\d[\d.]*\)?\s+)?(?:(?:overall|final|global|project|feature|release|plan) )?(?:(?:success|acceptance|exit|completion|done) criteria|criteria for success|(?:\S+ is )?done when|definition of done|DoD)(?: checklist)?(?: ?\([^()]*\))?[^\p{L}\p{N}]*$/iu;
const NUMBERED_TASK = /^\[.\]\*?\s*\**(?:T?\d+[.):\s]|[A-Z]+-\d)/;

/** A heading or a label such as "Success criteria", with the checkboxes under it. */
export interface CriteriaSection {
  label: Row;
  /** The section's rows, starting with the label. */
  rows: Row[];
  /** The enclosing section. */
  parent: Section | undefined;
}

/** Whether a title introduces completion criteria, such as "Definition of done". */
export function isCriteriaTitle(title: string): boolean {
  return TITLE.test(plain(title).replace(/^[_*]+/, ''));
}

/** The outermost sections of criteria. One that is indented is a part of a task, and is left out. */
export function criteriaSections(rows: readonly Row[]): CriteriaSection[] {
  const sections = new Map(sectionsOf(rows).map((section) => [section.heading, section]));
  const found: CriteriaSection[] = [];
  let current: Section | undefined;
  let end = 0;
  for (const [index, label] of rows.entries()) {
    const section = sections.get(label);
    current = section ?? current;
    if (index < end || label.indent > 1 || !isCriteriaTitle(label.text)) continue;
    // Skip the file's title, whose section also contains the tasks.
    if (section?.rows.length === rows.length - index && label.depth === 1 && sections.keys().next().value === label)
      continue;
    const own = section ? underHeading(section) : underLabel(rows, index);
    end = index + own.length;
    if (readCheckboxes(own).length > 0) found.push({ label, rows: own, parent: section ? section.parent : current });
  }
  return found;
}

/** The distinct texts of the sections' checkboxes, ticked or not. */
export function criteriaIn(sections: readonly CriteriaSection[]): string[] {
  const boxes = sections.flatMap(({ rows }) => readCheckboxes(rows));
  return [...new Set(boxes.flatMap(({ text, withdrawn }) => (withdrawn ? [] : text.trim() || [])))];
}

/** A criteria section's rows, up to any task heading that is nested under it only because of its depth. */
function underHeading({ rows }: Section): Row[] {
  const opening = rows.slice(1).find(({ kind }) => kind === 'heading' || kind === 'item');
  // Phase headings group the criteria if the section opens with a subheading. Otherwise a phase ends the section.
  const task = opening?.kind === 'heading' ? /^(?:task|step) \d/i : /^(?:task|step|phase) \d/i;
  const end = rows.findIndex(({ kind, text }) => kind === 'heading' && task.test(plain(text)));
  return end < 0 ? rows : rows.slice(0, end);
}

/** A label and its list, which ends where prose or the task list resumes. */
function underLabel(rows: readonly Row[], start: number): Row[] {
  let first: Row | undefined;
  let end = start + 1;
  for (let row = rows[end]; row && row.kind !== 'heading'; row = rows[++end]) {
    if (row.kind === 'blank' || row.kind === 'hidden') continue;
    const isFlush = row.indent < 2;
    if (isFlush && (rows[start]?.kind === 'item' || (row.kind === 'text' && (first || /^\*\*/.test(row.text))))) break;
    if (row.kind !== 'item') continue;
    first ??= row;
    if (row.indent < first.indent || (isFlush && NUMBERED_TASK.test(row.text) && !NUMBERED_TASK.test(first.text)))
      break;
  }
  return rows.slice(start, end);
}
