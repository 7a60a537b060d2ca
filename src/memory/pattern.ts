/**
 * `structure` and `decision` come from successes. The others are faults to avoid. A success needs a completed run whose
 * gates passed the work, with no escalation or send-back. `concern` comes from reviewers, `quality` from other gates,
 * `failure` from what failed a run, and `intervention` from people's notes and conditions. Reviewers are advised only
 * of concerns and interventions.
 */
export type PatternKind = 'structure' | 'decision' | 'concern' | 'quality' | 'failure' | 'intervention';

/** A fault or a success that was seen in runs, with its statistics. */
export interface StoredPattern {
  id: string;
  kind: PatternKind;
  /** The kind of artifact. */
  type: string;
  /** For a quality issue its rule, for a structure what it is about, and for a decision its topic. */
  facet?: string;
  text: string;
  /** The fixes or reasons seen with the pattern. A fix becomes advice only once the fix itself has recurred. */
  fixes: { text: string; count: number }[];
  role?: string;
  context: string[];
  /** In how many runs it was seen. */
  count: number;
  /** How many of the runs that it was seen in completed. */
  successes: number;
  /** The ids of the latest runs that it was seen in. */
  runs: string[];
  lastSeenAt: string;
  /** In how many runs it was given as advice. */
  usageCount: number;
  /** In how many runs the fault recurred although the pattern was given as advice. */
  recurrences: number;
  lastUsedAt?: string;
  /** For a section, the sum of its relative positions in the documents, each from 0 to 1. */
  position?: number;
  mark?: 'pinned' | 'forgotten';
}

/**
 * Only `active` and `pinned` patterns are given as advice. A `candidate` has not yet recurred. An `unhelpful` one
 * recurred in three quarters of five or more advised runs. A `stale` one has not been seen for `staleAfterDays`, and
 * returns when it is.
 */
export type PatternStatus = 'candidate' | 'active' | 'pinned' | 'unhelpful' | 'stale' | 'forgotten';

/** A stored pattern, with the values derived from its statistics. */
export interface Pattern extends StoredPattern {
  status: PatternStatus;
  /** The share of its type's runs that it was seen in. For a `structure` or `decision`, of the verified runs. */
  frequency: number;
  successRate: number;
  /** The fix that has recurred most. */
  fix?: string;
}

/** What is known of one type of artifact. */
export interface MemoryProfile {
  runs: number;
  /** How many documents passed their gates without a person's intervention. The next four fields are sums over them. */
  verified: number;
  stories: number;
  criteria: number;
  scored: number;
  score: number;
  /** The rank of each advisable pattern, by id, so that giving advice need not read the other patterns. */
  shortlist: Record<string, number>;
}

export const emptyProfile = (): MemoryProfile => ({
  runs: 0,
  verified: 0,
  stories: 0,
  criteria: 0,
  scored: 0,
  score: 0,
  shortlist: {},
});

export interface AdvicePolicy {
  minRuns: number;
  staleAfterDays: number;
  /** The fields whose values may be learned, normalised. */
  fields: readonly string[];
}

export const isSuccess = ({ kind }: { kind: PatternKind }) => kind === 'structure' || kind === 'decision';
export const isAdvice = ({ status }: Pattern) => status === 'active' || status === 'pinned';

/** Advice is `unhelpful` once it has been given in this many runs, and the fault recurred in this share of them. */
const TRIAL = { runs: 5, recurrences: 0.75 };

export function statusOf(pattern: StoredPattern, { minRuns, staleAfterDays, fields }: AdvicePolicy): PatternStatus {
  const { mark, count, usageCount, recurrences, lastSeenAt } = pattern;
  if (mark) return mark;
  // A decision is ignored unless its field is listed in the `fields` option.
  if (pattern.kind === 'decision' && pattern.facet && !fields.includes(pattern.facet)) return 'forgotten';
  if (count < minRuns) return 'candidate';
  if (usageCount >= TRIAL.runs && recurrences >= usageCount * TRIAL.recurrences) return 'unhelpful';
  return Date.now() - Date.parse(lastSeenAt) > staleAfterDays * 86_400_000 ? 'stale' : 'active';
}

export function describePattern(pattern: StoredPattern, profile: MemoryProfile, policy: AdvicePolicy): Pattern {
  const { count, successes, fixes, mark } = pattern;
  const [best] = fixes.toSorted((a, b) => b.count - a.count);
  return {
    ...pattern,
    status: statusOf(pattern, policy),
    frequency: Math.min(1, count / Math.max(1, isSuccess(pattern) ? profile.verified : profile.runs)),
    successRate: successes / count,
    fix: best && (best.count >= policy.minRuns || mark === 'pinned') ? best.text : undefined,
  };
}

/** What a pattern says, in words that stand alone. The text of a structure is only a form, such as `N.N`. */
export function statementOf({ kind, facet, text }: StoredPattern): string {
  if (kind !== 'structure') return text;
  if (facet === 'section') return `A section "${text}"`;
  return facet === 'status'
    ? `The status in ${text}`
    : `A ${facet} of the form ${text}${/N\b/.test(text) ? ', where N is a number' : ''}`;
}

/** A project's patterns, as JSON. */
export interface MemoryExport {
  format: 1;
  profiles: Record<string, Omit<MemoryProfile, 'shortlist'>>;
  patterns: StoredPattern[];
}
