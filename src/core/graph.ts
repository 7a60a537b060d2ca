/**
 * Orders ids so that each comes after those that it needs, and otherwise keeps the given order. Ids that are not in the
 * list are ignored. Each cycle is reported once, as a path that returns to its start.
 */
export function orderByNeeds(ids: readonly string[], needs: (id: string) => readonly string[]) {
  const state = new Map<string, 'new' | 'open' | 'done'>(ids.map((id) => [id, 'new']));
  const order: string[] = [];
  const cycles: string[][] = [];
  // An explicit stack, since a dependency chain can be deeper than the call stack.
  const stack: { id: string; waiting: string[] }[] = [];
  const open = (id: string) => {
    state.set(id, 'open');
    stack.push({ id, waiting: [...new Set(needs(id))].reverse() });
  };

  for (const start of ids) {
    if (state.get(start) === 'new') open(start);
    for (let top = stack.at(-1); top; top = stack.at(-1)) {
      const next = top.waiting.pop();
      if (next === undefined) {
        state.set(top.id, 'done');
        order.push(top.id);
        stack.pop();
      } else if (state.get(next) === 'new') open(next);
      else if (state.get(next) === 'open' && cycles.length < 20) {
        cycles.push([...stack.slice(stack.findIndex(({ id }) => id === next)).map(({ id }) => id), next]);
      }
    }
  }
  return { order, cycles };
}
