import { verdictOf } from '../approval/human-gate.js';
import { type Choice, isApproval, isArtifact, SIGN_OFF_CHOICES } from '../core/decision.js';
import type { Finding, GateContext, Verdict } from '../core/gate.js';
import { expectOption } from '../core/options.js';
import { passThrough, type Scope } from '../core/scope.js';
import { plural } from '../core/text.js';
import { clarify, type Deliberation, findCompromise } from './deliberation.js';
import { type PolicyOutcome, vetoesIn } from './policy.js';
import type { SeatReview } from './review.js';
import type { Settings } from './review-panel.js';
import { castVote, type Seat, TOO_LARGE } from './reviewer.js';
import type { Subject } from './subject.js';
import { anonymise, describeVote } from './transcript.js';
import { findingsOf, type PanelOutcome, type PanelVerdict, tally } from './verdict.js';

/** Takes a panel through one draft: the vote, and as much deliberation as the vote calls for. */
export class Session {
  readonly #scope: Scope;
  readonly #deliberation: Deliberation;
  #reviews: SeatReview[];
  #round: number;

  constructor(
    private readonly settings: Settings,
    private readonly subject: Subject,
    private readonly context: GateContext<PanelVerdict>,
  ) {
    const { seats, seed, projectContext } = settings;
    const { inputs = [], earlier = [], advice = [] } = context;
    // After a pass, a new draft is a new question, and the vote is blind again.
    const previous = context.previous?.status === 'passed' ? undefined : context.previous;
    const transcript = [...(previous?.transcript ?? [])];
    const findings = earlier.flatMap((verdict) => verdict.findings);
    const names = seats.map(({ name }) => name);
    this.#scope = context.scope ?? passThrough();
    this.#reviews = previous?.reviews ?? [];
    this.#round = previous?.round ?? 0;
    const requestFor = ({ name, focus }: Seat) => {
      const own = this.#reviews.find(({ reviewer }) => reviewer === name);
      const discussion = anonymise(transcript, names, name, seed) || undefined;
      const last = own?.vote === 'abstain' ? undefined : own;
      return {
        artifact: subject.artifact,
        focus,
        projectContext,
        inputs,
        findings,
        advice,
        previous: last,
        discussion,
      };
    };
    this.#deliberation = { seats, subject, seed, transcript, requestFor };
  }

  async run(): Promise<PanelVerdict> {
    const { maxRounds } = this.settings;
    const { author } = this.context;
    const obstacle = this.#obstacle();
    if (obstacle) return obstacle;

    let outcome = await this.#vote(this.#scope);
    if (outcome === 'deliberate' && maxRounds === 0) outcome = 'return';
    if (outcome === 'deliberate' && this.#round === 0) {
      this.#round = 1;
      const scope = this.#scope.child('round 1');
      if (author) await clarify(this.#deliberation, this.#reviews, author, scope);
      // With no revision to come, the reviewers vote once more on what they have heard.
      if (!author || maxRounds === 1) outcome = await this.#vote(scope);
    }

    if (outcome === 'proceed') {
      return this.#verdict('passed', this.#reviews.every(({ vote }) => vote === 'approve') ? 'unanimous' : 'consensus');
    }
    if (outcome === 'return') return this.#verdict('failed', 'returned');
    if (outcome === 'inconclusive') return this.#verdict('inconclusive', 'undecided');
    return author && this.#round < maxRounds ? this.#askForRevision() : this.#deadlock();
  }

  /** The verdict to return without calling any reviewer, if the review cannot take place. */
  #obstacle(): PanelVerdict | undefined {
    const { earlier = [], inputs = [] } = this.context;
    const { content, name } = this.subject.artifact;
    const stop = (status: Verdict['status'], rule: string, message: string): PanelVerdict => ({
      ...this.#verdict(status, status === 'failed' ? 'returned' : 'undecided'),
      summary: message,
      findings: [{ rule, severity: status === 'failed' ? 'error' : 'warning', message }],
    });
    if (earlier.some(({ status, decision }) => status === 'failed' && !isApproval(decision))) {
      return stop('failed', 'earlier-gate-failed', 'An earlier gate failed this work, and no vote can override that.');
    }
    if (!content.trim())
      return stop('inconclusive', 'nothing-to-review', `${name} is empty, so there is nothing to review.`);

    const length = inputs.reduce((sum, input) => sum + input.content.length, content.length);
    for (const seat of this.settings.seats) {
      const { maxLength = 'agent' in seat ? 400_000 : Infinity } = seat;
      if (length <= maxLength) continue;
      const message = `${name} and its inputs have ${length} characters, and ${seat.name} reads at most ${maxLength}. Split the work, or raise maxLength.`;
      return stop('inconclusive', 'subject-too-large', message);
    }
    return undefined;
  }

