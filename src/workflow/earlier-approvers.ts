import { approversOf, policyIn, samePerson } from '../approval/policy.js';
import type { ApprovalRequest } from '../approval/request.js';
import { announced } from '../core/announce.js';
import { type Decision, describeDecision, isApproval, type Question, textOf } from '../core/decision.js';
import { RejectedError } from '../core/errors.js';
import { fingerprint } from '../core/hash.js';
import { joinPath } from '../core/scope.js';
import type { WorkflowContext } from './context.js';
import type { Execution } from './execution.js';
import { readRequests, requestsBelow } from './requests-below.js';

export function expectApproval(path: string, decision: Decision): void {
  if (!isApproval(decision))
    throw new RejectedError(`"${path}" was not approved. ${describeDecision(decision)}`, decision);
}

/**
 * An approval applies only to the approved text, so after an edit at the approval `name`, earlier approvals of the old
 * text are requested again. They are read from the store, since some are in checkpoints and children that no replay
 * enters. `votes` has the editor's approval, unless their edit was revised.
 */
export async function askEarlierApprovers(
  run: Execution,
  ctx: WorkflowContext,
  name: string,
  round: number,
  edited: Pick<Question, 'subject' | 'checks' | 'author' | 'before'> & { votes: Decision[] },
): Promise<Decision[]> {
  const own = joinPath(ctx.path, name);
  const [old, text] = [textOf(edited.before), textOf(edited.subject)];
  const earlier = new Map<string, { question: Question; by: string[] }>();
  for (const request of await signedOffSoFar(run, own)) {
    const { summary, subject, decision, escalatedFrom = request } = request;
    const replaced = withText(subject, old, text);
    const isWhole = (decision?.content ?? textOf(subject)) === old;
    if (!isWhole && fingerprint(replaced) === fingerprint(subject)) continue;
    const asked = { summary, ...policyIn(escalatedFrom) };
    const question = { ...asked, ...(isWhole ? edited : { subject: replaced, before: subject }) };
    earlier.set(JSON.stringify(asked), { question, by: approversOf(decision) });
  }
  const again = [...earlier.values()].map(async ({ question, by }, index) => {
    const votes = edited.votes.filter(({ reviewer }) => by.some((each) => samePerson(each, reviewer)));
    if (votes.length >= (question.quorum ?? 1)) return [];
    const decision = await ctx.ask(`${name} (edit ${round}, confirmation ${index + 1})`, {
      ...question,
      votes: votes.length > 0 ? votes : undefined,
    });
    expectApproval(own, decision);
    return decision;
  });
  return (await Promise.all(again)).flat();
}

/** The sign-offs that the code has received, except at `own`. They are final, so each replay finds the same ones. */
async function signedOffSoFar(
  { questions, children, lastTurn, options: { store } }: Execution,
  own: string,
): Promise<ApprovalRequest[]> {
  const ids = [...questions.decisions.values()].flatMap(({ seq, path, approvalId }) =>
    seq > lastTurn || path === own || path.startsWith(`${own} (after edit `) ? [] : approvalId,
  );
  const ended = [...children.ended].flatMap(([id, seq]) => (seq > lastTurn ? [] : id));
  if (ids.length + ended.length === 0) return [];
  const requests = await announced(
    Promise.all([readRequests(store, ids), ...ended.map((id) => requestsBelow(store, id))]),
  );
  // A `HumanGate` in this run, recognised by its `revise` choice, has already seen the edit when the gates ran again.
  const isAskedAgainAsGate = ({ choices, id }: ApprovalRequest) => choices.includes('revise') && ids.includes(id);
  return requests
    .flat()
    .filter((request) => request.kind === 'sign-off' && isApproval(request.decision) && !isAskedAgainAsGate(request));
}

/** Replaces `old` with `text` anywhere in a subject, which may hold the text beside fields such as a recipient. */
function withText(value: unknown, old: string | undefined, text: string | undefined): unknown {
  return value === undefined ? value : JSON.parse(JSON.stringify(value, (_, part) => (part === old ? text : part)));
}
