import { z } from 'zod';

/** Models write `null` for what they leave out. */
export const optional = (description: string) =>
  z.preprocess((value) => value || undefined, z.string().describe(`${description}, or an empty string`).optional());

export const listOf = <T>(item: z.ZodType<T>) =>
  z.preprocess((value) => value ?? [], z.array(item).optional()).transform((list) => list ?? []);

/**
 * An object schema that declares every field required, since providers only then enforce it and keep its order. Parsing
 * still accepts a missing optional field.
 */
export const asking = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.object(shape).meta({ required: Object.keys(shape) });
