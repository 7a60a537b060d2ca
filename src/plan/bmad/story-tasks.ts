import type { Document, Story, StoryTask } from '../../document/document.js';
import { type Checkbox, readCheckboxes } from '../checkboxes.js';
import { readPage } from '../rows.js';
import { unreadTasks } from '../unread-tasks.js';

const TASK_HEADING =
  /^[^\p{L}]*(?:(?:implementation|technical|development) )?(?:(?:sub)?tasks?\b|execution$|review (?:follow-ups|findings))/iu;

/** A story's checkboxes: its tasks, and the strays that are neither tasks nor criteria, such as a definition of done. */
export function checkboxesOf({ text, sections }: Document, story: Story | undefined) {
  const linesOf = (tasks: readonly StoryTask[]): number[] =>
    tasks.flatMap(({ line, subtasks }) => [line, ...linesOf(subtasks)]);
  const listed = new Set(linesOf(story?.tasks ?? []));
  const spans = sections.filter(({ title, depth }) => depth > 1 && TASK_HEADING.test(title));
  const isIn = (ranges: readonly { line: number; endLine: number }[], { row: { line } }: Pick<Checkbox, 'row'>) =>
    ranges.some((range) => range.line <= line && line <= range.endLine);
  const isTask = (box: Checkbox) => listed.has(box.row.line) || isIn(spans, box);
  const { rows } = readPage('', text);
  const boxes = readCheckboxes(rows).filter((box) => !box.withdrawn && !isIn(story?.criteria ?? [], box));
  return {
    tasks: boxes.filter(isTask),
    strays: boxes.filter((box) => !isTask(box)),
    unread: unreadTasks(rows).filter((row) => isIn(spans, { row })),
  };
}
