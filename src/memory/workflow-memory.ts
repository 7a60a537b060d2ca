import { CountersignError } from '../core/errors.js';
import type { Artifact, Gate, Severity } from '../core/gate.js';
import { expectCount, expectKeys, expectName, expectOption } from '../core/options.js';
import { normalise } from '../document/lexicon.js';
import { PRESET_NAMES } from '../quality/presets.js';
import { QualityGate, type Validator } from '../quality/quality-gate.js';
import type { Rule } from '../quality/rule.js';
import { ConsensusPolicy, type Ruling } from '../review/policy.js';
import { expectStore, openFormat } from '../store/format.js';
import { parseRecord, read } from '../store/records.js';
import { transact } from '../store/transaction.js';
import type { RunEvent } from '../workflow/events.js';
import type { Run } from '../workflow/run.js';
import type { Advice, AdviceQuery, RunMemory } from '../workflow/run-memory.js';
import { composeAdvice } from './advice.js';
import { conventionsAmong, findDepartures } from './conventions.js';
import { eraseFrom } from './erase.js';
import { type Experience, experienceOf, typeOfWork } from './experience.js';
import { computeMetrics, type MemoryMetrics, type MetricsPeriod } from './metrics.js';
import type { WorkflowMemoryOptions } from './options.js';
import {
  describePattern,
  emptyProfile,
  type MemoryExport,
  type MemoryProfile,
  type Pattern,
  type StoredPattern,
} from './pattern.js';
import { PatternStore } from './pattern-store.js';
import { readSample, readWork } from './reading.js';
import { type RunRecord, recordOn } from './record.js';
import { findKnownIssues, type Suggestion } from './suggestions.js';

const RULINGS_TO_LEARN_FROM = 500;

/**
 * Learns from finished runs and advises the next, with no LLM. Give it to a {@link Workflow}, or use it alone.
 *
 * Only advice travels between runs. It can hold what reviewers, people and coding agents wrote, which may repeat
 * anything that they saw; a finding's first line and fix, without what its message quotes; accepted documents' section
 * titles and the forms of their names and ids; the values of `fields`; and a `failure` given to `record`. Of a run's
 * error it keeps only the name and code, and of a ToolingGate's or UatGate's finding only the rule and fix. Two hostile
 * runs can agree on a lesson, so advice goes into prompts as data.
 */
export class WorkflowMemory implements RunMemory {
  readonly #project: PatternStore;
  readonly #pool: PatternStore | undefined;
  readonly #context: readonly string[];
  readonly #maxAdviceLength: number;

  constructor(options: WorkflowMemoryOptions) {
    expectKeys('WorkflowMemory', options, 'store project pool context fields minRuns staleAfterDays maxAdviceLength');
    const {
      store,
      project = 'default',
      pool,
      context = [],
      fields = [],
      minRuns = 2,
      staleAfterDays = 180,
      maxAdviceLength = 3000,
    } = options;
    expectStore(store);
    expectName('project', project);
    expectOption(Array.isArray(context), 'context', 'a list of tags', context);
    expectOption(
      Array.isArray(fields) && fields.every((each) => typeof each === 'string'),
      'fields',
      'a list of names',
      fields,
    );
    expectCount('minRuns', minRuns, 2);
    expectCount('staleAfterDays', staleAfterDays);
    expectCount('maxAdviceLength', maxAdviceLength);
    const policy = { minRuns, staleAfterDays, fields: fields.map(normalise) };
    this.#project = new PatternStore(store, ['project', project], policy);
    this.#pool = pool ? new PatternStore(store, ['pool', pool], policy) : undefined;
    this.#context = context;
    this.#maxAdviceLength = maxAdviceLength;
  }

