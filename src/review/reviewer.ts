import { z } from 'zod';
import type { Agent, AskOptions } from '../agent/agent.js';
import { rethrowUnlessFault } from '../core/check-gate.js';
import { LlmError, messageOf } from '../core/errors.js';
import type { Scope } from '../core/scope.js';
import { readingIn } from '../git/worktree/lend.js';
import { reviewMaterial, reviewTask } from './prompts.js';
import type { ReviewRequest } from './request.js';
import { answeringSchema, type Review, reviewSchema, type SeatReview } from './review.js';
import type { Subject } from './subject.js';

/** A seat on a panel: an agent, or a plain function. */
export type Reviewer = {
  /** What to look at. */
  focus?: string;
  /** Questions that the reviewer must answer before it votes. */
  questions?: readonly string[];
  /** The timeout for each call. A reviewer that exceeds it abstains. Default: ten minutes. */
  timeoutMs?: number;
  /**
   * The most characters of subject and inputs that the reviewer can read. More is inconclusive. Default: 400,000 for an
   * agent.
   */
  maxLength?: number;
} & (
  | { agent: Agent /** Default: the agent's name. */; name?: string }
  | { name: string; review(request: ReviewRequest & { signal: AbortSignal }): ReviewReply | Promise<ReviewReply> }
);

/** What a function returns as its review. Lists that it leaves out are empty. */
export type ReviewReply = Pick<Review, 'vote'> & Partial<Review>;

export type Seat = Reviewer & { name: string; focus: string; timeoutMs: number };

type Validate = (review: Review) => string[];

export const TOO_LARGE = 'The subject is too large for this reviewer.';

/** Gets one seat's review. A reviewer's own failure is never thrown: the seat abstains, with the reason. */
export async function castVote(
  seat: Seat,
  subject: Subject,
  request: ReviewRequest,
  scope: Scope,
): Promise<SeatReview> {
  const { name: reviewer, focus } = seat;
  let objection: string | undefined;
  const validate = (review: Review) => {
    const isAgainst = review.vote === 'reject' || review.blockers.length > 0;
    objection = isAgainst
      ? review.blockers.map(({ problem }) => problem).join(' ') || 'It voted to reject.'
      : objection;
    return inconsistencies(review, subject);
  };
  try {
    const review = await ('agent' in seat
      ? askAgent(seat, subject, request, scope, validate)
      : callFunction(seat, subject, request, scope, validate));
    const located = <T extends Review['blockers'][number]>(point: T): T => ({
      ...point,
      file: undefined,
      ...subject.locate(point),
    });
    return {
      reviewer,
      focus,
      ...review,
      reasonForChange: request.previous && request.previous.vote !== review.vote ? review.reasonForChange : undefined,
      concerns: review.concerns.map(located),
      blockers: review.blockers.map(located),
    };
  } catch (error) {
    rethrowUnlessFault(error, scope);
    const overflows =
      error instanceof LlmError &&
      /context.(?:length|window|size)|prompt is too long|too many tokens/i.test(error.message);
    return { reviewer, focus, vote: 'abstain', reason: overflows ? TOO_LARGE : messageOf(error), objection };
  }
}

/** One call to a seat's agent, which may read a copy of the code. */
export function consult<T>(
  seat: Seat & { agent: Agent },
  subject: Subject,
  scope: Scope,
  options: AskOptions<T>,
): Promise<T> {
  return seat.agent.ask({
    ...options,
    scope: scope.child(seat.name),
    dependsOn: subject.artifact.content,
    timeoutMs: seat.timeoutMs,
    ...(subject.code && readingIn(subject.code)),
  });
}

function askAgent(
  seat: Seat & { agent: Agent },
  subject: Subject,
  request: ReviewRequest,
  scope: Scope,
  validate: Validate,
): Promise<Review> {
  return consult(seat, subject, scope, {
    purpose: 'review',
    task: reviewTask(request, subject, seat.questions),
    inputs: reviewMaterial(request),
    schema: seat.questions?.length ? answeringSchema : reviewSchema,
    validate: (review) => {
      const isUnexplained =
        request.previous && review.vote !== request.previous.vote && !review.reasonForChange?.trim();
      return [...validate(review), ...(isUnexplained ? ['Your vote has changed, so give reasonForChange.'] : [])];
    },
  });
}

async function callFunction(
  seat: Exclude<Seat, { agent: Agent }>,
  subject: Subject,
  request: ReviewRequest,
  scope: Scope,
  validate: Validate,
) {
  const options = { timeoutMs: seat.timeoutMs, input: subject.artifact.content };
  const reply = await scope.step(seat.name, ({ signal }) => seat.review({ ...request, signal }), options);
  const { data, error } = reviewSchema.safeParse(reply);
  const problems = data ? validate(data) : [z.prettifyError(error)];
  if (!data || problems.length > 0) throw new Error(`The review is not valid. ${problems.join(' ')}`);
  return data;
}

function inconsistencies({ vote, blockers }: Review, subject: Subject): string[] {
  const problems = blockers.flatMap(({ problem, quote, omission, file }) => {
    if (quote)
      return subject.locate({ quote, file })
        ? []
        : `The work does not contain the words that this blocker quotes: "${quote}".`;
    return omission?.trim()
      ? []
      : `The blocker "${problem}" needs a quote from the work, or an omission that names what is missing.`;
  });
  if (vote === 'reject' && blockers.length === 0) problems.push('A rejection needs at least one blocker.');
  if (vote !== 'reject' && blockers.length > 0)
    problems.push('An approval cannot list blockers. Reject, or make them concerns.');
  return problems;
}
