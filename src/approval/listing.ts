import { type Decision, describeDecision, isArtifact } from '../core/decision.js';
import { ascending, keyOf, newestFirst } from '../store/records.js';
import { wordPrefixes } from '../store/words.js';
import type { ApprovalRequest, ApprovalStatus } from './request.js';

/** The most words by which a request is found, and the most that its answers add. */
const WORDS = 60;

export const indexPrefix = (status: ApprovalStatus) => keyOf('approvals', status, '');
/** The decided ones again, with the latest decision first, and the withdrawn ones, with the latest request first. */
export const DECISIONS = keyOf('approvals', 'decisions', '');
export const WITHDRAWALS = keyOf('approvals', 'withdrawals', '');

/** An index's keys end with the id. */
export const idIn = (indexKey: string) => indexKey.slice(indexKey.lastIndexOf('/') + 1);

/** The name of the document that a request is about. */
export function documentOf({ subject }: Pick<ApprovalRequest, 'subject'>): string | undefined {
  return isArtifact(subject) && typeof subject.name === 'string' ? subject.name : undefined;
}

/** The keys that list a request, by its status and by its words. A withdrawal moves no words, since it may take thousands at once. */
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
