import { hash } from '../core/hash.js';
import { keyOf } from './records.js';
import type { Store } from './store.js';

/** How many characters of each text are indexed. */
const TEXT_LENGTH = 1000;
const PAGE = 64;
const UUID = /\b([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g;
/** These scripts put no spaces between words, so each letter counts as one. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** The words of a text, in order. A UUID counts as one word: its first eight characters, which listings show. */
export function wordsIn(text: string): string[] {
  const plain = text.slice(0, TEXT_LENGTH).normalize('NFKC').toLowerCase();
  return (
    plain
      .replace(UUID, '$1')
      .replace(UNSPACED, ' $& ')
      .match(/[\p{L}\p{N}\p{M}]+/gu) ?? []
  );
}

/** The index key prefix for each of the first `limit` distinct words. Words are hashed, so no key reveals one. */
export function wordPrefixes(index: string, texts: readonly (string | undefined)[], limit: number): string[] {
  const words = new Set(texts.flatMap((text) => wordsIn(text ?? '')));
  return [...words].slice(0, limit).map((word) => keyOf('words', index, hash(word).slice(0, 12), ''));
}

/** Yields, in order, the key suffixes that exist under all the prefixes. A leapfrog join skips the others. */
export async function* commonEndings(store: Store, prefixes: readonly string[], after = ''): AsyncGenerator<string> {
  const seekers = prefixes.map((prefix) => seeker(store, prefix));
  for (let wanted = after, isPast = true, agreed = 0, turn = 0; ; turn++) {
    const found = await seekers[turn % seekers.length]?.(wanted, isPast);
    if (found === undefined) return;
    agreed = found === wanted ? agreed + 1 : 1;
    wanted = found;
    isPast = agreed === seekers.length;
    if (isPast) yield found;
  }
}

/**
 * Returns a function that finds the first key suffix at, or past, `from`. Calls come in ascending order, so it caches
 * the page.
 */
function seeker(store: Store, prefix: string) {
  let page: string[] = [];
  let hasMore = true;
  return async (from: string, isPast: boolean): Promise<string | undefined> => {
    const fits = (ending: string) => (isPast ? ending > from : ending >= from);
    // `list` takes only an exclusive bound, and `from` without its last character sorts just before `from`.
    let after = isPast ? from : from.slice(0, -1);
    while (hasMore && !page.some(fits)) {
      const records = await store.list({ prefix, after: after ? prefix + after : undefined, limit: PAGE });
      page = records.map(({ key }) => key.slice(prefix.length));
      hasMore = page.length === PAGE;
      after = page.at(-1) ?? after;
    }
    return page.find(fits);
  };
}
