import { messageOf } from '../core/errors.js';

/** Matches a refusal to stream, from OpenAI to an unverified organisation or from a mock with no stream method. */
const REFUSED = /\bstream(?:ing|_options)?\b|^not implemented/i;

/** Whether an error says that a model takes this request only unstreamed. */
function refusesStreams(error: unknown): boolean {
  const { status, statusCode = status, name } = (error ?? {}) as Record<string, unknown>;
  const isRefusal =
    statusCode === 400 || statusCode === 422 || (name === 'Error' && /^not impl/i.test(messageOf(error)));
  return isRefusal && REFUSED.test(messageOf(error));
}

/** Returns a wrapper that calls `send` with streaming on until the model refuses a stream, and off after that. */
export function preferringStreams(isWanted = true): <T>(send: (stream: boolean) => Promise<T>) => Promise<T> {
  let streams = isWanted;
  return async (send) => {
    if (!streams) return send(false);
    return send(true).catch(async (error) => {
      if (!refusesStreams(error)) throw error;
      const whole = await send(false);
      streams = false;
      return whole;
    });
  };
}

/** Parses a model's arguments for a tool. Invalid JSON stays text, so that the error can be reported to the model. */
export function parseArguments(text: unknown): unknown {
  if (typeof text !== 'string') return text ?? {};
  try {
    return JSON.parse(text.trim() || '{}');
  } catch {
    return text;
  }
}

/** Providers refuse a history in which a call's input is not an object. */
export function asArguments(input: unknown): object {
  return typeof input === 'object' && input !== null && !Array.isArray(input) ? input : {};
}
