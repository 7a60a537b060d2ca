import type { ListQuery, Store, StoreRecord, StoreWrite } from './store.js';

/** A {@link Store} that lasts as long as the process: for tests, and for scripts that need no resuming. */
export class InMemoryStore implements Store {
  readonly #records = new Map<string, StoreRecord>();
  readonly #keys: string[] = [];

  async get(key: string): Promise<StoreRecord | undefined> {
    const record = this.#records.get(key);
    return record && { ...record };
  }

  async list({ prefix, after, limit }: ListQuery): Promise<StoreRecord[]> {
    let index = this.#firstAtOrAfter(after !== undefined && compare(after, prefix) > 0 ? after : prefix);
    if (after !== undefined && this.#keys[index] === after) index++;
    const page: StoreRecord[] = [];
    for (; page.length < limit; index++) {
      const key = this.#keys[index];
      const record = key?.startsWith(prefix) && this.#records.get(key);
      if (!record) break;
      page.push({ ...record });
    }
    return page;
  }

  async commit(writes: readonly StoreWrite[]): Promise<boolean> {
    const versionOf = (key: string) => this.#records.get(key)?.version ?? 0;
    if (writes.some(({ key, expect }) => expect !== undefined && expect !== versionOf(key))) return false;

    for (const write of writes) {
      const { key } = write;
      const version = versionOf(key);
      if (write.type === 'put') {
        if (version === 0) this.#keys.splice(this.#firstAtOrAfter(key), 0, key);
        this.#records.set(key, { key, value: write.value, version: version + 1 });
      } else if (write.type === 'delete' && version > 0) {
        this.#keys.splice(this.#firstAtOrAfter(key), 1);
        this.#records.delete(key);
      }
    }
    return true;
  }

  #firstAtOrAfter(key: string): number {
    let low = 0;
    let high = this.#keys.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compare(this.#keys[middle] ?? '', key) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Code point order, which is UTF-8's byte order. JavaScript's `<` differs from it above U+FFFF. */
function compare(a: string, b: string): number {
  let index = 0;
  while (index < a.length && a.charCodeAt(index) === b.charCodeAt(index)) index++;
  return (a.codePointAt(index) ?? -1) - (b.codePointAt(index) ?? -1);
}
