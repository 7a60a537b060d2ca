import type { ApprovalPolicy, Decision } from '../core/decision.js';
import { policyIn } from './policy.js';
import type { ApprovalRequest } from './request.js';

/** The deadline and reminder time of a request that is made at `now`. */
export function timesFrom({ timeoutMs, remindAfterMs }: ApprovalPolicy, now: number) {
  const after = (ms: number | undefined) =>
    ms === undefined ? undefined : new Date(now + Math.ceil(ms)).toISOString();
  return { deadline: after(timeoutMs), remindAt: after(remindAfterMs) };
}

/** When a pending request's next deadline or reminder is due. */
export function dueAt({ deadline, remindAt }: ApprovalRequest): string | undefined {
  return [deadline, remindAt].filter((time) => time !== undefined).sort()[0];
}

const hasCome = (time: string | undefined, now: number) => time !== undefined && Date.parse(time) <= now;

/** Applies `onTimeout` to a pending request whose deadline has passed. Before the deadline, returns the same object. */
export function pastDeadline(request: ApprovalRequest, now: number): ApprovalRequest {
  const { deadline = '', onTimeout = 'reject', votes, quorum = 1, exclude = [] } = request;
  if (!hasCome(request.deadline, now)) return request;
  if (typeof onTimeout === 'object') {
    const others = policyIn(onTimeout.escalate);
    const policy = { ...others, exclude: [...exclude, ...(others.exclude ?? [])] };
    // The people escalated to get their full timeout, however late the deadline was noticed.
    return {
      ...request,
      ...policy,
      ...timesFrom(policy, now),
      votes: undefined,
      escalatedFrom: request.escalatedFrom ?? policyIn(request),
      escalatedAt: new Date(now).toISOString(),
    };
  }
  const conditions = onTimeout === 'approve' ? (votes ?? []).flatMap((vote) => vote.conditions ?? []) : [];
  const decision: Decision = {
    decision: onTimeout === 'reject' ? 'rejected' : conditions.length > 0 ? 'approved_with_conditions' : 'approved',
    reviewer: 'the deadline',
    notes: `${votes?.length ? `Only ${votes.length} of ${quorum} had approved` : 'Nobody had decided'} by ${deadline}.`,
    ...(conditions.length > 0 && { conditions }),
    decidedAt: deadline,
    timedOut: true,
  };
  return { ...request, status: 'decided', decision };
}

/** Like `pastDeadline`, but also clears a reminder that is due. */
export function pastDue(request: ApprovalRequest, now: number): ApprovalRequest {
  const later = pastDeadline(request, now);
  return later === request && hasCome(request.remindAt, now) ? { ...request, remindAt: undefined } : later;
}
