import { createHmac } from 'node:crypto';
import { messageOf } from '../core/errors.js';
import { expectKeys, expectOption } from '../core/options.js';
import type { ApprovalRequest } from './request.js';

/** Something that people should hear of. It may come twice, with the same `id`, and out of order. */
export interface Notification {
  id: string;
  /** A run stalls when it needs a higher budget, a quota's reset, or a look at why it cannot be resumed. */
  type: 'approval-requested' | 'approval-reminded' | 'approval-escalated' | 'run-ended' | 'run-stalled';
  /** When it happened, in ISO 8601. */
  at: string;
  /** One line of plain text. It may hold an agent's words, so escape it for wherever it goes. */
  message: string;
  /** For a task's request, `task-board`. */
  workflow: string;
  runId?: string;
  /** The run's metadata, if it has any. */
  metadata?: Record<string, string>;
  taskId?: number;
  /** How a run ended. */
  status?: 'completed' | 'failed' | 'cancelled';
  approvalId?: string;
  /** The state of the request when the notification is sent. */
  request?: Pick<ApprovalRequest, 'status' | 'approvers' | 'roles' | 'quorum' | 'deadline'>;
}

/**
 * Delivers a notification. If it throws, or takes more than ten seconds, it is called again later. The pauses grow from
 * a second to an hour.
 */
export type Notifier = (notification: Notification, options: { signal: AbortSignal }) => unknown;

/** Posts each notification as JSON, signed as the Standard Webhooks specification says. Any answer but a 2xx is a failure. */
export function webhook(options: { url: string; secret: string }): Notifier {
  expectKeys('webhook', options, 'url secret');
  const { url, secret } = options;
  // Either may be a secret, so an error shows only its type.
  expectOption(URL.canParse(url) && /^https?:/i.test(url), 'url', 'an http or https address', typeof url);
  expectOption(typeof secret === 'string' && secret.length >= 16, 'secret', 'at least 16 characters', typeof secret);
  const key = secret.startsWith('whsec_') ? Buffer.from(secret.slice('whsec_'.length), 'base64') : secret;
  const { origin } = new URL(url);

  return async (notification, { signal }) => {
    const [body, timestamp] = [JSON.stringify(notification), String(Math.floor(Date.now() / 1000))];
    const signature = createHmac('sha256', key).update(`${notification.id}.${timestamp}.${body}`).digest('base64');
    const headers = {
      'content-type': 'application/json',
      'webhook-id': notification.id,
      'webhook-timestamp': timestamp,
      'webhook-signature': `v1,${signature}`,
    };
    const response = await fetch(url, { method: 'POST', headers, body, signal, redirect: 'manual' }).catch((cause) => {
      throw new Error(
        `The webhook at ${origin} could not be reached: ${messageOf(cause.cause ?? cause).replaceAll(url, origin)}`,
      );
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`The webhook at ${origin} answered ${response.status}.`);
  };
}
