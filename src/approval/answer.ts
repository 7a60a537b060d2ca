import { type Choice, carrying, type Decision, isApproval, textOf } from '../core/decision.js';
import { CountersignError, invalid } from '../core/errors.js';
import { expectKeys, expectName, expectOption } from '../core/options.js';
import { policyIn, samePerson, whyNotApprove, whyNotAsked } from './policy.js';
import type { ApprovalRequest } from './request.js';

/** A person's answer, before it is stamped with the time. */
export interface Answer {
  decision: Choice;
  reviewer: string;
  /** The reviewer's roles, from your own login. */
  roles?: readonly string[];
  /** The reason, which is kept with the decision. Required with `revise`, and to break a panel's deadlock. */
  notes?: string;
  /** Required with `approved_with_conditions`, and allowed only there. */
  conditions?: readonly string[];
  /** With an approval of a request that `isEditable`, the whole text as the reviewer has edited it. */
  content?: string;
}

type Asked = Pick<ApprovalRequest, 'choices' | 'needsNotes' | 'author'> & Partial<ApprovalRequest>;

export function toDecision(answer: Answer, request: Asked): Decision {
  expectKeys('An answer', answer, 'decision reviewer roles notes conditions content');
  const { decision, reviewer, roles = [], notes, conditions = [] } = answer;
  expectOption(request.choices.includes(decision), 'decision', `one of ${request.choices.join(', ')}`, decision);
  expectName('reviewer', reviewer);
  expectOption(Array.isArray(roles), 'roles', 'a list of names', roles);
  expectOption(notes === undefined || typeof notes === 'string', 'notes', 'a string', notes);
  const listed = Array.isArray(conditions) && conditions.every((item) => typeof item === 'string' && item.trim());
  expectOption(listed, 'conditions', 'a list of non-empty strings', conditions);
  if (conditions.length > 0 !== (decision === 'approved_with_conditions')) {
    throw invalid('The decision approved_with_conditions needs `conditions`, and no other decision takes them.');
  }

  const result: Decision = { decision, reviewer: reviewer.trim(), decidedAt: new Date().toISOString() };
  const refusal =
    whyNotAsked(request, result.reviewer, roles) ?? (isApproval(result) && whyNotApprove(request, result.reviewer));
  if (refusal) throw new CountersignError('not-allowed', refusal);
  if (roles.length > 0) result.roles = [...roles];
  if (notes?.trim()) result.notes = notes;
  if (conditions.length > 0) result.conditions = [...conditions];
  if (decision === 'revise' && !result.notes) throw invalid('Sending work back needs `notes` that say what to change.');
  if (request.needsNotes && !result.notes) throw invalid('This decision needs `notes` that give the reason for it.');
  if (answer.content === undefined) return result;
  expectOption(typeof answer.content === 'string', 'content', 'a string', answer.content);
  const original = textOf(request.subject) ?? '';
  const content = savedLike(original, answer.content);
  if (content === savedLike(original, original)) return result;
  expectName('content', content);
  if (content.includes('\0')) throw invalid('The edit holds NUL bytes, so it is binary or UTF-16. Save it as UTF-8.');
  if (!isApproval(result))
    throw invalid('An edit goes with an approval. To ask for changes, send the work back with notes.');
  if (!request.isEditable)
    throw invalid('This request cannot be edited, since its run has no way to check the edited text.');
  return { ...result, content };
}

/** Strips the byte-order mark and uses the original's line endings, so that a text editor's changes are not an edit. */
function savedLike(original: string, text: string): string {
  return text.replace(/^\uFEFF/, '').replace(/\r\n?|\n/g, original.includes('\r\n') ? '\r\n' : '\n');
}

/**
 * The request after one person's answer. Approvals add up to the quorum, and any other answer ends the request. So does
 * an edit, which the other approvers have not seen: the run asks them about the new text.
 */
export function withAnswer(request: ApprovalRequest, answer: Answer): ApprovalRequest {
  const own = toDecision(answer, request);
  const { votes: before = [], quorum = 1 } = request;
  if (!isApproval(own)) return { ...request, status: 'decided', decision: own };
  if (own.content !== undefined && request.escalatedAt) own.escalatedTo = policyIn(request);
  if (own.content !== undefined || quorum === 1)
    return { ...request, status: 'decided', decision: carrying(own, before) };
  if (before.some(({ reviewer }) => samePerson(reviewer, own.reviewer)))
    throw new CountersignError(
      'already-decided',
      `${own.reviewer} has already approved this. It needs ${quorum} different people.`,
    );

  const votes = [...before, own];
  if (votes.length < quorum) return { ...request, votes };
  return { ...request, status: 'decided', votes, decision: decidedBy(votes, own) };
}

/** The decision of a quorum, with everyone's conditions. `last` is the approval that completed it. */
export function decidedBy(votes: Decision[], last: Decision): Decision {
  const conditions = [...new Set(votes.flatMap((vote) => vote.conditions ?? []))];
  const carried = votes.flatMap((vote) => vote.carried ?? []);
  return {
    ...last,
    ...(conditions.length > 0 && { decision: 'approved_with_conditions', conditions }),
    ...(carried.length > 0 && { carried }),
    votes,
  };
}
