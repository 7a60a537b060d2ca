import type { ApprovalPolicy, Decision } from '../core/decision.js';
import { invalid } from '../core/errors.js';
import { expectCount, expectKeys, expectOption, expectWait } from '../core/options.js';
import { listed } from '../core/text.js';

export const POLICY_KEYS = 'approvers roles quorum exclude timeoutMs onTimeout remindAfterMs';

/** "Ada", "ada " and "ADA" are one person. */
export function samePerson(a: string, b: string | undefined): boolean {
  const plain = (name: string) =>
    name
      .normalize('NFKC')
      .replace(/[\s\p{Cf}]+/gu, ' ')
      .trim()
      .toLowerCase();
  return b !== undefined && plain(a) === plain(b);
}

/** Extracts and validates the approval policy in `options`. Throws if the policy could never be met. */
export function policyIn(options: ApprovalPolicy | undefined, prefix = ''): ApprovalPolicy {
  const { approvers, roles, quorum, exclude, timeoutMs, onTimeout, remindAfterMs } = options ?? {};
  for (const [name, list] of Object.entries({ approvers, roles, exclude })) {
    const isNames = Array.isArray(list) && list.every((each) => typeof each === 'string' && each.trim());
    const isEnough = name === 'exclude' || list?.length;
    expectOption(list === undefined || (isNames && isEnough), prefix + name, 'a list of one or more names', list);
  }
  expectCount(`${prefix}quorum`, quorum);
  expectOption(quorum !== Infinity, `${prefix}quorum`, 'a number of people', quorum);
  for (const [name, ms] of Object.entries({ timeoutMs, remindAfterMs })) expectWait(prefix + name, ms);
  const able = approvers?.filter(
    (name, index) => ![...approvers.slice(0, index), ...(exclude ?? [])].some((other) => samePerson(name, other)),
  );
  if (able && !roles && able.length < (quorum ?? 1))
    throw invalid(
      `The request needs ${quorum ?? 1} of its approvers, and only these may approve: ${listed(able) || 'nobody'}.`,
    );
  return {
    approvers,
    roles,
    quorum,
    exclude,
    timeoutMs,
    onTimeout: timeoutAction(onTimeout, timeoutMs, prefix),
    remindAfterMs,
  };
}

function timeoutAction(action: ApprovalPolicy['onTimeout'], timeoutMs: number | undefined, prefix: string) {
  const option = `${prefix}onTimeout`;
  expectOption(
    action === undefined || timeoutMs !== undefined,
    `${prefix}timeoutMs`,
    'given along with `onTimeout`',
    timeoutMs,
  );
  if (action === undefined || action === 'reject' || action === 'approve') return action;
  const others = action?.escalate;
  expectOption(
    others?.approvers ?? others?.roles,
    option,
    '"reject", "approve" or { escalate: { approvers or roles } }',
    action,
  );
  expectKeys(`\`${option}.escalate\``, others, POLICY_KEYS);
  return { escalate: policyIn(others, `${option}.escalate.`) };
}

/** Why `name` may not answer the request at all, or `undefined` if they may. */
export function whyNotAsked({ approvers, roles }: ApprovalPolicy, name: string, ownRoles: readonly string[] = []) {
  const isAsked = approvers?.some((each) => samePerson(each, name)) || roles?.some((role) => ownRoles.includes(role));
  return isAsked || !(approvers ?? roles)
    ? undefined
    : `${name} may not decide this. It is for ${describeAsked({ approvers, roles })}.`;
}

/** Why someone who may answer the request still cannot approve it, or `undefined` if they can. They can reject. */
export function whyNotApprove({ exclude = [], author }: ApprovalPolicy & { author?: string }, name: string) {
  if (samePerson(name, author)) return `${name} made this work, and so cannot approve it.`;
  const isExcluded = exclude.some((each) => samePerson(each, name));
  return isExcluded ? `${name} is excluded from approving this, which needs another person's eyes.` : undefined;
}

export function describeAsked({ approvers = [], roles = [] }: ApprovalPolicy): string {
  return [...approvers, ...roles.map((role) => `anyone with the role ${role}`)].join(', or ') || 'anyone';
}

/** The names of everyone whose approval is part of a decision. */
export function approversOf(decision: Decision | undefined): string[] {
  const isPeoples = decision?.decision.startsWith('approved') && !decision.timedOut;
  return decision && isPeoples ? (decision.votes ?? [decision]).map(({ reviewer }) => reviewer) : [];
}
