import { expectCount, expectKeys, expectOption } from '../core/options.js';
import { suggestion } from '../core/text.js';
import type { Vote } from './review.js';

/** One seat's vote. A reviewer that timed out or answered nonsense abstains. */
export interface Ballot {
  reviewer: string;
  vote: Vote | 'abstain';
}

/** What a vote leads to: proceed, deliberate, return the work to its author, or no decision for lack of votes. */
export type PolicyOutcome = 'proceed' | 'deliberate' | 'return' | 'inconclusive';

/** A pure function from a panel's votes, one for each seat, to an outcome. */
export interface ConsensusPolicy {
  (ballots: readonly Ballot[]): PolicyOutcome;
  /** Says why the policy cannot work for a panel of these reviewers, if it cannot. */
  misfit?(reviewers: readonly string[]): string | undefined;
  /** @internal The reviewers who have a veto. */
  vetoes?: readonly string[];
  /** @internal Distinguishes this policy from the other built-in ones, for the panel's `version`. */
  settings?: unknown;
}

/** Past votes on one piece of work, and whether it turned out to be acceptable. */
export interface Ruling {
  ballots: readonly Ballot[];
  acceptable: boolean;
}

const approves = ({ vote }: Ballot) => vote === 'approve' || vote === 'approve_with_concerns';
const rejects = ({ vote }: Ballot) => vote === 'reject';
const abstains = ({ vote }: Ballot) => vote === 'abstain';

/** The outcome of a vote that did not pass. */
function dissent(ballots: readonly Ballot[]): PolicyOutcome {
  const against = ballots.filter(rejects).length;
  return against > ballots.length / 2 ? 'return' : against > 0 ? 'deliberate' : 'inconclusive';
}

function majority(ballots: readonly Ballot[]): PolicyOutcome {
  return ballots.some(approves) && !ballots.some(rejects) ? 'proceed' : dissent(ballots);
}

function unanimous(ballots: readonly Ballot[]): PolicyOutcome {
  if (ballots.some(rejects)) return dissent(ballots);
  if (ballots.some(({ vote }) => vote === 'approve_with_concerns')) return 'deliberate';
  return ballots.length === 0 || ballots.some(abstains) ? 'inconclusive' : 'proceed';
}

function quorum(approvals: number): ConsensusPolicy {
  expectCount('approvals', approvals ?? Number.NaN);
  const policy: ConsensusPolicy = (ballots) =>
    ballots.filter(approves).length >= approvals ? 'proceed' : dissent(ballots);
  policy.misfit = (seats) =>
    seats.length < approvals ? `${seats.length} reviewers cannot give ${approvals} approvals.` : undefined;
  return Object.assign(policy, { settings: approvals });
}

function veto(reviewers: readonly string[], otherwise: ConsensusPolicy = majority): ConsensusPolicy {
  expectOption(Array.isArray(reviewers) && reviewers.length > 0, 'reviewers', 'a list of names', reviewers);
  const policy: ConsensusPolicy = (ballots) => {
    const holders = ballots.filter(({ reviewer }) => reviewers.includes(reviewer));
    if (holders.some(rejects)) return 'return';
    const outcome = otherwise(ballots);
    return outcome === 'proceed' && holders.filter(approves).length < new Set(reviewers).size
      ? 'inconclusive'
      : outcome;
  };
  policy.misfit = (seats) => stranger(reviewers, seats) ?? otherwise.misfit?.(seats);
  const vetoes = [...reviewers, ...(otherwise.vetoes ?? [])];
  return Object.assign(policy, { vetoes, settings: [vetoes, otherwise.settings] });
}