  async #vote(scope: Scope): Promise<PolicyOutcome> {
    const { seats, policy, minVotes } = this.settings;
    const { requestFor, transcript } = this.#deliberation;
    const reviews = await Promise.all(seats.map((seat) => castVote(seat, this.subject, requestFor(seat), scope)));
    const cast = reviews.filter(({ vote }) => vote !== 'abstain');
    const isTooLarge = reviews.some((review) => review.vote === 'abstain' && review.reason === TOO_LARGE);
    this.#reviews = reviews;
    for (const review of reviews)
      transcript.push({ round: this.#round, kind: 'vote', speaker: review.reviewer, text: describeVote(review) });
    if (cast.length < minVotes || isTooLarge) return 'inconclusive';

    const outcome = policy(reviews.map(({ reviewer, vote }) => ({ reviewer, vote })));
    const outcomes = ['proceed', 'deliberate', 'return', 'inconclusive'];
    expectOption(outcomes.includes(outcome), 'policy', `a function that returns ${outcomes.join(', ')}`, outcome);
    // An objection without evidence is no vote, but makes the result inconclusive if it would have blocked the work.
    const heeded = reviews.map((review) => ({
      reviewer: review.reviewer,
      vote: 'objection' in review && review.objection ? ('reject' as const) : review.vote,
    }));
    return outcome === 'proceed' && policy(heeded) !== 'proceed' ? 'inconclusive' : outcome;
  }

  /** The panel cannot edit, so it fails the draft. The revision loop sends the next draft through the gates again. */
  async #askForRevision(): Promise<PanelVerdict> {
    const round = ++this.#round;
    const chosen =
      round > 2 ? await findCompromise(this.#deliberation, round, this.#scope.child(`round ${round}`)) : undefined;
    const verdict = this.#verdict('failed', 'deliberating');
    const compromise: Finding[] = chosen
      ? [{ rule: 'review-compromise', severity: 'error', message: 'The panel has chosen a compromise.', fix: chosen }]
      : [];
    return { ...verdict, ongoing: true, findings: [...compromise, ...verdict.findings] };
  }

  async #deadlock(): Promise<PanelVerdict> {
    const { name, onDeadlock } = this.settings;
    if (onDeadlock === 'proceed') return this.#verdict('passed', 'deadlock');
    if (onDeadlock === 'fail') return { ...this.#verdict('failed', 'deadlock'), final: true };

    const { author, forPeople } = this.context;
    const { artifact } = this.subject;
    const open = this.#verdict('inconclusive', 'deadlock');
    const earlier = forPeople?.checks ?? [];
    const draft = artifact.version ?? earlier.at(-1)?.draft ?? 1;
    const choices: readonly Choice[] = author ? [...SIGN_OFF_CHOICES, 'revise'] : SIGN_OFF_CHOICES;
    const decision = await this.#scope.ask('deadlock', {
      ...forPeople?.escalation,
      kind: 'escalation',
      summary: `The panel "${name}" is deadlocked over ${artifact.name} after ${plural(this.#round, 'round')}: ${tally(this.#reviews)}.`,
      subject: artifact,
      before: isArtifact(forPeople?.before) ? forPeople.before : undefined,
      checks: [...earlier, { gate: name, draft, attempt: 1, maxAttempts: 1, verdict: open }],
      author: author?.name ?? artifact.author,
      choices,
      needsNotes: true,
      veto: open.vetoedBy && { signOff: forPeople?.signOff },
    });
    if (!decision) return open;
    const ruling = verdictOf(decision);
    const verdict = this.#verdict(ruling.status, 'deadlock');
    return { ...verdict, ...ruling, kind: 'review', findings: [...ruling.findings, ...verdict.findings] };
  }

  #verdict(status: Verdict['status'], outcome: PanelOutcome): PanelVerdict {
    const reviews = this.#reviews;
    const summary = `${outcome[0]?.toUpperCase()}${outcome.slice(1)}: ${tally(reviews)}`;
    const { transcript } = this.#deliberation;
    const vetoedBy = status === 'passed' ? [] : vetoesIn(reviews, this.settings.policy);
    return {
      ...(vetoedBy.length > 0 && { vetoedBy }),
      kind: 'review',
      status,
      summary,
      findings: findingsOf(reviews, status),
      outcome,
      reviews,
      round: this.#round,
      transcript,
    };
  }
}
