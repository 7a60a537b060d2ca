import type { UsageTotals } from '../../core/usage.js';
import { checkoutId, type Repository } from '../../git/repository.js';
import { importBranchFiles } from '../../migrate/branch-files-2.js';
import { openFormat } from '../../store/format.js';
import { commit, keyOf, parseRecord, put, remove, scan } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import type { Summary } from '../pull-request/summary.js';
import type { ItemResult, PlanQuestion } from '../result.js';
import type { Review, WaiverAnswer } from './review.js';

/** One run's attempt at one wording of an item. */
export interface Try {
  runId: string;
  /** When it began, in milliseconds since 1970. */
  at: number;
  /** The plan's mark, as in its commits' `Plan` trailer. `digest` and `words` are the item's. */
  plan: string;
  digest: string;
  words: string;
  /** The name that the item had before its title was reworded. */
  formerName?: string | undefined;
  /** The refs that may hold its edits, oldest first. */
  shelves: string[];
  /** The `Step` trailer that identifies the try's commit, even after a rebase. */
  step?: string | undefined;
  /** Absent until it has ended. */
  result?: ItemResult | undefined;
}

/** A question to a person, from the reading of a plan or from an item that is blocked. */
export interface StoredQuestion extends PlanQuestion {
  at: number;
  plan: string;
  /** The digests of the items that the question is about. */
  digests: string[];
  /** The run's notes when the question was asked. Different notes in a later run count as its answer. */
  notes?: string | undefined;
  /** The run and path of the question's latest approval request. */
  asked?: { runId: string; path: string };
}

/** A plan that has been delivered onto the branch, as its last run left it. */
export interface StoredPlan {
  at: number;
  name: string;
  goal?: string | undefined;
  /** The path to read the plan from again, if it is made of files. */
  path?: string | undefined;
  files: string[];
  /** The number of the GitHub issue that the plan came from. */
  issue?: number | undefined;
  /** The items that are still to do, and the plan's own criteria that no test proves. */
  left: ItemResult[];
  unproved: string[];
}

/** An item whose work is in a commit of the user's. */
export interface Merged {
  at: number;
  digest: string;
  commit: string;
}

/** The type of each kind of entry. `head`, `summary` and `review` each have a single entry, whose id is empty. */
interface Entries {
  head: { isOurs?: boolean; lastRun?: string | undefined };
  try: Try;
  question: StoredQuestion;
  /** By the plan's mark. */
  plan: StoredPlan;
  /** By a plan's mark, the digests of the items that have been read for questions. */
  read: string[];
  /** By the item's name. */
  merged: Merged;
  /** By the run's id. */
  usage: UsageTotals;
  /** By a run and an item's scope, the indexes in the `llm` list of the item's authors and checkers. */
  agents: { authors: number[]; checkers: number[] };
  summary: Summary & { tip: string };
  review: Review;
  /** By the waiver's id. The dashboard writes these, and no run does. */
  waiver: WaiverAnswer;
}

type Kind = keyof Entries;

/** An entry's store key, for a reader that has no repository. An empty `id` also gives the prefix of a kind. */
export const entryKey = (checkout: string, branch: string, kind: Kind, id = '') =>
  keyOf('branch', checkout, branch, kind, id);

/**
 * All that is known of a branch beyond its commits, from every run on it. Only the holder of the branch's lease writes it, so
 * it is read once.
 */
export class BranchRecord {
  readonly #entries = new Map<string, Map<string, unknown>>();

  private constructor(
    readonly store: Store,
    private readonly prefix: string,
  ) {}

  static async open(store: Store, repository: Repository, branch: string): Promise<BranchRecord> {
    await openFormat(store);
    const record = new BranchRecord(store, keyOf('branch', await checkoutId(repository.root), branch, ''));
    for await (const stored of scan(store, record.prefix)) {
      const [kind = '', id = ''] = stored.key.slice(record.prefix.length).split('/');
      record.#of(kind).set(decodeURIComponent(id), parseRecord(stored).value);
    }
    if (!record.get('head')) await importBranchFiles(record, repository, branch);
    return record;
  }

  get<K extends Kind>(kind: K, id = ''): Entries[K] | undefined {
    return this.#of(kind).get(id) as Entries[K] | undefined;
  }

  /** The entries of a kind, with their ids. Entries that have an `at` come oldest first. */
  all<K extends Kind>(kind: K): [id: string, entry: Entries[K]][] {
    const timeOf = (entry: unknown) => (entry as { at?: number }).at ?? 0;
    return [...this.#of(kind)].sort(([, a], [, b]) => timeOf(a) - timeOf(b)) as [string, Entries[K]][];
  }

  values<K extends Kind>(kind: K): Entries[K][] {
    return this.all(kind).map(([, entry]) => entry);
  }

  async set<K extends Kind>(kind: K, id: string, entry: Entries[K]): Promise<void> {
    this.#of(kind).set(id, entry);
    await commit(this.store, [put(this.prefix + keyOf(kind, id), entry)]);
  }

  /** Deletes the entries of a kind, or those that `which` picks. */
  async delete<K extends Kind>(kind: K, which: (entry: Entries[K]) => boolean = () => true): Promise<void> {
    for (const [id] of this.all(kind).filter(([, entry]) => which(entry))) {
      this.#of(kind).delete(id);
      await commit(this.store, [remove(this.prefix + keyOf(kind, id))]);
    }
  }

  #of(kind: string): Map<string, unknown> {
    const entries = this.#entries.get(kind) ?? new Map();
    this.#entries.set(kind, entries);
    return entries;
  }
}
