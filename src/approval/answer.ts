import { type Choice, type Decision, isApproval } from '../core/decision.js';
import { invalid } from '../core/errors.js';
import { expectName, expectOption } from '../core/options.js';
import type { ApprovalRequest } from './request.js';

/** A person's answer, before it is stamped with the time. */
export interface Answer {
  decision: Choice;
  reviewer: string;
  /** The reason, which is kept with the decision. Required with `revise`, and to break a panel's deadlock. */
  notes?: string;
  /** Required with `approved_with_conditions`, and allowed only there. */
  conditions?: readonly string[];
}

export function toDecision(
  { decision, reviewer, notes, conditions = [] }: Answer,
  request: Pick<ApprovalRequest, 'choices' | 'needsNotes' | 'author'>,
): Decision {
  expectOption(request.choices.includes(decision), 'decision', `one of ${request.choices.join(', ')}`, decision);
  expectName('reviewer', reviewer);
  expectOption(notes === undefined || typeof notes === 'string', 'notes', 'a string', notes);
  const listed = Array.isArray(conditions) && conditions.every((item) => typeof item === 'string' && item.trim());
  expectOption(listed, 'conditions', 'a list of non-empty strings', conditions);
  if (conditions.length > 0 !== (decision === 'approved_with_conditions')) {
    throw invalid('The decision approved_with_conditions needs `conditions`, and no other decision takes them.');
  }

  const result: Decision = { decision, reviewer: reviewer.trim(), decidedAt: new Date().toISOString() };
  if (notes?.trim()) result.notes = notes;
  if (conditions.length > 0) result.conditions = [...conditions];
  if (decision === 'revise' && !result.notes) throw invalid('Sending work back needs `notes` that say what to change.');
  if (request.needsNotes && !result.notes) throw invalid('This decision needs `notes` that give the reason for it.');
  if (isApproval(result) && result.reviewer.toLowerCase() === request.author?.toLowerCase()) {
    throw invalid(`${result.reviewer} made this work, and so cannot approve it.`);
  }
  return result;
}
