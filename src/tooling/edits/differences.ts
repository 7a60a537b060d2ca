import { diffArrays } from 'diff';
import type { Code } from '../../syntax/code.js';
import type { Language } from '../../syntax/language.js';

/** A smallest place where two trees differ. An addition has no `before`, and a removal no `after`. */
export interface Difference {
  before?: Code | undefined;
  after?: Code | undefined;
  /** The nodes above it in the new tree, outermost first. */
  above: readonly Code[];
}

/** How far to look for what a changed statement or row has become. */
const LOOKAHEAD = 30;

/** The smallest differences between two trees. A node that `isWhole` accepts is compared as a unit. */
export function differences(old: Code, now: Code, language: Language, isWhole: (code: Code) => boolean): Difference[] {
  const found: Difference[] = [];
  const isUnordered = ({ type }: Code) => language.lists.includes(type) || language.records.includes(type);

  function compare(before: Code, after: Code, above: readonly Code[]): void {
    if (before.id === after.id) return;
    const inside = [...above, after];
    const hasParts = before.children.length + after.children.length > 0;
    if (before.type !== after.type || !hasParts || isWhole(before) || isWhole(after))
      found.push({ before, after, above });
    else if (
      before.children.length === after.children.length &&
      !isUnordered(after) &&
      !language.blocks.includes(after.type)
    )
      for (const [index, child] of before.children.entries()) compare(child, after.children[index] as Code, inside);
    else {
      const gaps = isUnordered(after)
        ? unorderedGaps(before.children, after.children)
        : orderedGaps(before.children, after.children);
      // Only the order differs, which matters in a list and not in a record.
      if (gaps.every((gap) => gap.flat().length === 0) && language.lists.includes(after.type))
        found.push({ before, after, above });
      for (const [removed, added] of gaps) pairUp(removed, added, inside);
    }
  }

  function pairUp(removed: readonly Code[], added: Code[], above: readonly Code[]): void {
    const isOneForOne = removed.length === added.length;
    for (const before of removed) {
      const scores = added.slice(0, LOOKAHEAD).map((after) => likeness(before, after));
      const best = Math.max(0, ...scores);
      const [after] = best > 0 || isOneForOne ? added.splice(Math.max(0, scores.indexOf(best)), 1) : [];
      if (after) compare(before, after, above);
      else found.push({ before, above });
    }
    for (const after of added) found.push({ after, above });
  }

  compare(old, now, []);
  return found;
}

type Gap = [removed: Code[], added: Code[]];

function orderedGaps(old: readonly Code[], now: readonly Code[]): Gap[] {
  const parts = diffArrays([...old], [...now], { comparator: (a, b) => a.id === b.id, maxEditLength: 2000 });
  if (!parts) return [[[...old], [...now]]];
  const gaps: Gap[] = [[[], []]];
  for (const { added, removed, value } of parts) {
    if (added || removed) gaps.at(-1)?.[added ? 1 : 0].push(...value);
    else gaps.push([[], []]);
  }
  return gaps;
}

function unorderedGaps(old: readonly Code[], now: readonly Code[]): Gap[] {
  const [oldIds, newIds] = [old, now].map((side) => new Set(side.map(({ id }) => id)));
  return [[old.filter(({ id }) => !newIds?.has(id)), now.filter(({ id }) => !oldIds?.has(id))]];
}

/** How much two nodes have in common, from 0 to 1. */
export function likeness(a: Code, b: Code): number {
  if (a.id === b.id) return 1;
  if (a.type !== b.type || a.children.length === 0 || b.children.length === 0) return 0;
  const ids = new Set(b.children.map(({ id }) => id));
  const shared = a.children.map((child, index) =>
    ids.has(child.id) ? 1 : likeness(child, b.children[index] ?? { ...child, id: -1, type: '' }),
  );
  return shared.reduce((sum, each) => sum + each, 0) / Math.max(a.children.length, b.children.length);
}
