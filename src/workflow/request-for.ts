import { timesFrom } from '../approval/deadline.js';
import { policyIn } from '../approval/policy.js';
import type { ApprovalRequest } from '../approval/request.js';
import { type ApprovalPolicy, isApproval, type Question, SIGN_OFF_CHOICES } from '../core/decision.js';
import { fingerprint } from '../core/hash.js';
import { cloneJson } from '../core/json.js';
import { expectName } from '../core/options.js';
import type { RunFields } from './run.js';

/** The request for a question. Its id covers the content, so a decision never carries over to other content. */
export function requestFor(
  run: RunFields,
  path: string,
  question: Question,
  escalation: ApprovalPolicy | undefined,
): ApprovalRequest & { path: string } {
  expectName('summary', question?.summary);
  const { kind = 'sign-off', subject, checks, author, needsNotes, before, votes } = question;
  const { policy, choices, summary } = termsOf(question, escalation);
  // A timeout cannot approve an escalation that offers no approval, and cannot overrule a veto.
  if (policy.onTimeout === 'approve' && (question.veto || !choices.includes('approved'))) policy.onTimeout = 'reject';
  const isEditable = (question.isEditable && choices.includes('approved')) || undefined;
  const asked = { kind, choices, summary, subject, checks, author, needsNotes, isEditable, before, votes };
  const { id: runId, workflow, createdAt } = run;
  const metadata = Object.keys(run.metadata).length > 0 ? run.metadata : undefined;
  const shown = cloneJson(
    { ...asked, metadata, ...policy, ...timesFrom(policy, Date.now()) },
    `The question "${path}"`,
  );
  // An escalation's summary is left out of the id, since a later release may reword it.
  const id = fingerprint([runId, createdAt, path, kind === 'sign-off' && summary, shown.subject]).slice(0, 12);
  return { id, status: 'pending', requestedAt: new Date().toISOString(), runId, workflow, path, ...shown };
}

/** A veto may be overruled by the escalation's approvers, or else by the sign-off's, or else by nobody. */
function termsOf(question: Question, escalation: ApprovalPolicy | undefined) {
  const { kind, choices = SIGN_OFF_CHOICES, summary, veto } = question;
  const own = policyIn(question);
  const hasOwn = Object.values(own).some((value) => value !== undefined);
  const policy = kind === 'escalation' && !hasOwn ? policyIn(escalation) : own;
  if (!veto || policy.approvers || policy.roles) return { policy, choices, summary };
  if (veto.signOff) {
    const { approvers, roles, quorum, exclude } = veto.signOff;
    return { policy: { ...policy, approvers, roles, quorum, exclude }, choices, summary };
  }
  return {
    policy,
    choices: choices.filter((decision) => !isApproval({ decision })),
    summary: `${summary} A veto stands, and \`escalation\` names nobody who may overrule it.`,
  };
}
