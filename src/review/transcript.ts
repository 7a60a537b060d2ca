import { hash } from '../core/hash.js';
import { objections, type SeatReview } from './review.js';

/** One thing that was said or done in a panel's deliberation. */
export interface Statement {
  /** 0 is the first, blind vote. */
  round: number;
  kind: 'vote' | 'explanation' | 'question' | 'answer' | 'compromise' | 'ranking' | 'selection';
  /** A reviewer, the author, or `panel`. */
  speaker: string;
  text: string;
}

/** A fixed but arbitrary order, so that no reviewer's opinion always comes first. */
export function shuffled<T>(items: readonly T[], seed: string, nameOf: (item: T) => string): T[] {
  return items.toSorted((a, b) => (hash(seed + nameOf(a)) < hash(seed + nameOf(b)) ? -1 : 1));
}

export function describeVote(review: SeatReview): string {
  if (review.vote === 'abstain') return `Abstains: ${review.reason}`;
  const points = objections(review).map(({ problem, quote }) => `- ${problem}${quote ? ` (at "${quote}")` : ''}`);
  const change = review.reasonForChange ? ` Changed because: ${review.reasonForChange}` : '';
  return [`Votes ${review.vote}.${change}`, ...points].join('\n');
}

/** The transcript as one reviewer sees it: peers have letters in place of names, shuffled for each reader. */
export function anonymise(
  transcript: readonly Statement[],
  reviewers: readonly string[],
  reader: string,
  seed: string,
): string {
  const peers = shuffled(
    reviewers.filter((name) => name !== reader),
    seed + reader,
    (name) => name,
  );
  const label = ({ speaker, kind }: Statement) => {
    if (kind === 'answer') return 'The author';
    if (kind === 'selection') return 'The panel';
    return speaker === reader ? 'You' : `Reviewer ${String.fromCodePoint(65 + peers.indexOf(speaker))}`;
  };
  // Statements of one kind were made at the same time, so only their order among themselves may change.
  let turn = 0;
  return transcript
    .map((statement, index) => {
      const before = transcript[index - 1];
      if (before?.kind !== statement.kind || before.round !== statement.round) turn++;
      return { statement, turn, speaker: label(statement) };
    })
    .filter(({ statement }) => statement.kind !== 'ranking' && !statement.text.startsWith('Abstains:'))
    .sort((a, b) => a.turn - b.turn || a.speaker.localeCompare(b.speaker))
    .map(({ statement, speaker }) => `[round ${statement.round}, ${statement.kind}] ${speaker}: ${statement.text}`)
    .join('\n\n');
}
