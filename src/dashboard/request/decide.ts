import type { Answer } from '../../approval/answer.js';
import { samePerson } from '../../approval/policy.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { type Choice, isApproval, textOf } from '../../core/decision.js';
import { hasCode, messageOf } from '../../core/errors.js';
import { hash } from '../../core/hash.js';
import type { Site } from '../site.js';
import { saveDraft, type Typed } from './drafts.js';
import { isEdit } from './form.js';
import { findRequest, type Unsent } from './page.js';

const REFUSALS = { 'invalid-input': 400, 'not-allowed': 403, 'already-decided': 409 };

/**
 * Records a form's decision. Resolves to the updated request, or to why nothing was recorded. An edit is accepted only
 * if `seen` is its hash, which the page that previews it as a diff supplies.
 */
export async function decide(
  site: Site,
  id: string,
  decision: Choice,
  typed: Typed,
  seen: string | null,
): Promise<ApprovalRequest | Unsent> {
  const asked = await findRequest(site, id);
  const answer = {
    decision,
    reviewer: site.reviewer ?? typed.reviewer ?? '',
    roles: site.roles,
    notes: typed.notes,
    conditions: (typed.conditions ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean),
    content: isEdit(typed.content, textOf(asked.subject)) ? typed.content : undefined,
  };
  async function unsent(status: number, refusal?: string): Promise<Unsent> {
    await saveDraft(site, id, typed);
    return { status, refusal, typed };
  }
  if (asked.status === 'pending') {
    const fault = faultIn(answer, asked);
    if (fault) return unsent(400, fault);
    if (answer.content !== undefined && hash(answer.content) !== seen) return unsent(200);
  }
  try {
    const request = await site.approvals.decide(id, answer);
    await saveDraft(site, id);
    return request;
  } catch (error) {
    const status = Object.entries(REFUSALS).find(([code]) => hasCode(error, code))?.[1];
    if (!status) throw error;
    const request = await findRequest(site, id);
    if (isRecorded(answer, request)) return request;
    const isLate = request.status !== 'pending';
    return unsent(
      status,
      isLate ? 'Your answer was not recorded, since the request had already been closed.' : messageOf(error),
    );
  }
}

/** Why the approval queue would reject this answer, worded in terms of the form's buttons and fields. */
function faultIn(answer: Answer, { choices, needsNotes, isEditable }: ApprovalRequest): string | undefined {
  const { decision, reviewer, notes, conditions = [], content } = answer;
  if (!choices.includes(decision)) return 'Choose one of the buttons.';
  if (!reviewer.trim()) return 'Enter your name.';
  if (decision === 'approved_with_conditions' && conditions.length === 0)
    return 'Write at least one condition, or choose "Approve".';
  if (decision !== 'approved_with_conditions' && conditions.length > 0)
    return 'You have written conditions. Choose "Approve with conditions", or delete them.';
  if (decision === 'revise' && !notes?.trim()) return 'Write in the notes what the author should do.';
  if (needsNotes && !notes?.trim()) return 'Give your reason in the notes.';
  if (content === undefined) return undefined;
  if (!isEditable) return 'This text cannot be edited.';
  if (!isApproval(answer)) return 'An edit goes only with an approval. Discard it to give another answer.';
  if (!content.trim()) return 'Your edit leaves no text. Write some, or discard the edit.';
  return content.includes('\0') ? 'Your edit holds characters that are not text.' : undefined;
}

/** Whether this same answer is already recorded, as after a double click. */
function isRecorded(
  { decision, reviewer, notes = '', conditions, content }: Answer,
  request: ApprovalRequest,
): boolean {
  const said = JSON.stringify([decision, notes.trim(), conditions, content]);
  return [request.decision, ...(request.votes ?? [])].some(
    (each) =>
      each &&
      samePerson(each.reviewer, reviewer) &&
      JSON.stringify([
        each.decision,
        each.notes?.trim() ?? '',
        each.conditions ?? [],
        each.content?.replaceAll('\r\n', '\n'),
      ]) === said,
  );
}
