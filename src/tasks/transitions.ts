/** Where a task stands. `blocked` and `awaiting_po_approval` each have a request in the approval queue. */
export type TaskStatus =
  'pending' | 'running' | 'awaiting_po_approval' | 'awaiting_architect_approval' | 'completed' | 'failed' | 'blocked';

export type Move =
  | 'claim'
  | 'release'
  | 'complete'
  | 'askOwner'
  | 'askArchitect'
  | 'approvePlan'
  | 'block'
  | 'unblock'
  | 'supersede'
  | 'fail';

/** Every change of status that there is. `supersede` ends a technical review whose plan was decided without it. */
export const TRANSITIONS: Readonly<Record<TaskStatus, Partial<Record<Move, TaskStatus>>>> = {
  pending: { claim: 'running', supersede: 'completed', fail: 'failed' },
  running: {
    complete: 'completed',
    askOwner: 'awaiting_po_approval',
    askArchitect: 'awaiting_architect_approval',
    release: 'pending',
    block: 'blocked',
    supersede: 'completed',
    fail: 'failed',
  },
  awaiting_po_approval: { complete: 'completed', approvePlan: 'pending', fail: 'failed' },
  awaiting_architect_approval: { approvePlan: 'pending', askOwner: 'awaiting_po_approval', fail: 'failed' },
  blocked: { unblock: 'pending', supersede: 'completed', fail: 'failed' },
  completed: {},
  failed: {},
};

export const TASK_STATUSES = Object.keys(TRANSITIONS) as readonly TaskStatus[];

export function isClosed({ status }: { status: TaskStatus }): boolean {
  return status === 'completed' || status === 'failed';
}
