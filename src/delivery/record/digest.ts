import { hash } from '../../core/hash.js';
import { oneLine } from '../../core/text.js';
import type { CheckedItem, CheckedPlan } from '../../plan/read-plan.js';

/** Patterns for the text that changes when a plan is ticked, renumbered or reformatted, and is no new requirement. */
const LAYOUT = [
  /^[#*\s]*status[:*\s]+(?:backlog|draft|approved|ready[ -]for[ -]\w+|in[ -]?progress|review|done)[*\s]*$/gim,
  /\((?:depends on|blocked by|after task) (?:[A-Z-]*[\d.]+|tasks?|and|[, ])+\)/gi,
  /^[ \t>#]*(?:(?:[-*+•]|\d+[.)]) +)?(?:\[[^\]\n]{0,3}\]\*? *)?\**(?:(?:phase|task|step) \d[\d.]*:?|T\d+\b|\d+[.):](?= ))?/gim,
  /\*\*/g,
];
const NO_CRITERIA = '-';
/** The share of words that two texts must have in common to count as wordings of one item. */
const REWORDED = 0.6;

/** A line's dotted number is layout only where it counts the item's own tasks, as 2.1 does in item 2. */
function withoutLayout(text: string, id: string): string {
  const lines = LAYOUT.reduce((rest, layout) => rest.replace(layout, ''), text).split('\n');
  const unnumbered = (line: string) =>
    /^ *(\d+)(?:\.\d+)+\.? /.exec(line)?.[1] === id.split('.')[0] ? line.replace(/[\d.]+/, '') : line;
  return oneLine(lines.map(unnumbered).join(' '));
}

const short = (text: string) => hash(text).slice(0, 10);

/** An item's title, text and tasks on one line, without layout. */
export function wordsOf({ id, title, text, tasks }: CheckedItem): string {
  return withoutLayout([title, text ?? '', ...tasks.map((task) => task.text)].join('\n'), id);
}

/**
 * An item's name: a hash that identifies it without its id, which may be only a position. `repeat` tells apart items
 * with the same title.
 */
export const nameFor = (mark: string, title: string, repeat = 0) => short(`${mark}\n${title}\n${repeat}`);

/** By its id, each item's digest: its name, and the hashes of its words and of the criteria that it must prove. */
export function digestsOf({ items }: CheckedPlan, mark: string): Map<string, string> {
  const seen = new Map<string, number>();
  return new Map(
    items.map((item) => {
      const repeat = seen.get(item.title) ?? 0;
      seen.set(item.title, repeat + 1);
      const criteria = dueCriteria(item, items)
        .map((criterion) => withoutLayout(criterion, item.id))
        .join('\n');
      const parts = [nameFor(mark, item.title, repeat), short(wordsOf(item)), criteria ? short(criteria) : NO_CRITERIA];
      return [item.id, parts.join(' ')];
    }),
  );
}

export const nameIn = (digest: string) => digest.split(' ')[0] ?? '';

/**
 * Whether work on the digest `delivered` satisfies `wanted`. It still does if the criteria have all moved to a later
 * item.
 */
export function covers(delivered: string, wanted: string): boolean {
  return delivered.startsWith(wanted.endsWith(NO_CRITERIA) ? wanted.slice(0, -1) : wanted);
}

const wordsIn = (text: string) => new Set(text.toLowerCase().match(/[\p{L}\p{N}]+/gu));

/** The share of their words that two texts have in common. */
export function likeness(first: string, second: string): number {
  const [a, b] = [wordsIn(first), wordsIn(second)];
  const shared = [...a].filter((word) => b.has(word)).length;
  return shared / (a.size + b.size - shared || 1);
}

/**
 * How similar two wordings of one item are, or 0 for different items. They match if one has all the other's words or
 * they share most, unless both name code in backticks and have no such name in common.
 */
export function asRewording(first: string, second: string): number {
  const [a = [], b = []] = [first, second].map((text) =>
    Array.from(text.matchAll(/`[^`\p{L}]*([\p{L}\p{N}_]+)[^`]*`/gu), ([, name]) => name),
  );
  if (a.length > 0 && b.length > 0 && !a.some((name) => b.includes(name))) return 0;
  const [fewer = [], more = []] = [first, second].map((text) => [...wordsIn(text)]).sort((x, y) => x.length - y.length);
  const score = likeness(first, second);
  return score >= REWORDED || (fewer.length > 1 && fewer.every((word) => more.includes(word))) ? score : 0;
}

/** An item's criteria, without those that it shares with a dependent item in `open`, which alone can complete them. */
export function dueCriteria(item: CheckedItem, open: readonly CheckedItem[]): string[] {
  const dependents = new Map<string, CheckedItem[]>();
  for (const other of open)
    for (const need of other.needs) if (!dependents.get(need)?.push(other)) dependents.set(need, [other]);
  const later = new Set(dependents.get(item.id));
  for (const each of later) for (const next of dependents.get(each.id) ?? []) later.add(next);
  const shared = new Set([...later].flatMap(({ criteria }) => criteria));
  return item.criteria.filter((criterion) => !shared.has(criterion));
}
