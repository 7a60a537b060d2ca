import { hash } from '../core/hash.js';
import { keyOf } from './records.js';
import type { Store } from './store.js';

/** In characters, of each text. */
const TEXT_LENGTH = 1000;
const PAGE = 64;
const UUID = /\b([\da-f]{8})(?:-[\da-f]{4}){3}-[\da-f]{12}\b/g;
/** These scripts put no spaces between words, so each letter counts as one. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** The words of a text, in order. A UUID is one word, the short form that lists show. */
export function wordsIn(text: string): string[] {
  const plain = text.slice(0, TEXT_LENGTH).normalize('NFKC').toLowerCase();
  return (
    plain
      .replace(UUID, '$1')
      .replace(UNSPACED, ' $& ')
      .match(/[\p{L}\p{N}\p{M}]+/gu) ?? []
  );
}

/** For each of the first `limit` different words, the prefix of the keys that list what has it. No key spells a word out. */
export function wordPrefixes(index: string, texts: readonly (string | undefined)[], limit: number): string[] {
  const words = new Set(texts.flatMap((text) => wordsIn(text ?? '')));
  return [...words].slice(0, limit).map((word) => keyOf('words', index, hash(word).slice(0, 12), ''));
}

/** The endings that keys have under every one of the prefixes, in order. It leaps over those that another prefix lacks. */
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

/** Finds the first ending from, or past, a given one. It is asked in rising order, so it keeps the rest of each page. */
function seeker(store: Store, prefix: string) {
  let page: string[] = [];
  let hasMore = true;
  return async (from: string, isPast: boolean): Promise<string | undefined> => {
    const fits = (ending: string) => (isPast ? ending > from : ending >= from);
    // A store lists only past a key, and `from` without its last letter sorts just before it.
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
