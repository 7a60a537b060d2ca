import { readCheckboxes } from './checkboxes.js';
import { absorb, type Group, group, isAsideTitle, titleOf, withUniqueIds } from './groups.js';
import type { Page, Row } from './rows.js';

const NUMBER = /^(?:(?:task|tarea|tarefa|タスク|任务)\s*)?((\d+[a-z]?)(?:\.\d+)*)\*?(?:[.):：]\s*|\s+|$)(?:[-–—]\s+)?/i;
const ANY_LABEL = /^\p{L}+\s*(\d+)(?!\.?\d)[\s.):：–—-]*/u;
const MUST_FAIL = /\b(?:must|should|expected to|tests?) fails? on (?:the )?unfixed code/i;
const ON_UNFIXED_CODE = /\bbefore (?:implementing |applying )?(?:the )?fix/i;

/** The rows under one heading, and which of them are checkboxes. */
interface Stretch {
  heading: Row | undefined;
  rows: Row[];
  boxes: Set<Row>;
}

/** The top-level tasks of a Kiro task list, each with its subtasks. */
export function tasksOf({ rows }: Page): Group[] {
  const stretches = stretchesOf(rows);
  const hasNumbers = ({ heading, boxes }: Stretch) => [heading, ...boxes].some((row) => labelOf(row).number);
  const isNumbered = stretches.some(hasNumbers);
  const tasks: Group[] = [];
  for (const stretch of stretches) {
    const { heading, boxes } = stretch;
    const { number, title } = headingOf(stretch);
    const isAside = !hasNumbers(stretch) && ((isNumbered && heading !== undefined) || isAsideTitle(title));
    const first = labelOf([...boxes][0]);
    // Some lists make the task a heading, with only its subtasks as checkboxes.
    const isTask =
      number && ((heading && boxes.has(heading)) || !first.number || first.number.startsWith(`${number}.`));
    if (isAside || isTask) tasks.push(group(stretch.rows, title, number, isAside));
    else addTasks(stretch, tasks);
  }
  return withUniqueIds(withFixes(tasks));
}

function stretchesOf(rows: readonly Row[]): Stretch[] {
  const boxes = new Set(readCheckboxes(rows).map(({ row }) => row));
  let open: Stretch = { heading: undefined, rows: [], boxes: new Set() };
  const stretches = [open];
  for (const row of rows) {
    if (row.kind === 'heading' && row.indent < 2) {
      const isPart =
        open.heading && row.depth > open.heading.depth && !labelOf(row).number && labelOf(open.heading).number;
      if (!isPart) {
        open = { heading: row, rows: [], boxes: new Set() };
        stretches.push(open);
      }
    }
    open.rows.push(row);
    if (boxes.has(row)) open.boxes.add(row);
  }
  return stretches.filter((stretch) => stretch.boxes.size > 0);
}

/** Groups subtasks by number as well as indentation, since Kiro often does not indent `2.1` under `2`. */
function addTasks({ rows, boxes }: Stretch, tasks: Group[]): void {
  const parts: [Row, ...Row[]][] = [];
  for (const row of rows) {
    const open = parts.at(-1);
    if (boxes.has(row) && (!open || row.indent <= open[0].indent + 1)) parts.push([row]);
    else open?.push(row);
  }
  for (const part of parts) {
    const { number, major, title } = labelOf(part[0]);
    const task = group(part, title, major);
    const last = tasks.at(-1);
    if (last && number !== major && last.id === major) absorb(last, task);
    else tasks.push(task);
  }
}

/** A heading such as "Phase 2", in any language, is a task when all that it holds is numbered 2.1, 2.2 and so on. */
function headingOf({ heading, boxes }: Stretch) {
  const label = labelOf(heading);
  const [lead, number] = (!label.number && ANY_LABEL.exec(label.title)) || [];
  const below = [...boxes].flatMap((row) => labelOf(row).number ?? []);
  const isTask = lead && below.length > 0 && below.every((each) => each.startsWith(`${number}.`));
  return isTask ? { number, title: label.title.slice(lead.length) || label.title } : label;
}

function labelOf(row: Row | undefined): { title: string; number?: string | undefined; major?: string | undefined } {
  const text = row ? titleOf(row) : 'Tasks';
  const [lead = '', number = row?.number, major = row?.number] = NUMBER.exec(text) ?? [];
  return { title: text.slice(lead.length), number, major };
}

/** Merges a bugfix spec's failing-test task with the tasks up to its fix, since no commit between them could pass. */
function withFixes(tasks: readonly Group[]): Group[] {
  const merged: Group[] = [];
  let failing: Group | undefined;
  for (const task of tasks) {
    if (failing && !task.isAside) {
      absorb(failing, task);
      if (ON_UNFIXED_CODE.test(task.title) || /^write\b.*\btests?\b/i.test(task.title)) continue;
      failing.title = task.title;
      failing = undefined;
    } else {
      merged.push(task);
      if (/\btest/i.test(task.title) && task.rows.some(({ text }) => MUST_FAIL.test(text.replaceAll('*', ''))))
        failing = task;
    }
  }
  return merged;
}
