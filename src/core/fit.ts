import type { ZodType } from 'zod';
import { announced } from './announce.js';
import { fingerprint } from './hash.js';

const outputs = new WeakMap<ZodType, ZodType | undefined>();

/**
 * A schema for the output of `schema`, or `undefined` if JSON Schema cannot express it. A stored value has already been
 * parsed, so parsing it with `schema` again would apply each transform twice.
 */
async function outputOf(schema: ZodType): Promise<ZodType | undefined> {
  if (outputs.has(schema)) return outputs.get(schema);
  const { fromJSONSchema, toJSONSchema } = await announced(import('zod'));
  const output = unlessThrown(() => fromJSONSchema(toJSONSchema(schema, { io: 'output', unrepresentable: 'any' })));
  outputs.set(schema, output);
  return output;
}

/** Returns a predicate for whether a stored value, unchanged, matches the current output type of `schema`. */
export async function fitFor(schema: ZodType): Promise<(value: unknown) => boolean> {
  // Try the original schema too, since JSON Schema loses details such as a pattern's flags.
  const schemas = [await outputOf(schema), schema];
  return (value) =>
    schemas.some((each) => {
      const parsed = unlessThrown(() => each?.safeParse(value));
      return parsed?.success === true && fingerprint(parsed.data) === fingerprint(value);
    });
}

/** A stored value with the defaults that its schema has gained, or nothing if it cannot be made to fit. */
export async function refit<T>(schema: ZodType<T> | undefined, stored: unknown): Promise<{ value: T } | undefined> {
  if (!schema) return { value: stored as T };
  const output = (await outputOf(schema))?.safeParse(stored);
  if (output?.success) return { value: output.data as T };
  const once = await schema.safeParseAsync(stored);
  const twice = once.success ? await schema.safeParseAsync(once.data) : undefined;
  return twice?.success && fingerprint(twice.data) === fingerprint(once.data) ? { value: twice.data } : undefined;
}

function unlessThrown<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
