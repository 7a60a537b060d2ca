import type { PlanRun } from '../assignment.js';
import type { BranchReport } from '../pull-request/account.js';
import type { Summary } from '../pull-request/summary.js';

/** The opening of a pull request, as plain text. */
export interface Outline {
  changes: { text: string; isBreaking: boolean }[];
  /** How many items have landed, and of how many. */
  counts: [landed: number, all: number];
  /** What needs a decision, besides the waivers. */
  decisions: string[];
  read: Summary['read'];
}

/** The latest report on a branch, saved for a dashboard page that can read only the store. */
export interface Review extends BranchReport {
  runId: string;
  /** The project, whose repository has the diff. */
  dir: string;
  /** The files of the plans that were delivered onto the branch. */
  planFiles: string[];
  /** Absent for work that gets no pull request. */
  outline?: Outline | undefined;
}

/** What a person has said of a waiver that an agent gave. */
export interface WaiverAnswer {
  isConfirmed: boolean;
  by: string;
  reason: string;
}

export const describeWaiverAnswer = ({ isConfirmed, by, reason }: WaiverAnswer) =>
  `${by} ${isConfirmed ? 'agrees' : 'objects'}: ${reason}`;

export function saveReview(
  { resources, branch, opening }: PlanRun,
  runId: string,
  account: BranchReport,
  outline?: Outline,
) {
  const { tip = account.landed.at(-1)?.commit, fork = branch.target.base } = account;
  const { dir, record } = resources;
  const planFiles = [...new Set([opening, ...record.values('plan')].flatMap(({ files }) => files))];
  return record.set('review', '', { ...account, tip, fork, runId, dir, planFiles, outline });
}
