import type { Finding, Verdict } from '../core/gate.js';
import type { Blocker, SeatReview } from './review.js';
import type { Statement } from './transcript.js';

/**
 * How a session ended. `unanimous` and `consensus` pass, the latter over concerns or an outvoted rejection. `returned`
 * and `deliberating` send the work to its author. `undecided` had too few votes. A subject that is empty or too large
 * is `undecided` too. `returned` costs the author an attempt, and `deliberating` does not.
 */
export type PanelOutcome = 'unanimous' | 'consensus' | 'returned' | 'deliberating' | 'deadlock' | 'undecided';

/** A {@link ReviewPanel}'s verdict. */
export interface PanelVerdict extends Verdict {
  kind: 'review';
  outcome: PanelOutcome;
  /** The last vote, in the order of the seats. */
  reviews: SeatReview[];
  /** How many rounds of deliberation have been opened. */
  round: number;
  /** All that was said, on this draft and those before it. */
  transcript: Statement[];
}

/** Blockers are errors unless the work goes forward regardless. Concerns are errors when nothing else explains a failure. */
export function findingsOf(reviews: readonly SeatReview[], status: Verdict['status']): Finding[] {
  const blocks = status === 'failed';
  const concernsBlock = blocks && !reviews.some(({ vote }) => vote === 'reject');
  return reviews.flatMap((review): Finding[] => {
    if (review.vote === 'abstain') {
      return [
        {
          rule: 'reviewer-abstained',
          severity: 'warning',
          message: `${review.reviewer} abstained${review.objection ? `, having objected without valid evidence: ${review.objection.replace(/\.?$/, '.')}` : '.'} ${review.reason}`,
        },
      ];
    }
    return [
      ...review.blockers.map((blocker) => toFinding('review-blocker', blocks ? 'error' : 'warning', blocker)),
      ...review.concerns.map((concern) =>
        toFinding('review-concern', concernsBlock ? 'error' : concern.priority === 'low' ? 'info' : 'warning', concern),
      ),
    ];
  });
}

function toFinding(rule: string, severity: Finding['severity'], point: Blocker): Finding {
  const { problem, omission, recommendation, file, line } = point;
  const fix = recommendation ?? (omission && `Add what is missing: ${omission}`);
  return { rule, severity, message: problem, ...(fix && { fix }), ...(file && { location: { file, line } }) };
}

export function tally(reviews: readonly SeatReview[]): string {
  const labels = { approve: 'approve', approve_with_concerns: 'with concerns', reject: 'reject', abstain: 'abstain' };
  return Object.entries(labels)
    .map(([vote, label]) => [reviews.filter((review) => review.vote === vote).length, label])
    .flatMap(([count, label]) => (count ? `${count} ${label}` : []))
    .join(', ');
}
