import { z } from 'zod';
import type { AskOptions } from '../agent/agent.js';
import { bullets } from '../agent/prompt.js';
import { rethrowUnlessFault } from '../core/check-gate.js';
import type { GateContext } from '../core/gate.js';
import type { Scope } from '../core/scope.js';
import { reviewMaterial, TASKS } from './prompts.js';
import type { ReviewRequest } from './request.js';
import { objections, type SeatReview } from './review.js';
import { consult, type Seat } from './reviewer.js';
import type { Subject } from './subject.js';
import { type Statement, shuffled } from './transcript.js';

/** The state of a panel's deliberation on one draft. */
export interface Deliberation {
  seats: readonly Seat[];
  subject: Subject;
  seed: string;
  /** Grows as the deliberation continues. */
  transcript: Statement[];
  requestFor(seat: Seat): ReviewRequest;
}

const explanation = z.object({ explanation: z.string().min(1) });
const questions = z.object({ questions: z.array(z.string().min(1)) });
const proposal = z.object({ compromise: z.string().min(1) });
const ranking = z.object({ ranking: z.array(z.int()) });

/** Round 1: the objecting reviewers explain, the other reviewers ask questions, and the author answers each point. */
export async function clarify(
  deliberation: Deliberation,
  reviews: readonly SeatReview[],
  author: GateContext['author'],
  scope: Scope,
) {
  const { seats, transcript } = deliberation;
  const say = (kind: Statement['kind'], speaker: string, text: string) =>
    transcript.push({ round: 1, kind, speaker, text });
  const rejecting = reviews.filter(({ vote }) => vote === 'reject');
  const objecting = rejecting.length > 0 ? rejecting : reviews.filter(({ vote }) => vote === 'approve_with_concerns');
  const objects = (seat: Seat) => objecting.some(({ reviewer }) => reviewer === seat.name);

  const explained = await hear(deliberation, seats.filter(objects), scope, 'explain', { schema: explanation });
  for (const [speaker, reply] of explained) say('explanation', speaker, reply.explanation);
  const asked = await hear(
    deliberation,
    seats.filter((seat) => !objects(seat)),
    scope,
    'question',
    { schema: questions },
  );
  for (const [speaker, reply] of asked) for (const question of reply.questions) say('question', speaker, question);

  const points = objecting.flatMap((review) =>
    objections(review).map(({ problem }) => ({ topic: problem, detail: explained.get(review.reviewer)?.explanation })),
  );
  const open = [...asked.values()].flatMap((reply) => reply.questions);
  if (open.length > 0) points.push({ topic: "The reviewers' questions", detail: bullets(open) });
  const answers = await Promise.all(
    points.map(({ topic, detail }, index) => {
      const own = scope.child(`answer ${index + 1}`);
      return orNothing(own, async () => author?.answer?.([topic, detail].filter(Boolean).join('\n\n'), own));
    }),
  );
  for (const [index, answer] of answers.entries())
    if (answer && author) say('answer', author.name, `On "${points[index]?.topic}": ${answer}`);
}

/** Round 3 and later: each reviewer proposes a compromise, all rank the proposals, and the best-ranked one wins. */
export async function findCompromise(
  deliberation: Deliberation,
  round: number,
  scope: Scope,
): Promise<string | undefined> {
  const { seats, transcript, seed } = deliberation;
  const proposed = await hear(deliberation, seats, scope, 'propose', { schema: proposal });
  const options = shuffled([...proposed], `${seed}${round}`, ([speaker]) => speaker).map(
    ([speaker, { compromise }]) => ({ speaker, text: compromise, points: 0 }),
  );

  // The ranking comes before the transcript says who proposed what, so that nobody favours their own.
  const ranked = await hear(deliberation, options.length > 1 ? seats : [], scope, 'rank', {
    schema: ranking,
    inputs: [{ name: 'compromises', content: options.map(({ text }, index) => `${index + 1}. ${text}`).join('\n') }],
    validate: (reply) => {
      const isComplete =
        reply.ranking.length === options.length && options.every((_, index) => reply.ranking.includes(index + 1));
      return isComplete ? [] : [`List each number from 1 to ${options.length} exactly once.`];
    },
  });
  for (const [index, { speaker, text }] of options.entries())
    transcript.push({ round, kind: 'compromise', speaker, text: `(${index + 1}) ${text}` });
  for (const [speaker, reply] of ranked) {
    transcript.push({ round, kind: 'ranking', speaker, text: reply.ranking.join(' > ') });
    for (const [index, option] of options.entries()) option.points += reply.ranking.indexOf(index + 1);
  }
  const chosen = options.toSorted((a, b) => a.points - b.points)[0]?.text;
  if (chosen) transcript.push({ round, kind: 'selection', speaker: 'panel', text: chosen });
  return chosen;
}

/** Asks the agents among `seats` in parallel. Function reviewers only vote, and an agent that fails is left out. */
async function hear<T>(
  deliberation: Deliberation,
  seats: readonly Seat[],
  scope: Scope,
  purpose: keyof typeof TASKS,
  options: Pick<AskOptions<T>, 'schema' | 'validate' | 'inputs'>,
): Promise<Map<string, T>> {
  const replies = await Promise.all(
    seats.map(async (seat) => {
      if (!('agent' in seat)) return [];
      const inputs = [...reviewMaterial(deliberation.requestFor(seat)), ...(options.inputs ?? [])];
      const task = `${TASKS[purpose]}\n\nYour focus: ${seat.focus}`;
      const reply = await orNothing(scope, () =>
        consult(seat, deliberation.subject, scope, { ...options, task, inputs, purpose }),
      );
      return reply ? [[seat.name, reply] as const] : [];
    }),
  );
  return new Map(replies.flat());
}

async function orNothing<T>(scope: Scope, work: () => Promise<T>): Promise<T | undefined> {
  try {
    return await work();
  } catch (error) {
    rethrowUnlessFault(error, scope);
    return undefined;
  }
}
