import { randomUUID } from 'node:crypto';
import { isApproval } from '../core/decision.js';
import type { UsageTotals } from '../core/usage.js';
import type { Document } from '../document/document.js';
import type { QualityVerdict } from '../quality/quality-gate.js';
import type { Ruling } from '../review/policy.js';
import type { PanelVerdict } from '../review/verdict.js';
import { newestFirst } from '../store/records.js';
import { type Transaction, transact } from '../store/transaction.js';
import {
  type Experience,
  type ExperienceWork,
  type Intervention,
  isUnplanned,
  isVerified,
  typeOfWork,
} from './experience.js';
import { faultsIn, type Lesson, lessonsOfRun, successesIn } from './lessons.js';
import { isSuccess, type StoredPattern } from './pattern.js';
import type { PatternStore } from './pattern-store.js';
import { likeness, topicOf } from './similarity.js';

/** What memory keeps of a run. The text of its artifacts is not kept. */
export interface RunRecord {
  id: string;
  outcome: Experience['outcome'];
  endedAt: string;
  durationMs?: number;
  usage?: UsageTotals;
  interventions: readonly Intervention[];
  work: (Pick<ExperienceWork, 'name' | 'role' | 'decisions' | 'consensusMs'> & {
    type: string;
    drafts: number;
    /** Absent when no gate checked it. */
    passedFirstTime?: boolean;
    /** Its last quality score. */
    score?: number;
    /** The outcome of each of its panel's sessions. */
    panel: string[];
    /** Absent when there were no conventions yet. */
    followedConventions?: boolean;
  })[];
  /** The ids of the patterns that were seen in the run. */
  patterns: string[];
  /** How many of the run's faults had already occurred in earlier runs. */
  repeatedMistakes: number;
}

export interface Reading {
  work: ExperienceWork;
  document?: Document | undefined;
  followedConventions?: boolean | undefined;
}

export interface Recording {
  experience: Experience;
  readings: readonly Reading[];
  context: readonly string[];
  /** Whether this is an existing document, learned as a good example, instead of a real run. */
  isSample: boolean;
}

interface Seen {
  record: RunRecord;
  nonce: string;
}

/** Records a run in one transaction, which touches only the patterns that the run saw or was advised of. */
export function recordOn(collection: PatternStore, recording: Recording): Promise<RunRecord> {
  const { experience, readings, isSample } = recording;
  const { id, outcome, interventions = [], endedAt = new Date().toISOString() } = experience;
  const wentWell = outcome === 'completed' && !interventions.some(isUnplanned);
  const exemplary = readings.filter(({ work }) => isSample || (wentWell && isVerified(work)));
  const lessons = [
    ...experience.work.flatMap(faultsIn),
    ...lessonsOfRun(experience),
    ...exemplary.flatMap(({ work, document }) => successesIn(work, document, collection.policy.fields)),
  ];

  return transact(collection.store, async (transaction) => {
    const key = collection.key('seen', id);
    const before = (await transaction.get<Seen>(key))?.record;
    // Only a failed run can be resumed, and so be recorded again with another outcome.
    if (before && before.outcome !== 'failed') return before;
    const { durationMs, usage } = experience;
    const record: RunRecord = {
      id,
      outcome,
      endedAt,
      durationMs,
      usage,
      interventions,
      work: readings.map(summarise),
      patterns: [...(before?.patterns ?? [])],
      repeatedMistakes: before?.repeatedMistakes ?? 0,
    };
    transaction.set(key, { record, nonce: randomUUID() } satisfies Seen);

    await countTypes(collection, transaction, before ? [] : experience.work, exemplary);
    for (const lesson of lessons) await sight(collection, transaction, lesson, record, recording.context);
    for (const patternId of outcome === 'completed' ? record.patterns : []) {
      await amend(collection, transaction, patternId, (pattern) => pattern.successes++);
    }
    for (const patternId of new Set(before ? [] : experience.work.flatMap(({ advised = [] }) => advised))) {
      await amend(collection, transaction, patternId, (pattern) => {
        pattern.usageCount++;
        pattern.lastUsedAt = endedAt;
        if (!isSuccess(pattern) && record.patterns.includes(patternId)) pattern.recurrences++;
      });
    }

    if (before)
      for (const folder of ['run', 'ruling'])
        transaction.set(collection.key(folder, `${newestFirst(before.endedAt)} ${id}`), undefined);
    const rulings = rulingsIn(experience);
    if (!isSample) transaction.set(collection.key('run', `${newestFirst(endedAt)} ${id}`), record);
    if (rulings.length > 0) transaction.set(collection.key('ruling', `${newestFirst(endedAt)} ${id}`), rulings);
    return record;
  });
}

