import { orderByNeeds } from '../core/graph.js';
import { groupBy } from './group-by.js';

/** A dependency: item `of` needs item `on`. `place` is the file and line that state it. */
export interface Need {
  of: string;
  on: string;
  place: string;
  /** Inferred from a sentence or an arrow, and so possibly misread. */
  isInferred: boolean;
}

/** Leaves out the inferred needs that close a cycle, with a warning. `ids` are in the order of the file. */
export function withoutFalseCycles(ids: readonly string[], needs: readonly Need[], warnings: string[]): Need[] {
  const stated = needs.filter(({ isInferred }) => !isInferred);
  const told = new Set<string>();
  let kept = [...needs];
  // Break cycles by file order first. Any that remain have an explicit dependency against that order, which wins.
  for (const order of [ids, sorted(ids, stated)]) {
    const rank = new Map(order.map((id, index) => [id, index]));
    const knots = componentsOf(ids, kept);
    kept = kept.filter(({ of, on, place, isInferred }) => {
      if (!isInferred || knots.get(of) !== knots.get(on) || (rank.get(on) ?? 0) <= (rank.get(of) ?? 0)) return true;
      told.add(`${place}: This reads as if ${of} needs ${on}, which would close a cycle, so it is ignored.`);
      return false;
    });
  }
  for (const warning of told) warnings.push(warning);
  return kept;
}

function sorted(ids: readonly string[], needs: readonly Need[]): string[] {
  const byItem = groupBy(needs, ({ of }) => of);
  return orderByNeeds(ids, (id) => byItem.get(id)?.map(({ on }) => on) ?? []).order;
}

/** Maps each item to the root of its strongly connected component (Kosaraju's algorithm). */
function componentsOf(ids: readonly string[], needs: readonly Need[]): Map<string, string> {
  const waiting = groupBy(needs, ({ on }) => on);
  const knots = new Map<string, string>();
  for (const root of sorted(ids, needs).reverse()) {
    const reached = [root];
    for (const id of reached) {
      if (knots.has(id)) continue;
      knots.set(id, root);
      for (const { of } of waiting.get(id) ?? []) reached.push(of);
    }
  }
  return knots;
}