function weighted(weights: Readonly<Record<string, number>>, options: { threshold?: number } = {}): ConsensusPolicy {
  expectKeys('ConsensusPolicy.weighted', options, 'threshold');
  const { threshold = 0.5 } = options;
  for (const [name, weight] of Object.entries(weights)) {
    expectOption(Number.isFinite(weight) && weight >= 0, `weights.${name}`, 'a number, 0 or more', weight);
  }
  expectOption(threshold >= 0 && threshold < 1, 'threshold', 'at least 0 and less than 1', threshold);
  // Adding in a fixed order keeps rounding from making the outcome depend on the order of the votes.
  const weigh = (ballots: readonly Ballot[]) =>
    ballots
      .map(({ reviewer }) => (Object.hasOwn(weights, reviewer) ? (weights[reviewer] ?? 1) : 1))
      .sort((a, b) => a - b)
      .reduce((sum, weight) => sum + weight, 0);
  const policy: ConsensusPolicy = (ballots) => {
    const total = weigh(ballots);
    const margin = total * 1e-9;
    if (weigh(ballots.filter(approves)) > total * threshold + margin) return 'proceed';
    if (weigh(ballots.filter(rejects)) > total * Math.max(0.5, 1 - threshold) + margin) return 'return';
    return ballots.some(rejects) ? 'deliberate' : 'inconclusive';
  };
  // Learned weights may cover other panels' reviewers too, so an unknown name is an error only if a seat has no weight.
  policy.misfit = (seats) =>
    seats.every((seat) => Object.hasOwn(weights, seat)) ? undefined : stranger(Object.keys(weights), seats);
  return Object.assign(policy, { settings: [weights, threshold] });
}

/** The reviewers with a veto who have not approved. */
export function vetoesIn(ballots: readonly Ballot[], policy: ConsensusPolicy): string[] {
  return (policy.vetoes ?? []).filter(
    (name) => !ballots.some((ballot) => ballot.reviewer === name && approves(ballot)),
  );
}

function stranger(names: readonly string[], seats: readonly string[]): string | undefined {
  const name = names.find((each) => !seats.includes(each));
  return name && `The policy names "${name}", who is not on the panel.${suggestion(name, seats)}`;
}

function learnWeights(history: readonly Ruling[]): Record<string, number> {
  const records = new Map<string, { right: number; wrong: number }>();
  for (const { ballots, acceptable } of history) {
    for (const ballot of ballots.filter((each) => !abstains(each))) {
      const record = records.get(ballot.reviewer) ?? { right: 0, wrong: 0 };
      record[approves(ballot) === acceptable ? 'right' : 'wrong']++;
      records.set(ballot.reviewer, record);
    }
  }
  // Log-odds are the best weights for independent voters. They are clamped at 0, or a rejection could help a vote pass.
  const odds = Array.from(
    records,
    ([name, { right, wrong }]) => [name, Math.max(0, Math.log((right + 1) / (wrong + 1)))] as const,
  );
  const [best] = odds.toSorted(([a, x], [b, y]) => y - x || (a < b ? -1 : 1));
  if (!best?.[1]) return Object.fromEntries(odds.map(([name]) => [name, 1]));

  const together = Object.fromEntries(odds);
  const alone = Object.fromEntries(odds.map(([name]) => [name, Number(name === best[0])]));
  const accuracy = (policy: ConsensusPolicy) =>
    history.filter(({ ballots, acceptable }) => policy(ballots) === (acceptable ? 'proceed' : 'return')).length;
  return accuracy(weighted(together)) > accuracy(weighted(alone)) ? together : alone;
}

/** The built-in policies. Under each, the order of votes does not matter, and a worse vote never gives a better outcome. */
export const ConsensusPolicy = {
  /** Proceeds if nobody rejects. Rejections from over half return the work. Fewer rejections open deliberation. */
  majority: majority as ConsensusPolicy,
  /** Like `majority`, but concerns too must be settled, and nobody may abstain. */
  unanimous: Object.assign((ballots: readonly Ballot[]) => unanimous(ballots), {
    settings: 'unanimous',
  }) as ConsensusPolicy,
  /** Proceeds with this many approvals, even if another reviewer rejects. */
  quorum,
  /** A rejection by one of `reviewers` returns the work, and nothing proceeds without their approval. */
  veto,
  /** Proceeds when the approvals hold more than `threshold` (0.5) of the panel's weight. A weight defaults to 1. */
  weighted,
  /** Weights for `weighted`, from past votes. The best reviewer decides alone unless the others improve accuracy. */
  learnWeights,
};
