import { hash } from '../../core/hash.js';
import { oneLine } from '../../core/text.js';
import type { CheckedItem, CheckedPlan } from '../../plan/read-plan.js';

/** What changes in a line when a plan is ticked, renumbered or reformatted, and asks for nothing new. */
const LAYOUT = [
  /^[#*\s]*status[:*\s]+(?:backlog|draft|approved|ready[ -]for[ -]\w+|in[ -]?progress|review|done)[*\s]*$/gim,
  /\((?:depends on|blocked by|after task) (?:[A-Z-]*[\d.]+|tasks?|and|[, ])+\)/gi,
  /^[ \t>#]*(?:(?:[-*+•]|\d+[.)]) +)?(?:\[[^\]\n]{0,3}\]\*? *)?\**(?:(?:phase|task|step) \d[\d.]*:?|T\d+\b|\d+[.):](?= ))?/gim,
  /\*\*/g,
];
const NO_CRITERIA = '-';
/** The share of their words that two wordings of an item have in common. */
const REWORDED = 0.6;

/** A line's dotted number is layout only where it counts the item's own tasks, as 2.1 does in item 2. */
function withoutLayout(text: string, id: string): string {
  const lines = LAYOUT.reduce((rest, layout) => rest.replace(layout, ''), text).split('\n');
  const unnumbered = (line: string) =>
    /^ *(\d+)(?:\.\d+)+\.? /.exec(line)?.[1] === id.split('.')[0] ? line.replace(/[\d.]+/, '') : line;
  return oneLine(lines.map(unnumbered).join(' '));
}

const short = (text: string) => hash(text).slice(0, 10);

/** All that a plan says of an item by itself. */
export function wordsOf({ id, title, text, tasks }: CheckedItem): string {
  return withoutLayout([title, text ?? '', ...tasks.map((task) => task.text)].join('\n'), id);
}

/** Stands for an item of a plan whatever its id, which may be a mere position. Two may have one title. */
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

/** Whether work on one wording does for another. Criteria that have passed to a later item ask for nothing more. */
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
 * How close two wordings of one item are, or 0 if they are of two items. One has all the words of the other, or they share most. Two
 * that name code, and none of the same, are about different things however alike they read.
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

/** An item's criteria, without those that a later one of `open` shares: only that one can complete them. */
export function dueCriteria(item: CheckedItem, open: readonly CheckedItem[]): string[] {
  const dependents = new Map<string, CheckedItem[]>();
  for (const other of open)
    for (const need of other.needs) if (!dependents.get(need)?.push(other)) dependents.set(need, [other]);
  const later = new Set(dependents.get(item.id));
  for (const each of later) for (const next of dependents.get(each.id) ?? []) later.add(next);
  const shared = new Set([...later].flatMap(({ criteria }) => criteria));
  return item.criteria.filter((criterion) => !shared.has(criterion));
}
