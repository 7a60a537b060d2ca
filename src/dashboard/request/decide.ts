import type { Answer } from '../../approval/answer.js';
import { samePerson } from '../../approval/policy.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { type Choice, textOf } from '../../core/decision.js';
import { hasCode, messageOf } from '../../core/errors.js';
import type { Site } from '../site.js';
import { saveDraft, type Typed } from './drafts.js';
import { isEdit } from './form.js';
import { findRequest, type Refused } from './page.js';

const REFUSALS = { 'invalid-input': 400, 'not-allowed': 403, 'already-decided': 409 };

/** Records a form's decision. Resolves to the request as it then is, or to why it was refused. */
export async function decide(
  site: Site,
  id: string,
  decision: Choice,
  typed: Typed,
): Promise<ApprovalRequest | (Refused & { status: number })> {
  const { subject } = await findRequest(site, id);
  const answer: Answer = {
    decision,
    reviewer: site.reviewer ?? typed.reviewer ?? '',
    roles: site.roles,
    notes: typed.notes,
    conditions: (typed.conditions ?? '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean),
    content: isEdit(typed.content, textOf(subject)) ? typed.content : undefined,
  };
  try {
    const request = await site.approvals.decide(id, answer);
    await saveDraft(site, id);
    return request;
  } catch (error) {
    const status = Object.entries(REFUSALS).find(([code]) => hasCode(error, code))?.[1];
    if (!status) throw error;
    const request = await findRequest(site, id);
    if (isRecorded(answer, request)) return request;
    await saveDraft(site, id, typed);
    const isAboutConditions = /approved_with_conditions needs/.test(messageOf(error));
    const message = isAboutConditions
      ? 'Conditions and "Approve with conditions" go together.'
      : messageOf(error).replaceAll('`', '');
    return { message, typed, status };
  }
}

/** As after a double click. */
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
