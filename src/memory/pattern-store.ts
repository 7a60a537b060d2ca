import { keyOf, parseRecord, read, scan } from '../store/records.js';
import type { Store } from '../store/store.js';
import type { Transaction } from '../store/transaction.js';
import { idOf, isFreeText, type Lesson } from './lessons.js';
import {
  type AdvicePolicy,
  describePattern,
  emptyProfile,
  isAdvice,
  type MemoryProfile,
  type Pattern,
  type StoredPattern,
  statusOf,
} from './pattern.js';
import { likeness, topicOf } from './similarity.js';

/** The most patterns of one type that are considered for advice. */
const SHORTLIST_LENGTH = 120;
const NEIGHBOURS_PER_WORD = 16;
/** In the shortlist's ranking, being 30 days more recent is worth as much as twice the count. */
const HALF_LIFE_MS = 30 * 86_400_000;

type Neighbour = [id: string, topic: string[]];

/** The patterns of one project, or of one shared pool, in a store. Each is a record of its own. */
export class PatternStore {
  constructor(
    readonly store: Store,
    private readonly place: readonly [kind: 'project' | 'pool', name: string],
    readonly policy: AdvicePolicy,
  ) {}

  key(...parts: string[]): string {
    return keyOf('memory', ...this.place, ...parts);
  }

  async profile(type: string): Promise<MemoryProfile> {
    return (await read<MemoryProfile>(this.store, this.key('type', type)))?.value ?? emptyProfile();
  }

  async pattern(id: string): Promise<Pattern | undefined> {
    const stored = (await read<StoredPattern>(this.store, this.key('pattern', id)))?.value;
    return stored && describePattern(stored, await this.profile(stored.type), this.policy);
  }

  /** The patterns that are fit to be advice. */
  async advisable(type: string): Promise<{ profile: MemoryProfile; patterns: Pattern[] }> {
    const profile = await this.profile(type);
    const stored = await Promise.all(
      Object.keys(profile.shortlist).map((id) => read<StoredPattern>(this.store, this.key('pattern', id))),
    );
    return {
      profile,
      patterns: stored
        .flatMap((each) => (each ? describePattern(each.value, profile, this.policy) : []))
        .filter(isAdvice),
    };
  }

  /** The records in a folder whose names begin with `start`, by the rest of their names. */
  async all<T>(folder: string, start = ''): Promise<Map<string, T>> {
    const prefix = this.key(folder, start);
    const found = new Map<string, T>();
    for await (const record of scan(this.store, prefix)) {
      found.set(decodeURIComponent(record.key.slice(prefix.length)), parseRecord<T>(record).value);
    }
    return found;
  }

  async changeProfile(transaction: Transaction, type: string, change: (profile: MemoryProfile) => void): Promise<void> {
    const profile = (await transaction.get<MemoryProfile>(this.key('type', type))) ?? emptyProfile();
    change(profile);
    transaction.set(this.key('type', type), profile);
  }

  /** The id of the stored pattern that is most like the lesson, or a new id if none is similar. */
  async identify(transaction: Transaction, lesson: Lesson): Promise<string> {
    let best = { id: idOf(lesson), score: 0 };
    const topic = topicOf(lesson.text);
    for (const key of this.#wordKeys(lesson)) {
      for (const [id, other] of (await transaction.get<Neighbour[]>(key)) ?? []) {
        const score = likeness(topic, other);
        if (score > best.score) best = { id, score };
      }
    }
    return best.id;
  }

  /** Stores a pattern, and keeps the shortlist and the index of words in step with it. */
  async save(transaction: Transaction, pattern: StoredPattern): Promise<void> {
    const { id, type, text, count, lastSeenAt, mark } = pattern;
    await this.#unindex(transaction, await transaction.get<StoredPattern>(this.key('pattern', id)));
    transaction.set(this.key('pattern', id), pattern);
    await this.changeProfile(transaction, type, ({ shortlist }) => {
      const status = statusOf(pattern, this.policy);
      if (status === 'active' || status === 'pinned')
        shortlist[id] = mark ? 1e9 : Math.log2(count) + Date.parse(lastSeenAt) / HALF_LIFE_MS;
      else delete shortlist[id];
      const ranked = Object.entries(shortlist).sort(([, a], [, b]) => b - a);
      for (const [weakest] of ranked.slice(SHORTLIST_LENGTH)) delete shortlist[weakest];
    });
    for (const key of this.#wordKeys(pattern)) {
      const others = ((await transaction.get<Neighbour[]>(key)) ?? []).filter(([other]) => other !== id);
      transaction.set(key, [[id, topicOf(text)], ...others].slice(0, NEIGHBOURS_PER_WORD));
    }
  }

  /** Deletes a pattern, and resolves to its id. */
  async delete(transaction: Transaction, pattern: StoredPattern): Promise<string> {
    transaction.set(this.key('pattern', pattern.id), undefined);
    await this.changeProfile(transaction, pattern.type, ({ shortlist }) => delete shortlist[pattern.id]);
    await this.#unindex(transaction, pattern);
    return pattern.id;
  }

  async #unindex(transaction: Transaction, pattern: StoredPattern | undefined): Promise<void> {
    for (const key of pattern ? this.#wordKeys(pattern) : []) {
      const others = ((await transaction.get<Neighbour[]>(key)) ?? []).filter(([other]) => other !== pattern?.id);
      transaction.set(key, others.length > 0 ? others : undefined);
    }
  }

  #wordKeys(lesson: Lesson): string[] {
    return isFreeText(lesson)
      ? topicOf(lesson.text)
          .slice(0, 12)
          .map((word) => this.key('word', lesson.type, lesson.kind, word))
      : [];
  }
}