async function amend(
  collection: PatternStore,
  transaction: Transaction,
  id: string,
  change: (pattern: StoredPattern) => unknown,
) {
  const pattern = await transaction.get<StoredPattern>(collection.key('pattern', id));
  if (!pattern) return;
  change(pattern);
  await collection.save(transaction, pattern);
}

/** Updates each type's profile. A run counts once per type, however many artifacts of that type it has. */
async function countTypes(
  collection: PatternStore,
  transaction: Transaction,
  work: readonly ExperienceWork[],
  exemplary: readonly Reading[],
) {
  for (const type of new Set(work.map(typeOfWork)))
    await collection.changeProfile(transaction, type, (profile) => profile.runs++);
  for (const [type, { work, document }] of new Map(exemplary.map((reading) => [typeOfWork(reading.work), reading]))) {
    const score = scoreOf(work);
    await collection.changeProfile(transaction, type, (profile) => {
      profile.verified++;
      profile.stories += document?.stories.length ?? 0;
      profile.criteria += document?.stories.flatMap(({ criteria }) => criteria).length ?? 0;
      profile.scored += Number(score !== undefined);
      profile.score += score ?? 0;
    });
  }
}

async function sight(
  collection: PatternStore,
  transaction: Transaction,
  lesson: Lesson,
  record: RunRecord,
  context: readonly string[],
) {
  const id = await collection.identify(transaction, lesson);
  if (record.patterns.includes(id)) return;
  const { kind, type, facet, text, fix, role, position } = lesson;
  const blank = {
    id,
    kind,
    type,
    facet,
    text,
    role,
    fixes: [],
    context: [],
    count: 0,
    successes: 0,
    runs: [],
    lastSeenAt: record.endedAt,
    usageCount: 0,
    recurrences: 0,
  };
  const pattern: StoredPattern = (await transaction.get<StoredPattern>(collection.key('pattern', id))) ?? blank;
  record.patterns.push(id);
  if (pattern.count > 0 && (kind === 'quality' || kind === 'concern')) record.repeatedMistakes++;

  // Keep the shortest wording, so that text which only one run added cannot reach the advice.
  const shorter = (a: string, b: string) => (b.length < a.length ? b : a);
  const known = fix && pattern.fixes.find((each) => each.text === fix || likeness(topicOf(each.text), topicOf(fix)));
  if (known) Object.assign(known, { text: shorter(known.text, fix), count: known.count + 1 });
  else if (fix)
    pattern.fixes = [...pattern.fixes.toSorted((a, b) => b.count - a.count).slice(0, 3), { text: fix, count: 1 }];

  await collection.save(transaction, {
    ...pattern,
    text: pattern.mark === 'pinned' ? pattern.text : shorter(pattern.text, text),
    count: pattern.count + 1,
    context: [...new Set([...context, ...pattern.context])].slice(0, 12),
    runs: [record.id, ...pattern.runs].slice(0, 10),
    lastSeenAt: new Date(Math.max(Date.parse(record.endedAt), Date.parse(pattern.lastSeenAt))).toISOString(),
    position: position === undefined ? undefined : (pattern.position ?? 0) + position,
  });
}

function verdictsOf<V>({ checks = [] }: ExperienceWork, kind: string): V[] {
  return checks.flatMap(({ verdict }) => (verdict.kind === kind ? (verdict as V) : []));
}

const scoreOf = (work: ExperienceWork) => verdictsOf<QualityVerdict>(work, 'quality').at(-1)?.score;

function summarise({ work, followedConventions }: Reading): RunRecord['work'][number] {
  const { name, role, decisions, consensusMs, checks = [] } = work;
  const drafts = checks.at(-1)?.draft ?? 1;
  const panel = verdictsOf<PanelVerdict>(work, 'review').map(({ outcome }) => outcome);
  const passedFirstTime = checks.length > 0 ? drafts === 1 && isVerified(work) : undefined;
  return {
    name,
    type: typeOfWork(work),
    role,
    decisions,
    consensusMs,
    drafts,
    passedFirstTime,
    score: scoreOf(work),
    panel,
    followedConventions,
  };
}

/** Pairs a person's last decision on each piece of work with the votes on its last draft, to learn reviewer weights. */
function rulingsIn({ work, interventions = [] }: Experience): Ruling[] {
  return work.flatMap((each) => {
    const ruling = interventions.findLast(({ work: name }) => name === each.name);
    const last = each.checks?.findLast(
      ({ draft, verdict }) => verdict.kind === 'review' && draft === each.checks?.at(-1)?.draft,
    );
    const acceptable = ruling && isApproval(ruling);
    if (!last || !ruling || (!acceptable && ruling.decision !== 'rejected')) return [];
    return [
      {
        acceptable: acceptable === true,
        ballots: (last.verdict as PanelVerdict).reviews.map(({ reviewer, vote }) => ({ reviewer, vote })),
      },
    ];
  });
}
