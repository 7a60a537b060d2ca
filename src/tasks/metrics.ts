import type { Task, TaskApproval } from './task.js';
import { TASK_STATUSES, type TaskStatus } from './transitions.js';

/** How the board is doing. Automatic approvals are not counted, and a rate is absent until there is a decision. */
export interface TaskMetrics {
  byStatus: Record<TaskStatus, number>;
  /** Tasks that wait for the product owner or the architect. */
  awaitingApproval: number;
  approvals: Record<
    'all' | 'owner' | 'architect',
    {
      decisions: number;
      /** The mean time from request to decision. */
      turnaroundMs?: number;
      /** From 0 to 1. */
      rejectionRate?: number;
    }
  >;
}

export async function measure(tasks: AsyncIterable<Task>): Promise<TaskMetrics> {
  const byStatus = Object.fromEntries(TASK_STATUSES.map((status) => [status, 0])) as TaskMetrics['byStatus'];
  const all: TaskApproval[] = [];
  for await (const { status, approvals } of tasks) {
    byStatus[status]++;
    all.push(...approvals.filter(({ gate }) => gate !== 'automatic'));
  }
  const at = (wanted: TaskApproval['gate']) => summarise(all.filter(({ gate }) => gate === wanted));
  return {
    byStatus,
    awaitingApproval: byStatus.awaiting_po_approval + byStatus.awaiting_architect_approval,
    approvals: { all: summarise(all), owner: at('owner'), architect: at('architect') },
  };
}

function summarise(approvals: readonly TaskApproval[]) {
  const decisions = approvals.length;
  if (decisions === 0) return { decisions };
  const waited = approvals.reduce(
    (total, { requestedAt, decidedAt }) => total + Date.parse(decidedAt) - Date.parse(requestedAt),
    0,
  );
  return {
    decisions,
    turnaroundMs: waited / decisions,
    rejectionRate: approvals.filter(({ decision }) => decision === 'rejected').length / decisions,
  };
}
