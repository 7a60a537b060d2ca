import { z } from 'zod';

/** Models write `null` for what they leave out. */
export const optional = (description: string) =>
  z.preprocess((value) => value || undefined, z.string().describe(`${description}, or an empty string`).optional());

export const listOf = <T>(item: z.ZodType<T>) =>
  z.preprocess((value) => value ?? [], z.array(item).optional()).transform((list) => list ?? []);

/** Providers enforce a schema, and keep its order, only when it requires every field. Reading still forgives a missing one. */
export const asking = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.object(shape).meta({ required: Object.keys(shape) });
