import { type Decision, describeDecision, isArtifact } from '../core/decision.js';
import { ascending, keyOf, newestFirst } from '../store/records.js';
import { wordPrefixes } from '../store/words.js';
import type { ApprovalRequest, ApprovalStatus } from './request.js';

/** The most words indexed for a request. Its answers may add as many again. */
const WORDS = 60;

export const indexPrefix = (status: ApprovalStatus) => keyOf('approvals', status, '');
/** Two more indexes: decided requests, latest decision first, and withdrawn requests, latest request first. */
export const DECISIONS = keyOf('approvals', 'decisions', '');
export const WITHDRAWALS = keyOf('approvals', 'withdrawals', '');

/** An index's keys end with the id. */
export const idIn = (indexKey: string) => indexKey.slice(indexKey.lastIndexOf('/') + 1);

/** The name of the document that a request is about. */
export function documentOf({ subject }: Pick<ApprovalRequest, 'subject'>): string | undefined {
  return isArtifact(subject) && typeof subject.name === 'string' ? subject.name : undefined;
}

/**
 * A request's index keys, by status and by word. Withdrawal leaves the word keys unchanged, since thousands of requests
 * may be withdrawn in one commit.
 */
export function listingKeys(request: ApprovalRequest): string[] {
  const { id, status, requestedAt, decision, votes = [] } = request;
  const asked = keyOf(ascending(Date.parse(requestedAt)), id);
  const place = decision ? keyOf(newestFirst(decision.decidedAt), id) : asked;
  const index = decision ? 'decided' : 'asked';
  const answers = [...(decision ? [decision] : []), ...votes];
  const words = new Set([
    ...wordPrefixes(index, textsOf(request), WORDS),
    ...wordPrefixes(index, [...answers.map(({ reviewer }) => reviewer), ...answers.flatMap(saidIn)], WORDS),
  ]);
  return [
    indexPrefix(status) + asked,
    ...(decision ? [DECISIONS + place] : []),
    ...(status === 'withdrawn' ? [WITHDRAWALS + keyOf(newestFirst(requestedAt), id)] : []),
    ...[...words].map((prefix) => prefix + place),
  ];
}

const saidIn = (answer: Decision) => [describeDecision({ ...answer, notes: undefined }), answer.notes];

function textsOf(request: ApprovalRequest): (string | undefined)[] {
  const { id, kind, summary, workflow, runId, taskId, author, approvers = [], roles = [] } = request;
  const source = taskId === undefined ? [workflow, runId] : [`task ${taskId}`];
  return [id, kind, documentOf(request), ...source, author, summary.slice(0, 300), ...approvers, ...roles];
}
