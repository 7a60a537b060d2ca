export function plural(count: number, singular: string, many = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : many}`;
}

/** The first few names, and how many more there are. */
export function listed(names: readonly string[], limit = 20): string {
  return names.slice(0, limit).join(', ') + (names.length > limit ? `, and ${names.length - limit} more` : '');
}

export function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}

/** Breaks a paragraph at spaces into lines of at most `width` characters, unless a word is longer. */
export function wrap(text: string, width: number): string[] {
  return oneLine(text).match(new RegExp(String.raw`\S(?:.{0,${width - 2}}\S)?(?= |$)|\S+`, 'gu')) ?? [];
}

/** One line of at most `limit` characters, for quoting in a message. */
export function excerpt(text: string, limit = 80): string {
  const line = oneLine(text.slice(0, limit * 4));
  return line.length <= limit ? line : `${line.slice(0, limit - 1).trimEnd()}…`;
}

/** The candidate that takes the fewest edits to reach from `word`, ignoring case. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  let best: { candidate: string; distance: number } | undefined;
  for (const candidate of candidates) {
    const distance = editDistance(word.slice(0, 100).toLowerCase(), candidate.toLowerCase());
    if (!best || distance < best.distance) best = { candidate, distance };
  }
  return best?.candidate;
}

/** ` Did you mean "x"?`, or nothing when there is no candidate. */
export function suggestion(word: string, candidates: Iterable<string>): string {
  const match = nearest(word, candidates);
  return match === undefined ? '' : ` Did you mean "${match}"?`;
}

function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let i = 0; i < from.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < to.length; j++) {
      const replace = (row[j] ?? 0) + (from[i] === to[j] ? 0 : 1);
      next.push(Math.min(replace, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[to.length] ?? 0;
}

/** The start and the end of a text, in about `limit` characters. Tools say what failed first, and sum up last. */
export function clip(text: string, limit: number): string {
  const trimmed = text.trim();
  if (trimmed.length <= limit) return trimmed;
  return `${trimmed.slice(0, limit / 2)}\n[${trimmed.length - limit} characters left out]\n${trimmed.slice(-limit / 2)}`;
}

/** Formats a duration in the largest unit that fits, such as `340 ms` or `2.5 h`. */
export function duration(ms: number): string {
  const units = [
    ['d', 86_400_000],
    ['h', 3_600_000],
    ['min', 60_000],
    ['s', 1000],
  ] as const;
  const [unit, size] = units.find(([, each]) => ms >= each) ?? ['ms', 1];
  return `${Number((ms / size).toFixed(ms / size < 10 && size > 1 ? 1 : 0))} ${unit}`;
}
