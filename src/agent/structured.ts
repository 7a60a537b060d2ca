import { type ZodType, z } from 'zod';
import { invalid, messageOf } from '../core/errors.js';
import { type Reading, readJson } from './reply.js';

/** How to ask for a typed value, and how to read it from the reply. */
export interface ReplyFormat<T> {
  jsonSchema: Record<string, unknown>;
  read(reply: string, prompt: string): Promise<Reading<T>>;
}

export function jsonSchemaOf(type: ZodType, option = 'schema'): Record<string, unknown> {
  try {
    const { $schema: _, ...jsonSchema } = z.toJSONSchema(type, { io: 'input' });
    return jsonSchema;
  } catch (cause) {
    throw invalid(`\`${option}\` must be a zod 4 schema that JSON can express: ${messageOf(cause)}`, { cause });
  }
}

export function replyFormat<T>(schema: ZodType<T>): ReplyFormat<T> {
  // Providers accept only an object at the top level, so any other type is wrapped as `{ value }`.
  const bare = jsonSchemaOf(schema);
  const isObject = bare.type === 'object';
  const envelope = z.object({ value: schema });

  return {
    jsonSchema: isObject ? bare : jsonSchemaOf(envelope),
    async read(reply, prompt) {
      // A model that was asked for a list may well send it bare.
      const json = readJson(!isObject && /^\s*\[[\s\S]*\]\s*$/.test(reply) ? `{"value":${reply}}` : reply, prompt);
      if ('problem' in json) return json;
      const parsed = await (isObject ? schema : envelope.transform((sent) => sent.value as T)).safeParseAsync(
        json.value,
      );
      if (parsed.success) return { value: parsed.data };
      return { problem: `The reply does not match the schema:\n${z.prettifyError(parsed.error)}` };
    },
  };
}