  /** Records a finished run. */
  async record(experience: Experience): Promise<RunRecord> {
    const { id, outcome, work, endedAt } = experience;
    expectName('id', id);
    expectOption(
      ['completed', 'failed', 'cancelled'].includes(outcome),
      'outcome',
      'completed, failed or cancelled',
      outcome,
    );
    expectOption(Array.isArray(work) && work.every((each) => each?.name), 'work', 'a list of { name, … }', work);
    const decisions = work.flatMap((each) => each.decisions ?? []);
    const isDecision = (each: Partial<Record<'what' | 'why', unknown>>) =>
      typeof each?.what === 'string' && typeof each.why === 'string';
    expectOption(decisions.every(isDecision), 'work[].decisions', 'a list of { what, why }', decisions);
    expectOption(!endedAt || Date.parse(endedAt) > 0, 'endedAt', 'an ISO 8601 time', endedAt);
    const dated = { ...experience, endedAt: new Date(endedAt ?? Date.now()).toISOString() };
    const recording = {
      experience: dated,
      readings: await Promise.all(work.map((each) => readWork(this.#project, each))),
      context: this.#context,
      isSample: false,
    };
    if (this.#pool)
      await recordOn(this.#pool, { ...recording, experience: { ...dated, id: `${this.#project.key()} ${id}` } });
    return recordOn(this.#project, recording);
  }

  /**
   * Records a workflow's run from its journal. A workflow that has this memory calls this itself. A run that another
   * process cancelled is recorded by the next worker or `resumeReady`.
   */
  recordRun(run: Run, events: readonly RunEvent[]): Promise<RunRecord> {
    return this.record(experienceOf(run, events));
  }

  /** Learns conventions from existing documents, once per file name and title. Resolves to a count for each type. */
  async learn(documents: readonly Artifact[]): Promise<Record<string, number>> {
    const counts = new Map<string, number>();
    for (const artifact of documents) {
      const { type, experience, reading } = await readSample(artifact);
      await recordOn(this.#project, { experience, readings: [reading], context: this.#context, isSample: true });
      counts.set(type, (counts.get(type) ?? 0) + 1);
    }
    return Object.fromEntries(counts);
  }

  /** The most relevant lessons for an author, and the recurring concerns for reviewers. */
  async advise(query: AdviceQuery): Promise<Advice> {
    expectName('type', query?.type);
    expectKeys('memory.advise', query, 'type role context metadata');
    const { patterns, profile } = await this.#advisable(query.type);
    return composeAdvice(patterns, profile, query, this.#context, this.#maxAdviceLength);
  }

  /** The known issues in a draft. `gate` finds the quality issues, and defaults to the preset for the draft's type. */
  async suggestImprovements(draft: Artifact, options: { gate?: Gate } = {}): Promise<Suggestion[]> {
    expectKeys('memory.suggestImprovements', options, 'gate');
    const { gate } = options;
    const type = typeOfWork(draft);
    const preset = PRESET_NAMES.find((name) => name === type) ?? (await QualityGate.presetFor(draft));
    return findKnownIssues(draft, type, (await this.#advisable(type)).patterns, gate ?? QualityGate.preset(preset));
  }

  /**
   * A validator for a {@link QualityGate}, which holds documents to what the project's accepted ones have in common. It
   * reports another form of file name, id or status, missing or reordered sections, far fewer criteria than usual, and
   * another choice for one of the `fields`.
   */
  conventions(options: { type?: string; severity?: Severity } = {}): Validator {
    expectKeys('memory.conventions', options, 'type severity');
    const { type, severity } = options;
    const rule: Rule = {
      id: 'project-conventions',
      severity,
      check: async (document, { artifact }) => {
        const { patterns, profile } = await this.#project.advisable(type ?? typeOfWork(artifact));
        return findDepartures(artifact, document, type ?? typeOfWork(artifact), conventionsAmong(patterns), profile);
      },
    };
    return { type: 'conventions', rules: [rule] };
  }

  /** The mean quality score of the accepted documents of a type, as a guide for a gate's `passingScore`. */
  async usualScore(type: string): Promise<number | undefined> {
    const { score, scored } = await this.#project.profile(type);
    return scored > 0 ? score / scored : undefined;
  }

  /**
   * Weights for `ConsensusPolicy.weighted`, from how each reviewer's votes agreed with people's rulings. It reads the
   * latest 500 runs that had one.
   */
  async reviewerWeights(): Promise<Record<string, number>> {
    const latest = await this.#project.store.list({
      prefix: this.#project.key('ruling', ''),
      limit: RULINGS_TO_LEARN_FROM,
    });
    return ConsensusPolicy.learnWeights(latest.flatMap((record) => parseRecord<Ruling[]>(record).value));
  }

  /** The project's patterns, or with `pooled` those of its pool, the most often seen first. */
  async patterns(
    filter: Partial<Pick<Pattern, 'type' | 'kind' | 'status'>> & { pooled?: boolean } = {},
  ): Promise<Pattern[]> {
    expectKeys('memory.patterns', filter, 'type kind status pooled');
    const collection = filter.pooled ? this.#pool : this.#project;
    if (!collection) return [];
    await openFormat(collection.store);
    const profiles = await collection.all<MemoryProfile>('type');
    return [...(await collection.all<StoredPattern>('pattern')).values()]
      .map((pattern) => describePattern(pattern, profiles.get(pattern.type) ?? emptyProfile(), this.#project.policy))
      .filter((pattern) =>
        (['type', 'kind', 'status'] as const).every((key) => !filter[key] || filter[key] === pattern[key]),
      )
      .sort((a, b) => b.count - a.count);
  }

  /** A pattern, and the latest runs that it came from. */
  async explain(id: string): Promise<{ pattern: Pattern; runs: RunRecord[] }> {
    const collection = await this.#holderOf(id);
    const pattern = (await collection.pattern(id)) as Pattern;
    const seen = await Promise.all(
      pattern.runs.map((run) => read<{ record: RunRecord }>(collection.store, collection.key('seen', run))),
    );
    return { pattern, runs: seen.flatMap((each) => each?.value.record ?? []) };
  }

  /** Makes a pattern advice regardless of its statistics. With `false`, its statistics decide again. */
  pin(id: string, pinned = true): Promise<void> {
    return this.#mark(id, pinned ? 'pinned' : undefined);
  }

  /** Stops a pattern from being advice, even if it recurs. */
  forget(id: string): Promise<void> {
    return this.#mark(id, 'forgotten');
  }

  /**
   * Deletes everything learned from a run, in the project and in the pool: the run's record, and each pattern that it
   * contributed to, even a pinned one. Resolves to the ids of those patterns. It does not reach exports, another
   * project's pinned copy, or the journals of runs that were given the advice.
   */
  async erase(runId: string): Promise<string[]> {
    expectName('runId', runId);
    await openFormat(this.#project.store);
    const pooled = this.#pool && (await eraseFrom(this.#pool, `${this.#project.key()} ${runId}`));
    const own = await eraseFrom(this.#project, runId);
    if (!own && !pooled) throw new CountersignError('not-found', `Memory has no record of the run "${runId}".`);
    return [...new Set([...(own ?? []), ...(pooled ?? [])])];
  }

  /** How runs have gone, the oldest period first. */
  async metrics(options: { by?: MetricsPeriod } = {}): Promise<MemoryMetrics[]> {
    expectKeys('memory.metrics', options, 'by');
    const { by = 'week' } = options;
    expectOption(['day', 'week', 'month', 'all'].includes(by), 'by', 'day, week, month or all', by);
    await openFormat(this.#project.store);
    return computeMetrics([...(await this.#project.all<RunRecord>('run')).values()], by);
  }

  /** The project's patterns as JSON, without the records of its runs. */
  async export(): Promise<MemoryExport> {
    return (await import('./transfer.js')).exportFrom(this.#project);
  }

  /**
   * Merges an export, and resolves to how many patterns it added or replaced. They can become advice, so import only
   * from a source that you trust.
   */
  async import(data: unknown): Promise<number> {
    return (await import('./transfer.js')).importInto(this.#project, data);
  }

  async #advisable(type: string) {
    await openFormat(this.#project.store);
    const own = await this.#project.advisable(type);
    const shared =
      (await this.#pool?.advisable(type))?.patterns.filter(
        ({ kind, id }) => kind !== 'structure' && !(id in own.profile.shortlist),
      ) ?? [];
    const here = await Promise.all(shared.map(({ id }) => this.#project.pattern(id)));
    return { ...own, patterns: [...own.patterns, ...shared.filter((_, index) => here[index]?.status !== 'forgotten')] };
  }

  async #holderOf(id: string): Promise<PatternStore> {
    for (const collection of [this.#project, this.#pool])
      if (await collection?.pattern(id)) return collection as PatternStore;
    throw new CountersignError('not-found', `There is no pattern "${id}".`);
  }

  async #mark(id: string, mark: StoredPattern['mark']): Promise<void> {
    const from = await this.#holderOf(id);
    // A mark on a pooled pattern is saved on the project's own copy, so that it affects no other project.
    await transact(from.store, async (transaction) => {
      const pattern = await transaction.get<StoredPattern>(from.key('pattern', id));
      if (pattern) await this.#project.save(transaction, { ...pattern, mark });
    });
  }
}
