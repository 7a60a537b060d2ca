import {
  type ApprovalPolicy,
  type Choice,
  type Decision,
  describeDecision,
  SIGN_OFF_CHOICES,
} from '../core/decision.js';
import { type Finding, type Gate, type GateContext, inconclusive, type Verdict } from '../core/gate.js';
import { expectKeys, expectName } from '../core/options.js';
import { approversOf, POLICY_KEYS, policyIn, whyNotApprove } from './policy.js';

/** How a {@link HumanGate} asks, and whom. */
export interface HumanGateOptions extends ApprovalPolicy {
  /** Default: `person`. */
  name?: string;
  /** What the person is asked. */
  summary: string;
  /** Keeps everyone who approved this draft at an earlier gate from approving it here. */
  excludeEarlierApprovers?: boolean;
}

/** A person as a gate. They can approve the work, edit it, send it back to its author with notes, or reject it for good. */
export class HumanGate implements Gate<unknown> {
  readonly name: string;
  /** @internal */
  readonly signOff: ApprovalPolicy;
  readonly #options: HumanGateOptions;

  constructor(options: HumanGateOptions) {
    expectKeys('HumanGate', options, `name summary excludeEarlierApprovers ${POLICY_KEYS}`);
    const { name = 'person', summary, excludeEarlierApprovers } = options;
    expectName('summary', summary);
    this.name = name;
    this.signOff = policyIn(options);
    this.#options = { summary, excludeEarlierApprovers, ...this.signOff };
  }

  /** Waits for the person's decision. Outside a workflow there is nobody to ask, and the verdict is inconclusive. */
  async check(subject: unknown, context: GateContext = {}): Promise<Verdict> {
    const { scope, author, earlier = [], forPeople } = context;
    const { checks, isEditable, before, editor } = forPeople ?? {};
    const { summary, excludeEarlierApprovers, ...own } = this.#options;
    const asked = { summary, ...(editor?.escalatedTo ?? own) };
    const others = excludeEarlierApprovers ? earlier.flatMap(({ decision }) => approversOf(decision)) : [];
    const exclude = others.length > 0 ? [...(asked.exclude ?? []), ...others] : asked.exclude;
    const votes = editor && !whyNotApprove({ exclude }, editor.reviewer) ? [editor] : undefined;
    if (votes?.[0] && (asked.quorum ?? 1) === 1) return verdictOf(votes[0]);

    const choices: readonly Choice[] = author ? [...SIGN_OFF_CHOICES, 'revise'] : SIGN_OFF_CHOICES;
    const question = { ...asked, exclude, subject, author: author?.name, choices, checks, isEditable, before, votes };
    const decision = await scope?.ask('decision', question);
    return decision ? verdictOf(decision) : inconclusive('nobody-to-ask', 'There is no person to ask.');
  }
}

/** A person's decision, as a gate's verdict. */
export function verdictOf(decision: Decision): Verdict {
  const summary = describeDecision(decision);
  if (decision.decision === 'revise' || decision.decision === 'rejected') {
    const findings: Finding[] = [{ rule: 'human-decision', severity: 'error', message: summary, fix: decision.notes }];
    return {
      status: 'failed',
      summary,
      findings,
      decision,
      [decision.decision === 'rejected' ? 'final' : 'ongoing']: true,
    };
  }
  const conditions = decision.conditions ?? [];
  const findings = conditions.map((message): Finding => ({ rule: 'approval-condition', severity: 'info', message }));
  return { status: 'passed', summary, findings, decision };
}
