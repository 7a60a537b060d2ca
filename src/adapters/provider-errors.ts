import { LlmError, type LlmErrorKind, messageOf } from '../core/errors.js';
import { excerpt } from '../core/text.js';
import { saysTooLong, statusIn } from './error-bodies.js';

/** What the three SDKs put on their errors. Reading it by shape needs no SDK at run time. */
interface Failure {
  name?: string;
  message?: string;
  code?: unknown;
  type?: unknown;
  cause?: unknown;
  // openai and @anthropic-ai/sdk
  status?: unknown;
  headers?: Headers;
  error?: unknown;
  // ai
  statusCode?: unknown;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  data?: unknown;
  isRetryable?: boolean;
}

/** Matches an exhausted quota. Narrow on purpose, since ordinary rate-limit messages mention quotas and billing too. */
const SPENT =
  /insufficient[_ ](?:quota|credits?|funds|balance)|billing_(?:error|hard_limit|not_active)|spend_limit_reached|credit[_ ]balance|specified (?:workspace )?API usage limits/i;
const NETWORK_CODE = /^(?:UND_ERR_|ECONN|EPIPE$|ETIMEDOUT$|ENOTFOUND$|EAI_AGAIN$|E(?:HOST|NET)UNREACH$)/;

/** Runs one call to a provider. It rejects with the signal's reason after an abort, and otherwise with an LlmError. */
export async function callProvider<T>(model: string, signal: AbortSignal | undefined, call: () => Promise<T>) {
  signal?.throwIfAborted();
  try {
    return await call();
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof LlmError) throw cause;
    const chain = causesOf(cause);
    const root = chain.at(-1)?.message;
    // "Connection error." says less than the ECONNREFUSED beneath it.
    const detail = root && !messageOf(cause).includes(root) ? ` (${excerpt(root, 200)})` : '';
    const kind = kindOf(chain);
    // A review panel matches this wording to detect that the document was too long for a reviewer.
    const why = kind === 'request' && saysTooLong(textOf(chain)) ? ', as the prompt is too long' : '';
    const message = `The call to ${model} failed${why}: ${excerpt(messageOf(cause), 500)}${detail}`;
    throw new LlmError(message, { kind, retryAfterMs: retryAfterOf(chain), cause });
  }
}

/**
 * The error for a response that started normally but held no reply. It counts as an outage, unless the provider's
 * `error` says otherwise.
 */
export function brokenReply(message: string, error?: unknown): Error {
  return Object.assign(new Error(message), { status: undefined, error });
}

function causesOf(error: unknown): Failure[] {
  const chain: Failure[] = [];
  for (let link = error; typeof link === 'object' && link !== null && !chain.includes(link); ) {
    chain.push(link);
    link = (link as Failure).cause;
  }
  return chain;
}

function kindOf(chain: Failure[]): LlmErrorKind {
  const status = statusOf(chain);
  const text = textOf(chain);
  if (status === 402 || SPENT.test(text)) return 'quota';
  if (saysTooLong(text)) return 'request';
  if (status === undefined) return chain.some(isOutage) ? 'unavailable' : 'request';
  if (status === 429) return 'rate-limit';
  // An error with a status below 400 is a body that broke off or could not be read.
  return status < 400 || status === 408 || status === 409 || status >= 500 ? 'unavailable' : 'request';
}

/** The HTTP status. The body decides for stream errors, which have none, and for 500, which some servers overuse. */
function statusOf(chain: Failure[]): number | undefined {
  const sent = chain.map((link) => link.status ?? link.statusCode).find((value) => typeof value === 'number');
  if (sent && sent >= 400 && sent !== 500) return sent;
  return chain.map(({ error, data }) => statusIn(error ?? data)).find(Boolean) ?? sent;
}

function textOf(chain: Failure[]): string {
  return chain
    .flatMap(({ message, code, type, error, responseBody }) => [
      message,
      code,
      type,
      JSON.stringify(error),
      responseBody,
    ])
    .join(' ');
}

/** Whether an error came from the network, not from an earlier problem that no retry fixes, such as a missing key. */
function isOutage(link: Failure): boolean {
  // openai and @anthropic-ai/sdk give connection errors and errors in a stream a status that is undefined.
  if ('status' in link || link.isRetryable) return true;
  return ['SyntaxError', 'TimeoutError', 'AbortError'].includes(link.name ?? '') || NETWORK_CODE.test(`${link.code}`);
}

function retryAfterOf(chain: Failure[]): number | undefined {
  const header = (name: string) =>
    chain.map((link) => link.headers?.get?.(name) ?? link.responseHeaders?.[name]).find(Boolean) ?? '';
  const number = /^\d+(?:\.\d+)?$/;
  if (number.test(header('retry-after-ms'))) return Math.ceil(Number(header('retry-after-ms')));
  const after = header('retry-after');
  if (number.test(after)) return Math.ceil(Number(after) * 1000);
  // Date.parse finds a date in nearly anything, "-1" included. For a past date, the agent's own backoff applies.
  const wait = /\d\d:\d\d/.test(after) ? Date.parse(after) - Date.now() : 0;
  return wait > 0 ? wait : undefined;
}
