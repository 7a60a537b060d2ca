import { Approvals } from '../../approval/approvals.js';
import type { PlanQuestion } from '../result.js';
import type { BranchRecord, StoredQuestion } from './branch-record.js';
import { nameIn } from './digest.js';

/** Ends a question's text. A page with buttons of its own leaves it out. */
export const HOW_TO_ANSWER = 'Approve to agree, or send it back with your answer as the notes.';

export const isOpen = ({ answer }: PlanQuestion) => answer === undefined;

/** The questions about any of the named items, in any wording of those items. */
export function questionsAbout(record: BranchRecord, names: ReadonlySet<string>): [string, StoredQuestion][] {
  return record.all('question').filter(([, { digests }]) => digests.some((digest) => names.has(nameIn(digest))));
}

/** Copies a run's answers from the approval queue to the record. An approval or a timeout accepts the assumption. */
export async function takeAnswers(record: BranchRecord, runId: string): Promise<void> {
  const open = record.all('question').filter(([, question]) => isOpen(question) && question.asked?.runId === runId);
  const decided = open.length > 0 ? await new Approvals(record.store).list({ runId, status: 'decided' }) : [];
  for (const [id, question] of open) {
    const { decision } = decided.find(({ path }) => path === question.asked?.path) ?? {};
    const answer = decision?.decision === 'revise' ? decision.notes : decision && question.assumption;
    const by = decision?.timedOut ? undefined : decision?.reviewer;
    if (answer) await record.set('question', id, { ...question, answer, by });
  }
}

/** A new run's notes answer whatever was still open about its plan. */
export async function answerWithNotes(record: BranchRecord, mark: string, notes: string | undefined): Promise<void> {
  for (const [id, question] of record.all('question')) {
    if (!notes || !isOpen(question) || question.plan !== mark || question.notes === notes) continue;
    const otherwise = question.assumption ? `\nWhere that does not say: ${question.assumption}` : '';
    await record.set('question', id, { ...question, answer: notes + otherwise, by: "the run's notes" });
  }
}
