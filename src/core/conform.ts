import type { ZodType } from 'zod';
import { announced } from './announce.js';
import { invalid } from './errors.js';

/** Parses `value` with the schema, if any. The error starts with `complaint`, and lists each invalid path. */
export async function conform<T>(schema: ZodType<T> | undefined, value: unknown, complaint: string): Promise<T> {
  const parsed = await schema?.safeParseAsync(value);
  if (!parsed) return value as T;
  if (parsed.success) return parsed.data;
  const { prettifyError } = await announced(import('zod'));
  throw invalid(`${complaint}:\n${prettifyError(parsed.error)}`);
}
