import { POLICY_KEYS, policyIn } from '../approval/policy.js';
import { type ApprovalPolicy, carrying, type Decision, isArtifact, type Question, textOf } from '../core/decision.js';
import { expectKeys, expectOption } from '../core/options.js';
import { joinPath } from '../core/scope.js';
import type { WorkflowContext } from './context.js';
import { askEarlierApprovers, expectApproval } from './earlier-approvers.js';
import type { Execution } from './execution.js';
import { type Produced, recheckOf } from './produce.js';

/** What {@link WorkflowContext.approval} asks, and of whom. */
export interface ApprovalOptions extends Pick<Question, 'summary' | 'subject'>, ApprovalPolicy {
  /** Keeps everyone who has approved anything earlier in this run from approving this. */
  excludeEarlierApprovers?: boolean;
  /**
   * Whether a person may approve with an edit. An artifact is then changed in place; one from `produce` must first pass
   * its gates again. For a string, read the decision's `content`. Default: true for an artifact's text.
   */
  editable?: boolean;
}

export async function approve(run: Execution, ctx: WorkflowContext, name: string, options: ApprovalOptions) {
  expectKeys('ctx.approval', options, `summary subject excludeEarlierApprovers editable ${POLICY_KEYS}`);
  const { summary, excludeEarlierApprovers, editable, exclude = [] } = options ?? {};
  let policy = policyIn(options);
  // Journalled as a step, because on a replay `approvers` also includes people who approved later.
  if (excludeEarlierApprovers)
    policy.exclude = [
      ...exclude,
      ...(await ctx.step(`${name} (earlier approvers)`, () => [...run.questions.approvers])),
    ];
  let subject = options?.subject;
  const recheck = recheckOf(subject);
  const isPlainArtifact = isArtifact(subject) && !('checks' in subject) && !Object.isFrozen(subject);
  const canEdit = typeof subject === 'string' || isPlainArtifact || recheck !== undefined;
  expectOption(
    !editable || canEdit,
    'editable',
    'left out, unless the subject is text or comes straight from `produce`',
    editable,
  );
  const isEditable = editable ?? (canEdit && typeof subject !== 'string');

  let again: Pick<Question, 'before' | 'votes'> = {};
  /** Approvals whose conditions hold for whatever text is approved in the end. */
  const earlier: Decision[] = [];
  for (let round = 1; ; round++) {
    const question = { summary, ...withEvidence(subject), ...policy, isEditable, ...again };
    const decision = await ctx.ask(round === 1 ? name : `${name} (after edit ${round - 1})`, question);
    expectApproval(joinPath(ctx.path, name), decision);
    const { content, ...vote } = decision;
    const shown = textOf(question.subject);
    again = { before: question.subject };
    // True if the artifact was edited at another approval, so that this decision is about outdated text.
    const isOutdated = () => textOf(subject) !== shown;
    // If this reviewer's own edit is lost as a result, show them the diff from their text.
    if (isOutdated() && content !== undefined) again = { before: content };
    if (isOutdated()) continue;
    if (content === undefined) return round === 1 ? decision : carrying({ ...decision, content: shown }, earlier);

    const edit = { content, editedBy: decision.reviewer };
    const checked = recheck ? await recheck(ctx.child(`${name} (edit ${round})`), subject as Produced, edit) : edit;
    if (isOutdated()) continue;
    subject = isArtifact(subject) ? Object.assign(subject, checked) : content;
    const edited = {
      ...withEvidence(subject),
      before: question.subject,
      votes: checked.content === content ? [vote] : [],
    };
    const confirmed = await askEarlierApprovers(run, ctx, name, round, edited);
    earlier.push(...confirmed, ...(checked.content === content ? [] : [vote]));
    policy = decision.escalatedTo ?? policy;
    // If a gate failed the edit and the author revised it, nobody has approved the current text.
    if (checked.content !== content) continue;
    if ((policy.quorum ?? 1) === 1) return carrying(decision, earlier);
    again.votes = [vote satisfies Decision];
  }
}

/** Splits a result of `produce` into the artifact, its checks and its author, for showing in a question. */
function withEvidence(subject: unknown): Pick<Question, 'subject' | 'checks' | 'author'> {
  const { checks, ...artifact } = (subject ?? {}) as Partial<Produced>;
  const isProduced = Array.isArray(checks) && typeof artifact.content === 'string' && 'conditions' in artifact;
  return isProduced
    ? { subject: artifact, checks, author: artifact.author }
    : { subject: isArtifact(subject) ? { ...subject } : subject };
}
