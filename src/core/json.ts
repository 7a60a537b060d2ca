import { CountersignError } from './errors.js';

const MAX_DEPTH = 256;

/**
 * A copy of `value` as it will come back from storage. Refuses what JSON would silently change, such as a Date or
 * NaN. A property set to `undefined` is dropped, and `undefined` itself is allowed.
 */
export function cloneJson<T>(value: T, what: string): T {
  const trail: (string | number)[] = [];
  const ancestors = new Set<object>();

  function refuse(found: string): never {
    const place = trail.slice(0, 12).map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`));
    const where = trail.length ? ` at ${place.join('')}` : '';
    throw new CountersignError('invalid-step', `${what} holds ${found}${where}, which JSON cannot carry.`);
  }

  function copyAt(key: string | number, item: unknown): unknown {
    trail.push(key);
    const copied = copy(item);
    trail.pop();
    return copied;
  }

  function copy(item: unknown): unknown {
    if (item === null || typeof item === 'string' || typeof item === 'boolean') return item;
    // Adding 0 turns -0 into the 0 that JSON would bring back.
    if (typeof item === 'number') return Number.isFinite(item) ? item + 0 : refuse(String(item));
    if (typeof item !== 'object') return refuse(item === undefined ? 'undefined' : `a ${typeof item}`);
    if (ancestors.has(item)) refuse('a circular reference');
    if (ancestors.size >= MAX_DEPTH) refuse(`more than ${MAX_DEPTH} levels of nesting`);
    if (!Array.isArray(item) && !isPlain(item)) refuse(`an instance of ${item.constructor?.name || 'a class'}`);

    ancestors.add(item);
    const copied = Array.isArray(item)
      ? Array.from(item, (element, index) => copyAt(index, element))
      : Object.fromEntries(
          Object.entries(item)
            .filter(([, property]) => property !== undefined)
            .map(([key, property]) => [key, copyAt(key, property)]),
        );
    ancestors.delete(item);
    return copied;
  }

  return value === undefined ? value : (copy(value) as T);
}

/** Also true of another realm's plain objects, such as those of Jest's sandbox. */
function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The value of a JSON text, or nothing if it is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
