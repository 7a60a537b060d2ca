import { CountersignError, InvalidReplyError, LlmError, NotAcceptedError, RejectedError } from '../core/errors.js';
import { cloneJson } from '../core/json.js';

/**
 * An error as JSON. Own properties that JSON can carry, such as `code` or `raw`, are kept beside these. A step's error
 * is thrown as a copy of this, which keeps its class only if that is one of ours or a standard one such as `TypeError`.
 */
export interface StoredError {
  name: string;
  message: string;
  stack?: string;
  cause?: StoredError;
  [property: string]: unknown;
}

const CLASSES = { TypeError, RangeError, SyntaxError, ReferenceError, URIError };
const OUR_CLASSES = { CountersignError, InvalidReplyError, LlmError, NotAcceptedError, RejectedError };
const PROTOTYPES = new Map(
  Object.entries({ ...CLASSES, ...OUR_CLASSES }).map(([name, type]) => [name, type.prototype]),
);

export function storeError(error: unknown, depth = 0): StoredError {
  if (typeof error !== 'object' || error === null) return { name: 'Error', message: String(error) };
  const { name, message, stack, cause } = error as Partial<Error>;
  const stored: StoredError = { name: String(name ?? 'Error'), message: String(message ?? 'A non-error was thrown.') };
  if (typeof stack === 'string') stored.stack = stack;
  if (cause !== undefined && depth < 4) stored.cause = storeError(cause, depth + 1);

  for (const [key, value] of Object.entries(error)) {
    if (key in stored || key === 'cause' || value === undefined) continue;
    try {
      stored[key] = cloneJson(value, key);
    } catch {
      // Skip a property that is not JSON, such as a socket or a response, rather than lose the error.
    }
  }
  return stored;
}

/**
 * Rebuilds a stored error. A failed step throws the rebuilt error the first time too, so that code which catches it
 * takes the same path on every replay.
 */
export function reviveError({ message, cause, ...properties }: StoredError): Error {
  const error = new Error(message, cause && { cause: reviveError(cause) });
  Object.setPrototypeOf(error, PROTOTYPES.get(properties.name) ?? Error.prototype);
  return Object.assign(error, structuredClone(properties));
}
