import { hash } from '../core/hash.js';
import { expectOption } from '../core/options.js';
import { expectStore } from '../store/format.js';
import { ascending, keyOf } from '../store/records.js';
import type { Store, StoreRecord, StoreWrite } from '../store/store.js';

/** A registered symbol, so that another copy of the package can read the property too. */
const PLACE = Symbol.for('countersign.prefixStore');

/** Matches the keys that give a worker something to do, and captures their workflow and due time. */
const WORK = /^(?:ready\/([^/]+)|(?:timers|outbox)\/([^/]+)\/(\d+))\//;

/**
 * An isolated store inside `store`, such as for one tenant. No prefix can reach the records of another, even if one
 * starts with the other. It costs nothing to make, so make one for each request.
 */
export function prefixStore(store: Store, prefix: string): Store {
  expectStore(store);
  expectOption(
    typeof prefix === 'string' && /^[^\p{Cs}]{1,200}$/u.test(prefix),
    'prefix',
    '1 to 200 characters',
    prefix,
  );
  const start = keyOf('prefix', prefix, '');
  const within = (record: StoreRecord) => ({ ...record, key: record.key.slice(start.length) });

  /** Mirrors a work key into the shared `due` index in the same commit, so that a worker can skip idle tenants. */
  function mirrored(write: StoreWrite): StoreWrite[] {
    const [, ready, workflow = ready, at = ascending(0)] = WORK.exec(write.key) ?? [];
    if (!workflow || write.type === 'check') return [];
    const key = `due/${workflow}/${keyOf(at, prefix, hash(write.key))}`;
    return [write.type === 'put' ? { type: 'put', key, value: '1' } : { type: 'delete', key }];
  }

  const prefixed: Store = {
    async get(key) {
      const record = await store.get(start + key);
      return record && within(record);
    },
    async list({ prefix: inner, after, limit }) {
      return (
        await store.list({ prefix: start + inner, after: after === undefined ? undefined : start + after, limit })
      ).map(within);
    },
    commit: (writes) =>
      store.commit([...writes.map((write) => ({ ...write, key: start + write.key })), ...writes.flatMap(mirrored)]),
  };
  return Object.defineProperty(prefixed, PLACE, { value: { base: store, prefix } });
}

/** The underlying store and the prefix of a prefixed store. Any other store is its own base. */
export function placeOf(store: Store): { base: Store; prefix?: string } {
  return (store as { [PLACE]?: { base: Store; prefix: string } })[PLACE] ?? { base: store };
}

export function isSameStore(a: Store, b: Store): boolean {
  const [first, second] = [placeOf(a), placeOf(b)];
  return (
    a === b || (first.prefix !== undefined && first.prefix === second.prefix && isSameStore(first.base, second.base))
  );
}

/** The prefixes that have work due for a workflow. `onNextTimer` is called with the next due time. */
export async function duePrefixes(
  base: Store,
  workflow: string,
  onNextTimer?: (at: number) => void,
): Promise<Set<string>> {
  const [index, limit, now] = [keyOf('due', workflow, ''), 64, Date.now()];
  const due = new Set<string>();
  for (let after: string | undefined; ; ) {
    const page = await base.list({ prefix: index, after, limit });
    for (const { key } of page) {
      const [at, prefix = ''] = key.slice(index.length).split('/');
      if (Number(at) > now) {
        onNextTimer?.(Number(at));
        return due;
      }
      due.add(decodeURIComponent(prefix));
      // One key is enough to find a tenant, so the next page skips its other keys with this due time.
      after = `${index}${at}/${prefix}/~`;
    }
    if (page.length < limit) return due;
  }
}
