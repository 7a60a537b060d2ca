import { randomUUID } from 'node:crypto';
import { CountersignError } from '../core/errors.js';
import { parseRecord, scan } from '../store/records.js';
import type { Store, StoreRecord } from '../store/store.js';
import type { Change } from './change.js';
import { isApproved } from './create.js';
import { blockTask, failTask } from './flows.js';
import { type Entry, keys } from './keys.js';
import type { TaskState } from './task.js';

/** Who claims, and for how long. */
export interface ClaimOptions {
  /** Only the tasks of this assignee, or of these. Default: anyone's. */
  assignee?: string | readonly string[];
  /** Your name in logs and approvals. Nobody is given the review of their own work. Default: the task's assignee. */
  worker?: string;
  /** How long the task is yours unless you renew the claim. Default: ten minutes. */
  leaseMs?: number;
}

const DEFAULT_LEASE_MS = 600_000;
/** After this many expired claims a task is blocked, since the task itself may be crashing its workers. */
const MAX_LAPSES = 3;
const PAGE = 8;

const isBarred = (worker: string | undefined, barred: readonly string[] = []) =>
  barred.some((name) => name.trim().toLowerCase() === worker?.trim().toLowerCase());

/** Only the head of each queue is read, so a claim costs the same however many tasks there are. */
export async function* claimable(store: Store, { assignee = '', worker }: ClaimOptions): AsyncGenerator<number> {
  const queues = [assignee]
    .flat()
    .map((name) => ({ start: keys.ready(name).length, records: scan(store, keys.ready(name), undefined, PAGE) }));
  const heads = await Promise.all(
    queues.map(async (queue) => ({ ...queue, record: (await queue.records.next()).value as StoreRecord | undefined })),
  );
  const place = ({ record, start }: (typeof heads)[number]) => record?.key.slice(start) ?? '~';
  for (;;) {
    const [first] = heads.sort((a, b) => (place(a) < place(b) ? -1 : 1));
    if (!first?.record) return;
    const { id, barred } = parseRecord<Entry>(first.record).value;
    if (!isBarred(worker, barred)) yield id;
    first.record = (await first.records.next()).value;
  }
}

/** Resolves to nothing when the task turns out not to be claimable. */
export async function claimTask(change: Change, id: number, options: ClaimOptions): Promise<TaskState | undefined> {
  const task = await change.load(id);
  const { worker = task.assignee } = options;
  if (task.status !== 'pending' || !task.isReleased || isBarred(worker, task.barred)) return undefined;
  if (task.type === 'implement_feature' && !(await adoptPlan(change, task))) {
    await failTask(
      change,
      task,
      `It needs an approved implementation_plan under task ${task.parentId}, and there is none.`,
    );
    return undefined;
  }
  await change.move(task, 'claim', `Claimed by ${worker}.`);
  renewClaim(task, options.leaseMs);
  return Object.assign(task, { worker, token: randomUUID() });
}

export function renewClaim(task: TaskState, leaseMs = DEFAULT_LEASE_MS): void {
  task.claimedUntil = new Date(Date.now() + leaseMs).toISOString();
}

async function adoptPlan(change: Change, task: TaskState): Promise<boolean> {
  for (const id of (await change.load(task.parentId as number)).childIds) {
    const sibling = await change.load(id);
    if (sibling.type !== 'implementation_plan' || sibling.status === 'failed' || !isApproved(sibling)) continue;
    task.plan ??= sibling.plan;
    task.conditions = [...new Set([...task.conditions, ...sibling.conditions])];
    return true;
  }
  return false;
}

export async function expireClaim(change: Change, task: TaskState): Promise<boolean> {
  if (!task.claimedUntil || task.claimedUntil > change.now) return false;
  if (++task.lapses < MAX_LAPSES) await change.move(task, 'release', `The claim of ${task.worker} ran out.`);
  else await blockTask(change, task, `${MAX_LAPSES} claims on it ran out.`);
  return true;
}

export function expectClaim(task: TaskState, token: string): void {
  if (task.token && task.token === token) return;
  const now = task.status === 'running' ? `${task.worker} has it under another token` : `It is ${task.status}`;
  throw new CountersignError('lease-lost', `Task ${task.id} is not yours. ${now}.`);
}
