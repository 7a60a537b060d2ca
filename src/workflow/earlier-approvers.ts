import { approversOf, policyIn, samePerson } from '../approval/policy.js';
import { readRequest } from '../approval/request.js';
import { type Decision, describeDecision, isApproval, isArtifact, type Question, textOf } from '../core/decision.js';
import { RejectedError } from '../core/errors.js';
import { joinPath } from '../core/scope.js';
import type { WorkflowContext } from './context.js';
import type { Execution } from './execution.js';

export function expectApproval(path: string, decision: Decision): void {
  if (!isApproval(decision))
    throw new RejectedError(`"${path}" was not approved. ${describeDecision(decision)}`, decision);
}

/**
 * An approval holds for the text that was approved, so after an edit at the approval `name`, each earlier one of the old text
 * is asked for again. They are found in the journal, since some may lie in checkpoints that no replay enters. `votes` has the
 * editor's, if the text is theirs.
 */
export async function askEarlierApprovers(
  run: Execution,
  ctx: WorkflowContext,
  name: string,
  round: number,
  edited: Pick<Question, 'subject' | 'checks' | 'author' | 'before'> & { votes: Decision[] },
): Promise<Decision[]> {
  const own = joinPath(ctx.path, name);
  const artifact = isArtifact(edited.before) ? edited.before.name : undefined;
  const candidates = [...run.questions.decisions.values()].filter(
    ({ seq, path, kind, subject, decision }) =>
      seq <= run.lastTurn &&
      kind === 'sign-off' &&
      subject === artifact &&
      isApproval(decision) &&
      !isRoundOf(path, own),
  );
  if (candidates.length === 0) return [];

  const scope = ctx.child(`${name} (confirm edit ${round})`);
  const earlier = await scope.step('(earlier approvals)', async () => {
    const found = new Map<string, { asked: Question; by: string[] }>();
    for (const { approvalId, decision } of candidates) {
      const request = (await readRequest(run.options.store, approvalId))?.value.request;
      // A gate that is people can send work back, and has seen the edit with the other gates.
      if (!request || request.choices.includes('revise')) continue;
      const asked = { summary: request.summary, ...policyIn(request.escalatedFrom ?? request) };
      if ((decision.content ?? textOf(request.subject)) === textOf(edited.before))
        found.set(JSON.stringify(asked), { asked, by: approversOf(decision) });
    }
    return [...found.values()];
  });
  const again = earlier.map(async ({ asked, by }, index) => {
    const votes = edited.votes.filter(({ reviewer }) => by.some((each) => samePerson(each, reviewer)));
    if (votes.length >= (asked.quorum ?? 1)) return [];
    const decision = await scope.ask(String(index + 1), {
      ...asked,
      ...edited,
      votes: votes.length > 0 ? votes : undefined,
    });
    expectApproval(own, decision);
    return decision;
  });
  return (await Promise.all(again)).flat();
}

function isRoundOf(path: string, approval: string): boolean {
  return path === approval || path.startsWith(`${approval} (after edit `);
}
