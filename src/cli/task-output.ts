import { excerpt } from '../core/text.js';
import type { Task } from '../tasks/task.js';
import { columns, shortTime } from './output.js';

export function taskTable(tasks: readonly Task[]): string {
  const rows = tasks.map(({ id, type, assignee, status, priority, createdAt, title }) => [
    id,
    type,
    assignee,
    status,
    priority,
    shortTime(createdAt),
    excerpt(title, 60),
  ]);
  return rows.length > 0
    ? columns(['ID', 'TYPE', 'AGENT', 'STATUS', 'PRIORITY', 'CREATED', 'TITLE'], rows)
    : 'No tasks.';
}

export function describeTask({ id, type, title, status, reason, approvalId, childIds }: Task): string {
  const choices = status === 'blocked' ? ' --decision recheck|revise|rejected' : '';
  return [
    `Task ${id} (${type}) is ${status}: ${title}`,
    reason && `  ${reason}`,
    childIds.length > 0 && `  Its children: ${childIds.join(', ')}`,
    approvalId && `  countersign approve --task-id ${id} --reviewer NAME${choices}`,
  ]
    .filter(Boolean)
    .join('\n');
}
