import type { StoryTask } from './document.js';
import type { Lexicon } from './lexicon.js';
import { type Line, positionOf } from './lines.js';
import { type Span, underLabel } from './outline.js';

/** The first task list within `span`. Where it has subheadings such as "Task 1", those are the tasks. */
export function readTasks(lines: readonly Line[], span: Span, lexicon: Lexicon): StoryTask[] {
  let index = span.from;
  while (index < span.to && !(lines[index]?.key && lexicon.is('tasks', lines[index]?.key ?? ''))) index++;
  if (index === span.to) return [];

  const tasks: StoryTask[] = [];
  const open: { level: number; task: StoryTask }[] = [];
  const headed: StoryTask[] = [];
  for (const line of underLabel(lines, index, span.to)) {
    const isHeaded = line.kind === 'heading' && /^\p{L}+ \d/u.test(line.text);
    if (line.kind === 'heading') open.length = 0;
    if (line.struck || !(line.opensItem || isHeaded)) continue;
    while ((open.at(-1)?.level ?? -1) >= line.level) open.pop();
    const task: StoryTask = { text: line.text, done: line.checked ?? false, subtasks: [], ...positionOf(line) };
    (open.at(-1)?.task.subtasks ?? tasks).push(task);
    open.push({ level: line.level, task });
    if (isHeaded) headed.push(task);
  }
  for (const task of headed) task.done = task.subtasks.length > 0 && task.subtasks.every(({ done }) => done);
  return tasks;
}
