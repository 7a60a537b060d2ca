import { samePerson } from '../../approval/policy.js';
import type { ApprovalRequest } from '../../approval/request.js';
import { type Decision, describeDecision, isArtifact, textOf } from '../../core/decision.js';
import type { Check } from '../../core/gate.js';
import { fingerprint } from '../../core/hash.js';
import { describeWork } from '../../tasks/describe.js';
import { compare } from '../changes.js';
import { type Content, html } from '../html.js';
import { card } from '../parts.js';
import type { Site } from '../site.js';

type Decided = ApprovalRequest & { decision: Decision };

/** Each person's own answer, in order. A quorum's decision would credit all conditions to the last reviewer. */
export function answersIn({ decision, votes = [] }: Pick<ApprovalRequest, 'decision' | 'votes'>): Decision[] {
  if (decision?.votes) return decision.votes;
  return [...votes, ...(decision ? [decision] : [])];
}

/** A repeated request's history: earlier answers, gates that failed since, and a diff from the last version seen. */
export async function showHistory(site: Site, request: ApprovalRequest): Promise<Content> {
  const { subject, checks = [] } = request;
  const earlier = await earlierRequests(site, request);
  const last = earlier.at(-1);
  const edit = last?.decision.content;
  // An edit that differs from the current text has failed a gate and been revised.
  const revised = last && edit !== undefined && edit !== textOf(subject) ? last : undefined;
  const own = earlier.findLast((each) => answersIn(each).some(({ reviewer }) => samePerson(reviewer, site.reviewer)));
  const seen = own ?? earlier.findLast((each) => fingerprint(each.subject) !== fingerprint(subject));
  const hasSeenEdit = seen && (own ? samePerson(seen.decision.reviewer, site.reviewer) : seen === revised);
  const before =
    (hasSeenEdit ? seen.decision.content : undefined) ??
    seen?.subject ??
    request.before ??
    (await earlierPlan(site, request));

  const lines = [...earlier.flatMap(answersIn).map(describeDecision), ...(last ? failedSince(last, checks) : [])];
  const since = own ? 'you last saw it' : 'it was last put to people';
  return [
    lines.length > 0 &&
      html`<p class="meta">Earlier answers. An approval of other text does not count for this one.</p>`,
    lines.length > 0 && html`<ol class="notice plain history">${lines.map((text) => html`<li>${text}</li>`)}</ol>`,
    revised && (await showEdit(site, revised)),
    before !== undefined &&
      subject !== undefined &&
      card(`What has changed since ${since}`, await compare(site, before, subject, 'C')),
  ];
}

export async function showEdit(site: Site, { subject, decision }: ApprovalRequest): Promise<Content> {
  return (
    decision?.content && card(`The edit by ${decision.reviewer}`, await compare(site, subject, decision.content, 'E'))
  );
}

/** The decided requests about earlier drafts of the same work, oldest first, whichever gate asked. */
async function earlierRequests({ approvals }: Site, request: ApprovalRequest): Promise<Decided[]> {
  const { id, runId, checks = [], before, requestedAt } = request;
  const mark = ({ reviewer, decidedAt }: Decision) => `${decidedAt} ${reviewer}`;
  const known = new Set(checks.flatMap(({ verdict: { decision } }) => (decision ? mark(decision) : [])));
  if (!runId || (known.size === 0 && before === undefined)) return [];
  const shownBefore = before === undefined ? undefined : fingerprint(before);
  return (await approvals.list({ runId, status: 'decided' })).filter(
    (each): each is Decided =>
      each.id !== id &&
      each.decision !== undefined &&
      each.decision.decidedAt <= requestedAt &&
      (known.has(mark(each.decision)) || fingerprint(each.subject) === shownBefore),
  );
}

function failedSince({ subject, decision, checks: then = [] }: Decided, checks: readonly Check[]): string[] {
  const edited = decision.content !== undefined && isArtifact(subject) ? (subject.version ?? 1) + 1 : undefined;
  return checks.slice(then.length).flatMap(({ draft, gate, verdict }) => {
    if (verdict.status !== 'failed' || verdict.decision || draft === checks.at(-1)?.draft) return [];
    const fault = verdict.findings.find(({ severity }) => severity === 'error')?.message.split('\n')[0] ?? '';
    return draft === edited
      ? `The edit by ${decision.reviewer} failed ${gate}, and the author revised it. ${fault}`
      : `Draft ${draft} failed ${gate}, and its author revised it. ${fault}`;
  });
}

/** The rejected plan that this request's task replaces, found through `previous_attempt`. */
async function earlierPlan({ board }: Site, { taskId }: ApprovalRequest) {
  const earlier = taskId && (await board.get(taskId))?.context.previous_attempt;
  const task = Number.isSafeInteger(earlier) && Number(earlier) > 0 ? await board.get(Number(earlier)) : undefined;
  return task?.plan && describeWork(task);
}
