import type { LimitFunction } from 'p-limit';

/**
 * Acquires a slot under each concurrency limit, and resolves to the function that releases them. Inner limits come
 * first, so that a step which waits for its own batch does not hold a slot that another batch could use.
 */
export async function takeSlots(limits: readonly LimitFunction[]): Promise<() => void> {
  const held: (() => void)[] = [];
  for (const limit of limits) {
    held.push(await new Promise((taken) => void limit(() => new Promise<void>((free) => taken(free)))));
  }
  return () => {
    for (const free of held) free();
  };
}
