import type { Artifact, Check } from './gate.js';

/**
 * What a person can answer. `revise` sends the work back to its author with notes, and `recheck` runs the gates again
 * on the same work.
 */
export type Choice = 'approved' | 'approved_with_conditions' | 'rejected' | 'revise' | 'recheck';

/** A person's answer. It applies only to the content that they were shown. */
export interface Decision {
  decision: Choice;
  reviewer: string;
  /** The roles that the reviewer gave with the answer. */
  roles?: string[];
  notes?: string;
  conditions?: string[];
  /** ISO 8601. */
  decidedAt: string;
  /** The whole text, if the reviewer approved with an edit. */
  content?: string;
  /** With a quorum, each person's approval. `reviewer` is then the last of them, and `conditions` has everyone's. */
  votes?: Decision[];
  /** Others' approvals of the text before an edit. Their conditions still stand, and are among `conditions`. */
  carried?: Decision[];
  /** Set when the deadline made the decision instead of a person. */
  timedOut?: boolean;
  /** Set on an edit of an escalated request: the policy under which the other approvers are asked again. */
  escalatedTo?: ApprovalPolicy;
}

/** Who must decide a request, and by when. With neither `approvers` nor `roles`, anyone may. */
export interface ApprovalPolicy {
  /** The names of the people who may decide. Case and spacing are ignored. */
  approvers?: readonly string[];
  /** Anyone who has one of these may decide too. Roles are compared exactly. */
  roles?: readonly string[];
  /** How many different people must approve. Any other answer ends the request at once. Default: 1. */
  quorum?: number;
  /** The names of people who may not approve. They can still reject. */
  exclude?: readonly string[];
  /** How long people have to decide. Default: for ever. */
  timeoutMs?: number;
  /**
   * What happens at the timeout. `escalate` hands the request to other people, whose policy starts afresh. Default:
   * `reject`.
   */
  onTimeout?: 'reject' | 'approve' | { escalate: ApprovalPolicy };
  /** When to send one reminder. */
  remindAfterMs?: number;
}

/** Something put to a person. */
export interface Question extends ApprovalPolicy {
  /** A planned `sign-off`, or an `escalation` of work that could not pass on its own. Default: `sign-off`. */
  kind?: 'sign-off' | 'escalation';
  /** What is asked, in one line. */
  summary: string;
  /** The content that the decision applies to: an artifact, or any JSON. */
  subject?: unknown;
  /** The gates' verdicts on the subject. */
  checks?: readonly Check[];
  /** Who made the subject, and so may not approve it. */
  author?: string;
  /** The answers on offer. Default: approved, approved with conditions, and rejected. */
  choices?: readonly Choice[];
  /** Whether every answer must come with a reason. */
  needsNotes?: boolean;
  /** Whether an approval may come with edited `content`. The caller must then continue with that text. */
  isEditable?: boolean;
  /** The subject as it was when people were last asked about it. */
  before?: unknown;
  /** The approvals so far, which count toward the quorum. */
  votes?: readonly Decision[];
  /** @internal Set if an approval would overrule a veto. `signOff` says who signs the work off, if that is known. */
  veto?: { signOff: ApprovalPolicy | undefined } | undefined;
}

export function isArtifact(subject: unknown): subject is Artifact {
  return typeof (subject as Artifact | undefined)?.content === 'string';
}

/** The part of a subject that a person could edit. */
export function textOf(subject: unknown): string | undefined {
  return typeof subject === 'string' ? subject : isArtifact(subject) ? subject.content : undefined;
}

export const SIGN_OFF_CHOICES: readonly Choice[] = ['approved', 'approved_with_conditions', 'rejected'];

export function isApproval(decision: Pick<Decision, 'decision'> | undefined): boolean {
  return decision?.decision === 'approved' || decision?.decision === 'approved_with_conditions';
}

/** Adds the conditions of earlier approvals to `approval`. `carried` records who set each condition. */
export function carrying(approval: Decision, earlier: readonly Decision[]): Decision {
  const others = earlier.flatMap((each) => (each.votes ?? [each]).flatMap(apart)).filter((each) => each.conditions);
  if (others.length === 0) return approval;
  const carried = [...(approval.carried ?? []), ...others];
  const conditions = [...new Set([...carried, approval].flatMap((each) => each.conditions ?? []))];
  return { ...approval, decision: 'approved_with_conditions', conditions, carried };
}

/** Splits a decision into the approvals that it carries, followed by the reviewer's own part. */
function apart({ carried = [], ...own }: Decision): Decision[] {
  if (carried.length === 0) return [own];
  const conditions = own.conditions?.filter((text) => !carried.some((each) => each.conditions?.includes(text)));
  return [
    ...carried,
    conditions?.length ? { ...own, conditions } : { ...own, decision: 'approved', conditions: undefined },
  ];
}

export function describeDecision(whole: Decision): string {
  const { decision, reviewer, notes, conditions, content, votes } = apart(whole).at(-1) ?? whole;
  const carried = (whole.carried ?? []).map(
    (each) => ` (${each.reviewer}'s conditions stand: ${each.conditions?.join('; ')})`,
  );
  const verb = {
    approved: 'Approved',
    approved_with_conditions: `Approved with conditions (${conditions?.join('; ')})`,
    rejected: 'Rejected',
    revise: 'Sent back',
    recheck: 'Sent to be checked again',
  }[decision];
  const who = votes?.map((vote) => vote.reviewer).join(' and ') ?? reviewer;
  return `${verb} by ${who}${content === undefined ? '' : ', with an edit'}${carried.join('')}${notes ? `: ${notes}` : ''}`;
}
