import { describeAsked, samePerson, whyNotApprove } from './policy.js';
import type { ApprovalRequest } from './request.js';

/** Who is asked, how many have approved, and what the deadline does. Empty when anyone may decide, at any time. */
export function describeTerms(request: ApprovalRequest): string {
  const {
    approvers,
    roles,
    quorum = 1,
    votes = [],
    exclude = [],
    deadline,
    onTimeout = 'reject',
    escalatedAt,
  } = request;
  const then =
    typeof onTimeout === 'object'
      ? `goes to ${describeAsked(onTimeout.escalate)}`
      : `is ${onTimeout === 'reject' ? 'rejected' : 'approved'}`;
  const so = votes.length > 0 ? `: ${votes.map(({ reviewer }) => reviewer).join(', ')}` : '';
  const time = `${deadline?.slice(0, 16).replace('T', ' ')} UTC`;
  const awaited = approvers?.filter(
    (name) => !votes.some(({ reviewer }) => samePerson(name, reviewer)) && !whyNotApprove(request, name),
  );
  const asked =
    votes.length > 0 ? `waits for ${describeAsked({ approvers: awaited, roles })}` : `is for ${describeAsked(request)}`;
  const terms = [
    escalatedAt && 'It was not decided in time, and has been handed on.',
    (approvers ?? roles) && `It ${asked}.`,
    quorum > 1 && `${votes.length} of ${quorum} have approved${so}.`,
    exclude.length > 0 && `${exclude.join(', ')} may not approve it.`,
    deadline &&
      (Date.parse(deadline) > Date.now()
        ? `If it is still open at ${time}, it ${then}.`
        : `Its time ran out at ${time}, so it ${then}.`),
  ];
  return terms.filter(Boolean).join(' ');
}
