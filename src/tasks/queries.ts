import { expectCount, expectKeys, expectOption } from '../core/options.js';
import { parseRecord, read, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import { noSuchTask } from './change.js';
import { type Entry, keys } from './keys.js';
import { publicTask, type Task, type TaskState, type TaskTree } from './task.js';
import { TASK_STATUSES, type TaskStatus } from './transitions.js';

/** Which tasks to list. */
export interface TaskFilter {
  status?: TaskStatus;
  type?: string;
  assignee?: string;
  /** Only tasks created at or after this time. */
  since?: Date;
  /** Only tasks created before this time. */
  before?: Date;
  limit?: number;
  /** Start after this task, to read the next page. */
  after?: Pick<Task, 'id'>;
}

export async function readTask(store: Store, id: number): Promise<Task | undefined> {
  const state = (await read<TaskState>(store, keys.task(id)))?.value;
  return state && publicTask(state);
}

export async function* findTasks(store: Store, filter: TaskFilter): AsyncGenerator<Task> {
  expectKeys('A task filter', filter, 'status type assignee since before limit after');
  const { status, type, assignee, since, before, after } = filter;
  expectOption(!status || TASK_STATUSES.includes(status), 'status', `one of ${TASK_STATUSES.join(', ')}`, status);
  expectCount('limit', filter.limit);
  for (const [name, time] of Object.entries({ since, before }))
    expectOption(
      time === undefined || (time instanceof Date && !Number.isNaN(time.getTime())),
      name,
      'a valid Date',
      time,
    );
  const keyOf = (id?: number) => (status ? keys.withStatus(status, id) : keys.task(id));
  let left = filter.limit ?? Infinity;
  for await (const record of scan(store, keyOf(), after && keyOf(after.id))) {
    const task = status
      ? await readTask(store, parseRecord<Entry>(record).value.id)
      : publicTask(parseRecord<TaskState>(record).value);
    if (
      !task ||
      (status && task.status !== status) ||
      (type && task.type !== type) ||
      (assignee && task.assignee !== assignee)
    )
      continue;
    const created = new Date(task.createdAt);
    if ((since && created < since) || (before && created >= before)) continue;
    yield task;
    if (--left === 0) return;
  }
}

/** The whole tree that a task is in. */
export async function readTree(store: Store, id: number): Promise<TaskTree> {
  async function node(wanted: number): Promise<TaskTree> {
    const task = await readTask(store, wanted);
    if (!task) throw noSuchTask(wanted);
    return { ...task, children: [] };
  }
  let root = await node(id);
  while (root.parentId) root = await node(root.parentId);
  for (const open = [root]; open.length > 0; ) {
    const parent = open.pop() as TaskTree;
    parent.children = await Promise.all(parent.childIds.map(node));
    open.push(...parent.children);
  }
  return root;
}

/** Each task before its children. */
export function flatten(tree: TaskTree): { task: TaskTree; depth: number }[] {
  const rows = [];
  const open = [{ task: tree, depth: 0 }];
  for (let row = open.pop(); row; row = open.pop()) {
    rows.push(row);
    for (const task of row.task.children.toReversed()) open.push({ task, depth: row.depth + 1 });
  }
  return rows;
}
