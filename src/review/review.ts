import { z } from 'zod';
import { asking, listOf, optional } from '../agent/lenient.js';

/** A reviewer's vote. */
export type Vote = 'approve' | 'approve_with_concerns' | 'reject';

/** Where in the subject a point applies. */
export interface Quotation {
  /** Words that are really in the subject. */
  quote?: string;
  /** In a diff, the path of the new file. */
  file?: string;
  /** Found from the quotation. In a diff, it is the line in the new file. */
  line?: number;
}

/** Something worth fixing that does not stop the work. */
export interface Concern extends Quotation {
  problem: string;
  priority: 'high' | 'medium' | 'low';
  recommendation?: string;
}

/** Something that must change. It needs a `quote` or an `omission`. */
export interface Blocker extends Quotation {
  problem: string;
  /** What the subject lacks. */
  omission?: string;
  recommendation?: string;
}

/** What a reviewer thinks of a subject. */
export interface Review {
  vote: Vote;
  /** The answers to the reviewer's `questions`, in the same order. */
  answers?: string[];
  strengths: string[];
  concerns: Concern[];
  blockers: Blocker[];
  suggestedChanges: string[];
  /** Why the vote differs from the reviewer's last one. */
  reasonForChange?: string;
}

/** What one seat of a panel gave: a review, or the reason why there is none. */
export type SeatReview = { reviewer: string; focus: string } & (
  | Review
  | {
      vote: 'abstain';
      reason: string;
      /** What the reviewer objected to, in a review that lacked valid evidence. */
      objection?: string;
    }
);

/** Models write `APPROVE WITH CONCERNS` for `approve_with_concerns`. */
const oneOf = <const T extends string>(values: readonly T[]) =>
  z.preprocess(
    (value) =>
      typeof value === 'string'
        ? value
            .trim()
            .toLowerCase()
            .replace(/[\s-]+/g, '_')
        : value,
    z.enum(values),
  );

const point = {
  problem: z.string().min(1),
  quote: optional('Words copied exactly from the work under review'),
  file: optional('In a diff, the path of the file that is quoted'),
  recommendation: optional('What to do about it'),
};

const fields = {
  strengths: listOf(z.string()),
  concerns: listOf(asking({ ...point, priority: oneOf(['high', 'medium', 'low']) })),
  blockers: listOf(asking({ ...point, omission: optional('What is missing, when there is nothing to quote') })),
  suggestedChanges: listOf(z.string()),
  reasonForChange: optional('Why your vote differs from your last one'),
  // Last, so that a model has written its reasons before it votes.
  vote: oneOf(['approve', 'approve_with_concerns', 'reject']),
};

export const reviewSchema: z.ZodType<Review> = asking(fields);
export const answeringSchema: z.ZodType<Review> = asking({ answers: listOf(z.string()), ...fields });

/** The points that keep a review from being a plain approval: a rejection's blockers, or else its concerns. */
export function objections(review: SeatReview): (Blocker | Concern)[] {
  return review.vote === 'reject' ? review.blockers : review.vote === 'approve_with_concerns' ? review.concerns : [];
}
