const FILLER = /^(?:\d+[a-z]?|story|spec|md|a|an|and|the|of|for|to|with|in|on)$/;

/** The words of a title or a slug that say what it is about. */
export function wordsOf(text: string): string[] {
  const words =
    text
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return [...new Set(words.filter((word) => !FILLER.test(word)))];
}

/** The fraction of the shorter name's words that the other name has too, since slugs are often truncated. */
export function likeness(a: string, b: string): number {
  const [ours, theirs] = [wordsOf(a), wordsOf(b)];
  return ours.filter((word) => theirs.includes(word)).length / (Math.min(ours.length, theirs.length) || 1);
}

/** How well two lists of stories agree on what each id stands for. */
export function agreement(a: readonly { id: string; title: string }[], b: typeof a): number {
  const scores = a.map(({ id, title }) =>
    Math.max(0, ...b.filter((other) => other.id === id).map((other) => likeness(title, other.title))),
  );
  return scores.reduce((sum, score) => sum + score, 0);
}

/** The candidates that tie for the highest score, in their original order. */
export function best<T>(candidates: readonly T[], score: (candidate: T) => number | boolean): T[] {
  const scores = candidates.map((candidate) => Number(score(candidate)));
  const top = Math.max(...scores);
  return candidates.filter((_, index) => scores[index] === top);
}

/** A story's file name without the extension, such as `1-2-sign-in`. */
export function slugOf(id: string, title: string): string {
  return (
    `${id} ${title}`
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join('-')
      .slice(0, 60) ?? id
  );
}
