import { type ApprovalPolicy, type Decision, isApproval } from '../core/decision.js';
import { fingerprint } from '../core/hash.js';
import { decidedBy } from './answer.js';
import { timesFrom } from './deadline.js';
import { policyIn, whyNotApprove, whyNotAsked } from './policy.js';
import type { ApprovalRequest } from './request.js';

/** Who may decide under a policy, now and after each deadline. Timeouts are omitted, since code may recompute them. */
function peopleOf({ approvers, roles, quorum = 1, exclude = [], onTimeout = 'reject' }: ApprovalPolicy): unknown {
  const sorted = [approvers, roles, exclude].map((names) => names?.toSorted());
  return [sorted, quorum, typeof onTimeout === 'object' ? peopleOf(onTimeout.escalate) : onTimeout];
}

/**
 * Applies the code's current policy and choices to a stored request, or returns the same object if they are unchanged.
 * Approvals that are still allowed are kept, and if too few remain, the request is pending again. Other answers stand.
 */
export function underTerms(stored: ApprovalRequest, wanted: ApprovalRequest, now: number): ApprovalRequest {
  const { decision, escalatedAt, escalatedFrom = escalatedAt ? wanted : stored } = stored;
  const termsOf = (policy: ApprovalPolicy, { choices }: ApprovalRequest) => fingerprint([peopleOf(policy), choices]);
  if (termsOf(escalatedFrom, stored) === termsOf(wanted, wanted) || (decision && !isApproval(decision))) return stored;

  const others = escalatedAt && typeof wanted.onTimeout === 'object' && policyIn(wanted.onTimeout.escalate);
  const policy = others
    ? { ...others, exclude: [...(wanted.exclude ?? []), ...(others.exclude ?? [])] }
    : policyIn(wanted);
  const { quorum = 1, timeoutMs, onTimeout } = policy;
  const counts = ({ reviewer, roles }: Decision) =>
    wanted.choices.includes('approved') && !whyNotAsked(policy, reviewer, roles) && !whyNotApprove(policy, reviewer);
  const votes = (decision && !decision.timedOut ? (decision.votes ?? [decision]) : (stored.votes ?? [])).filter(counts);
  // After an edit, the run asks the rest of the quorum itself.
  const needed = decision?.content === undefined ? quorum : 1;
  if (decision && (decision.timedOut ? onTimeout === 'approve' : votes.length >= needed)) return stored;

  const last = decision ? undefined : votes[quorum - 1];
  if (last) return { ...stored, ...policy, status: 'decided', decision: decidedBy(votes, last) };

  const keepsTimes = stored.deadline && timeoutMs !== undefined && Boolean(others) === Boolean(escalatedAt);
  return {
    ...stored,
    ...policy,
    ...(!keepsTimes && timesFrom(policy, now)),
    status: 'pending',
    decision: undefined,
    summary: wanted.summary,
    choices: wanted.choices,
    votes: votes.length > 0 && quorum > 1 ? votes.slice(0, quorum - 1) : undefined,
    escalatedAt: others ? escalatedAt : undefined,
    escalatedFrom: others ? policyIn(wanted) : undefined,
  };
}

/** Reopens a withdrawn request, keeping those of its approvals that are still allowed. */
export function reopened({ votes = [] }: ApprovalRequest, wanted: ApprovalRequest): ApprovalRequest {
  const kept = votes.filter(
    ({ reviewer, roles }) => !whyNotAsked(wanted, reviewer, roles) && !whyNotApprove(wanted, reviewer),
  );
  return kept.length > 0 && kept.length < (wanted.quorum ?? 1) ? { ...wanted, votes: kept } : wanted;
}
