import { CountersignError } from '../core/errors.js';
import { hash } from '../core/hash.js';
import { parseRecord } from '../store/records.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';
import { keys } from './keys.js';

/** A value whose JSON is this long is stored under its hash. */
const BLOB_LENGTH = 1024;
/** A list under this key changes little between suspensions, so it is stored in chunks that the suspensions share. */
const CHUNKED = 'waiting';
const MAX_CHUNK_ITEMS = 32;

/**
 * Deduplicates the large strings, arrays and objects in a run's values. Each is stored once and replaced by
 * `{"$":"<hash>"}`. Keys that start with `$` are escaped with a second `$`. `{"$+":[...]}` stands for a list's chunks,
 * concatenated.
 */
export class Blobs {
  readonly #store: Store;
  readonly #runId: string;
  readonly #stored = new Set<string>();
  readonly #unsaved = new Map<string, string>();
  readonly #loaded = new Map<string, Promise<unknown>>();

  constructor(store: Store, runId: string) {
    this.#store = store;
    this.#runId = runId;
  }

  /** The JSON of an object or array. The blobs that it refers to are among the next `writes()`. */
  pack(value: object): string {
    if (Array.isArray(value)) return `[${value.map((item) => this.#packPart(item)).join(',')}]`;
    const properties: string[] = [];
    for (const [key, item] of Object.entries(value)) {
      if (item === undefined) continue;
      const isChunked = key === CHUNKED && Array.isArray(item) && item.length > 4;
      const json = isChunked ? this.#packChunks(item.map((each) => this.#packPart(each))) : this.#packPart(item);
      properties.push(`${JSON.stringify(key[0] === '$' ? `$${key}` : key)}:${json}`);
    }
    return `{${properties.join(',')}}`;
  }

  /** The same as `pack`, and quicker for the many records that are small and need no escaping. */
  packEvents(events: readonly object[]): string {
    const json = JSON.stringify(events);
    return json.length < BLOB_LENGTH && !json.includes('"$') ? json : this.pack(events);
  }

  writes(): StoreWrite[] {
    if (this.#unsaved.size === 0) return [];
    return Array.from(this.#unsaved, ([id, value]) => ({ type: 'put', key: keys.blob(this.#runId, id), value }));
  }

  /** Call once `writes()` has been committed. */
  saved(): void {
    if (this.#unsaved.size === 0) return;
    for (const id of this.#unsaved.keys()) this.#stored.add(id);
    this.#unsaved.clear();
  }

  /** Large parts are shared between the values that hold them, so copy one before changing it. */
  async unpack<T>(record: StoreRecord, trim = (packed: T) => packed): Promise<T> {
    const value = trim(parseRecord<T>(record).value);
    return record.value.includes('"$') ? ((await this.#expand(value)) as T) : value;
  }

  #packPart(value: unknown): string {
    const json = typeof value === 'object' && value !== null ? this.pack(value) : JSON.stringify(value);
    return json.length < BLOB_LENGTH ? json : this.#refer(json);
  }

  /** Chunk boundaries depend on item hashes, so adding or removing an item changes one chunk on each level. */
  #packChunks(parts: readonly string[], wrap = (items: readonly string[]) => `[${items.join(',')}]`): string {
    const chunks: string[] = [];
    let start = 0;
    for (const [index, part] of parts.entries()) {
      const size = index + 1 - start;
      if (index < parts.length - 1 && size < MAX_CHUNK_ITEMS && (size < 2 || hash(part) >= '4')) continue;
      chunks.push(this.#refer(wrap(parts.slice(start, index + 1))));
      start = index + 1;
    }
    return chunks.length === 1
      ? (chunks[0] as string)
      : this.#packChunks(chunks, (items) => `{"$+":[${items.join(',')}]}`);
  }

  #refer(json: string): string {
    const id = hash(json);
    if (!this.#stored.has(id)) this.#unsaved.set(id, json);
    return `{"$":"${id}"}`;
  }

  async #expand(value: unknown): Promise<unknown> {
    if (typeof value !== 'object' || value === null) return value;
    if ('$' in value) return this.#load(String(value.$));
    if ('$+' in value) return ((await this.#expand(value['$+'])) as unknown[][]).flat();
    const entries: [string, unknown][] = [];
    for (const [key, item] of Object.entries(value)) {
      entries.push([key[0] === '$' ? key.slice(1) : key, typeof item === 'object' ? await this.#expand(item) : item]);
    }
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  #load(id: string): Promise<unknown> {
    const load = async () => {
      const key = keys.blob(this.#runId, id);
      const record = await this.#store.get(key);
      if (!record || hash(record.value) !== id) {
        throw new CountersignError('store', `The store is damaged: the record "${key}" is missing or altered.`);
      }
      this.#stored.add(id);
      return this.unpack(record);
    };
    const loading = this.#loaded.get(id) ?? load();
    this.#loaded.set(id, loading);
    return loading;
  }
}
