import type { ZodType } from 'zod';
import { announced } from './announce.js';
import { fingerprint } from './hash.js';

const outputs = new WeakMap<ZodType, ZodType | undefined>();

/**
 * Makes the test of whether a stored value has the type that `schema` gives now. The value has been through a schema already,
 * so parsing it again would apply each transform twice. It is checked against the schema's output instead.
 */
export async function fitFor(schema: ZodType): Promise<(value: unknown) => boolean> {
  if (!outputs.has(schema)) {
    const { fromJSONSchema, toJSONSchema } = await announced(import('zod'));
    outputs.set(
      schema,
      unlessThrown(() => fromJSONSchema(toJSONSchema(schema, { io: 'output', unrepresentable: 'any' }))),
    );
  }
  // JSON Schema cannot say everything, such as a pattern's flags. A value that parses to itself fits too.
  const parsesToItself = (value: unknown) => {
    const parsed = unlessThrown(() => schema.safeParse(value));
    return parsed?.success === true && fingerprint(parsed.data) === fingerprint(value);
  };
  return (value) => outputs.get(schema)?.safeParse(value).success === true || parsesToItself(value);
}

/** A stored value with the defaults that its schema has gained, or nothing if it cannot be made to fit. */
export async function refit<T>(schema: ZodType<T> | undefined, stored: unknown): Promise<{ value: T } | undefined> {
  if (!schema || (await fitFor(schema))(stored)) return { value: stored as T };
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
