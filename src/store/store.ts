/** A stored string. Its version is 1 when it is created, and rises by 1 with each put. */
export interface StoreRecord {
  key: string;
  value: string;
  version: number;
}

/** One page of the keys that start with `prefix`. */
export interface ListQuery {
  prefix: string;
  /** Only keys that sort after this one. */
  after?: string;
  limit: number;
}

/**
 * One part of a commit. `expect` is the version that the record must have, where 0 means that it must not exist.
 * Without `expect`, the write is unconditional. `sync` marks what a person has been told is stored, such as a decision: a store
 * that does not always wait for the disk must do so for its commit.
 */
export type StoreWrite =
  | { type: 'put'; key: string; value: string; expect?: number; sync?: boolean }
  | { type: 'delete'; key: string; expect?: number }
  | { type: 'check'; key: string; expect: number };

/**
 * Where runs, approvals and memory live: an ordered map with atomic, conditional commits. `checkStore` in
 * `countersign/testing` tests an implementation.
 */
export interface Store {
  get(key: string): Promise<StoreRecord | undefined>;
  /** Records in the bytewise order of their UTF-8 keys. Fewer than `limit` means that there are no more. */
  list(query: ListQuery): Promise<StoreRecord[]>;
  /**
   * Applies every write and resolves to true, or applies none and resolves to false because an `expect` was not met.
   * Commits that touch the same keys must behave as if they ran one after another. No key appears twice, and a commit may
   * have thousands of writes. It may throw when the outcome is unknown: the caller then reads again.
   */
  commit(writes: readonly StoreWrite[]): Promise<boolean>;
}
