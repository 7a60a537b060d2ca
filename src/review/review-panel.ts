import { invalid } from '../core/errors.js';
import type { Artifact, Gate, GateContext } from '../core/gate.js';
import { fingerprint } from '../core/hash.js';
import { lazily } from '../core/lazily.js';
import { expectCount, expectDistinct, expectDuration, expectKeys, expectName, expectOption } from '../core/options.js';
import type { Snapshot } from '../git/snapshot.js';
import { ConsensusPolicy } from './policy.js';
import type { Reviewer, Seat } from './reviewer.js';
import { readSubject } from './subject.js';
import type { PanelVerdict } from './verdict.js';

/** @internal */
const loadSession = lazily(() => import('./session.js'));

/** How a {@link ReviewPanel} is set up. */
export interface ReviewPanelOptions {
  /** Default: `panel`. */
  name?: string;
  reviewers: readonly Reviewer[];
  /** Default: `ConsensusPolicy.majority`. */
  policy?: ConsensusPolicy;
  /** How many seats must vote for a verdict to stand. Default: more than half. */
  minVotes?: number;
  /** Rounds of deliberation before deadlock. With 0, any dissent returns the work to its author. Default: 3. */
  maxRounds?: number;
  /** On deadlock, `ask` a person, `fail` for good, or `proceed` with the blockers on record. Default: `ask`. */
  onDeadlock?: 'ask' | 'fail' | 'proceed';
  /** Facts that every reviewer is given, such as the stack and the constraints: text or JSON. */
  projectContext?: unknown;
  /** Fixes the order in which reviewers see each other's opinions. */
  seed?: string;
  maxAttempts?: number;
}

export type Settings = Required<Omit<ReviewPanelOptions, 'reviewers' | 'maxAttempts'>> & { seats: Seat[] };

/** Independent reviewers who vote in parallel on a document or a diff, and deliberate only when they disagree. */
export class ReviewPanel implements Gate<Artifact | Snapshot, PanelVerdict> {
  readonly name: string;
  readonly maxAttempts?: number;
  /** A fingerprint that changes with the panel's seats and policy. */
  readonly version: string;
  /** @internal */
  readonly onlyReads = true;
  readonly #settings: Settings;

  constructor(options: ReviewPanelOptions) {
    this.#settings = readOptions(options);
    this.name = this.#settings.name;
    this.maxAttempts = options.maxAttempts;
    const { seats, policy, minVotes, onDeadlock } = this.#settings;
    this.version = fingerprint([seats.map(({ name, focus }) => [name, focus]), policy.settings, minVotes, onDeadlock]);
  }

  /**
   * Takes a vote. In a revision loop, it resumes its deliberation from `context.previous`. An artifact named `*.diff`
   * or `*.patch` is read as a diff, and its findings have the new file's path and line. For a pull request, take the
   * snapshot with the merge base as its `base`.
   */
  async check(given: Artifact | Snapshot, context: GateContext<PanelVerdict> = {}): Promise<PanelVerdict> {
    const subject = await readSubject(given);
    const author = context.author?.name ?? subject.artifact.author;
    const ownSeat = this.#settings.seats.find(
      (seat) => seat.name === author || ('agent' in seat && seat.agent.name === author),
    );
    if (ownSeat)
      throw invalid(`${author} made ${subject.artifact.name}, and so cannot sit on the panel "${this.name}".`);
    const { Session } = await loadSession();
    return new Session(this.#settings, subject, context).run();
  }
}

function readOptions(options: ReviewPanelOptions): Settings {
  expectKeys(
    'ReviewPanel',
    options,
    'name reviewers policy minVotes maxRounds onDeadlock projectContext seed maxAttempts',
  );
  const { name = 'panel', reviewers, policy = ConsensusPolicy.majority, maxRounds = 3, onDeadlock = 'ask' } = options;
  expectName('name', name);
  expectOption(Array.isArray(reviewers) && reviewers.length > 0, 'reviewers', 'a list of at least one', reviewers);
  const seats = reviewers.map(toSeat);
  const names = seats.map((seat) => seat.name);
  const { minVotes = Math.floor(seats.length / 2) + 1, projectContext, seed = '' } = options;
  expectDistinct('reviewers', names);
  expectOption(typeof policy === 'function', 'policy', 'a function', policy);
  const misfit = policy.misfit?.(names);
  if (misfit) throw invalid(misfit);
  expectCount('minVotes', minVotes);
  expectOption(minVotes <= seats.length, 'minVotes', `at most the ${seats.length} seats`, minVotes);
  expectOption(Number.isInteger(maxRounds) && maxRounds >= 0, 'maxRounds', 'a whole number, 0 or more', maxRounds);
  expectCount('maxAttempts', options.maxAttempts);
  expectOption(['ask', 'fail', 'proceed'].includes(onDeadlock), 'onDeadlock', 'ask, fail or proceed', onDeadlock);
  return { name, seats, policy, minVotes, maxRounds, onDeadlock, projectContext, seed };
}

function toSeat(reviewer: Reviewer, index: number): Seat {
  const option = `reviewers[${index}]`;
  const isValid = reviewer && typeof ('agent' in reviewer ? reviewer.agent?.ask : reviewer.review) === 'function';
  expectOption(isValid, option, '{ agent, focus } or { name, review }', reviewer);
  expectKeys('A reviewer', reviewer, 'agent name review focus questions timeoutMs maxLength');
  for (const [at, question] of (reviewer.questions ?? []).entries()) expectName(`${option}.questions[${at}]`, question);
  const {
    name = 'agent' in reviewer ? reviewer.agent.name : '',
    focus = 'Whatever your role would look at',
    timeoutMs = 600_000,
  } = reviewer;
  expectName(`${option}.name`, name);
  expectDuration(`${option}.timeoutMs`, timeoutMs);
  expectCount(`${option}.maxLength`, reviewer.maxLength);
  return { ...reviewer, name, focus, timeoutMs };
}
