import { ascending, keyOf } from '../store/records.js';
import type { TaskState } from './task.js';
import type { TaskStatus } from './transitions.js';

const newestFirst = (id: number | undefined) => (id === undefined ? '' : ascending(9_999_999_999_999 - id));

/** Where the board is stored. Leaving out the last argument gives a prefix. */
export const keys = {
  lastId: keyOf('tasks', 'last-id'),
  task: (id?: number) => keyOf('tasks', 'task', newestFirst(id)),
  withStatus: (status: TaskStatus, id?: number) => keyOf('tasks', 'status', status, newestFirst(id)),
  log: (id: number, line?: number) => keyOf('tasks', 'log', String(id), line === undefined ? '' : ascending(line)),
  /** Only tasks that can be claimed are here, under their assignee and under `''`, in the order of claiming. */
  ready: (assignee: string) => keyOf('tasks', 'ready', assignee, ''),
  /** Running tasks, ordered by when their claim expires. */
  claims: keyOf('tasks', 'claim', ''),
  /** The id of the run with a task's work so far. A claim or a release keeps it, and any other move deletes it. */
  run: (id: number) => keyOf('tasks', 'run', String(id)),
  /** Marks the tasks that have a decision which is not yet applied. */
  wake: (id?: number) => keyOf('tasks', 'wake', id === undefined ? '' : String(id)),
};

/** The value of a key in any index. */
export type Entry = Pick<TaskState, 'id' | 'barred' | 'claimedUntil'>;

export function indexKeys({ id, status, isReleased, assignee, priority, claimedUntil }: TaskState): string[] {
  const place = keyOf(String(10 - priority), ascending(id));
  return [
    keys.withStatus(status, id),
    ...(status === 'pending' && isReleased ? [keys.ready('') + place, keys.ready(assignee) + place] : []),
    ...(claimedUntil ? [keys.claims + keyOf(ascending(Date.parse(claimedUntil)), String(id))] : []),
  ];
}
