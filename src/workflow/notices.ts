import type { Notification } from '../approval/notification.js';
import { enqueue } from '../approval/outbox.js';
import { hash } from '../core/hash.js';
import { excerpt } from '../core/text.js';
import type { StoreWrite } from '../store/store.js';
import type { RunEventData } from './events.js';
import type { RunState, RunWait } from './run.js';

type News = Pick<Notification, 'type' | 'message' | 'status' | 'approvalId'>;

/** `occasion` tells apart the notifications of one run. */
export function notice(
  { id: runId, workflow, createdAt, metadata, outbox }: RunState,
  occasion: string | number,
  news: News,
): StoreWrite {
  const id = hash(`${runId}\n${createdAt}\n${occasion}`);
  const about = { workflow, runId, ...(Object.keys(metadata).length > 0 && { metadata }) };
  return enqueue({ id, at: new Date().toISOString(), ...about, ...news, message: excerpt(news.message, 500) }, outbox);
}

/** The notification for an event, if it needs one. `waited` is what the run waited for before this execution. */
export function newsOf(
  event: RunEventData,
  { id, workflow, output, outbox }: RunState,
  waited: readonly RunWait[],
): News | undefined {
  const run = `The run ${id} of ${workflow}`;
  // The ancestor that owns the outbox reports its own stalls and end, which cover a child's.
  if (outbox && event.type.startsWith('run-')) return undefined;
  switch (event.type) {
    case 'approval-requested':
    case 'approval-reminded':
    case 'approval-escalated': {
      const lead = {
        'approval-requested': '',
        'approval-reminded': 'Still waiting: ',
        'approval-escalated': 'Not decided in time: ',
      };
      return { type: event.type, approvalId: event.approvalId, message: lead[event.type] + event.summary };
    }
    case 'run-completed': {
      // A delivery runs to its end whether or not its work passed.
      const { status } = (output ?? {}) as { status?: unknown };
      const outcome =
        status === 'failed' || status === 'inconclusive' ? `ended, and its result is: ${status}` : 'completed';
      return { type: 'run-ended', status: 'completed', message: `${run} has ${outcome}.` };
    }
    case 'run-failed':
      return { type: 'run-ended', status: 'failed', message: `${run} has failed: ${event.error.message}` };
    case 'run-cancelled':
      return { type: 'run-ended', status: 'cancelled', message: `${run} was cancelled.` };
    case 'run-suspended': {
      const isKnown = (wait: RunWait) =>
        waited.some(({ reason, message }) => reason === wait.reason && message === wait.message);
      const stall = event.waiting.find(
        (wait) => ['budget', 'quota', 'refused'].includes(wait.reason) && !isKnown(wait),
      );
      return (
        stall && {
          type: 'run-stalled',
          message: `${run} ${stall.reason === 'refused' ? 'cannot be resumed' : 'has stalled'}. ${stall.message}`,
        }
      );
    }
    default:
      return undefined;
  }
}
