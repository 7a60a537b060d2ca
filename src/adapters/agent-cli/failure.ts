import { LlmError, type LlmErrorKind } from '../../core/errors.js';
import { oneLine } from '../../core/text.js';
import { saysTooLong } from '../error-bodies.js';
import type { Driver, Failure } from './driver.js';
import { resetDelay } from './reset-time.js';

/** Matches an exhausted quota. Narrow on purpose, since ordinary rate-limit messages mention quotas too. */
const SPENT =
  /(?<!not your )\b(?:usage|session|weekly|daily|monthly|spend(?:ing)?|\d+-hour|opus|sonnet)[ _](?:limit|cap)|(?:hit|reached) your (?!rate)(?:\w+ )?limit|credit balance|out of (?:credits|(?:extra )?usage)|insufficient[_ ](?:quota|credits?|funds|balance)|quota exceeded\. check your plan|exhausted your (?:daily quota|capacity)|quota.{0,120}per ?day|daily.{0,40}quota|TerminalQuotaError|you['’]ve (?:hit|reached) your (?!rate)|seat type doesn['’]t include|usage allocation has been disabled|requires usage credits|free usage exceeded/i;
const LOGGED_OUT =
  /not (?:logged|signed) in|\/login\b|(?:log|sign) in again|(?:invalid|incorrect|missing) (?:x-)?api[ _-]key|api key not valid|unauthori[sz]ed|authentication[_ ](?:error|failed|required)|set an auth method|token (?:has expired|could not be refreshed)/i;
const RATE_LIMIT = /rate[ _-]?limit|too many requests|resource[_ ]exhausted/i;
const OUTAGE =
  /overloaded|at capacity|high demand|(?:service|temporarily) unavailable|internal server error|bad gateway|stream disconnected|connection (?:error|reset|closed)|connection (?:failed|refused|lost)|error sending request|reconnecting\.\.\.|request timed out|fetch failed|\bE(?:CONN\w+|TIMEDOUT|NOTFOUND|AI_AGAIN)\b/i;
/** How Node, Bun and the providers' libraries say that a stream broke off or stalled. */
const BROKEN_STREAM =
  /: terminated\b|socket (?:hang up|connection)|other side closed|premature[ _]close|(?:unable to|cannot) connect|network[ _-]error|server[ _]error|mid-(?:stream|response)|\b(?:stream|idle|read|body|headers|connect(?:ion)?|operation) time(?:d )?out|incomplete json segment|\bUND_ERR_|\bE(?:PIPE|(?:NET|HOST)(?:UNREACH|DOWN))\b/i;
/** A rate limit that lasts longer than this is treated as an exhausted quota. */
export const LONG_WAIT_MS = 5 * 60_000;
/** Matches an HTTP status only after a label, since a bare number could be a line number in a stack trace. */
const STATUS = /\b(?:error|status|code|http)\W{1,4}([45]\d\d)\b/i;
/** Matches a rejected command line, which a retry cannot fix. */
const MISUSED =
  /unknown (?:option|argument)|unexpected argument|unrecognized (?:option|argument)|^usage:|trusted directory/i;
const NOT_RUNNABLE = [126, 127];

/** `failure` is already redacted: cutting it first could leave half of a secret unrecognised. */
export function errorFor(driver: Driver, reported: Failure, exitCode: number): LlmError {
  const { failure, status: given, usage, isUnreported } = reported;
  const said = oneLine(failure);
  const status = typeof given === 'number' && given >= 400 ? given : Number(STATUS.exec(said)?.[1]);
  const retryAfterMs = reported.retryAfterMs ?? resetDelay(said);
  const named = reported.kind ?? kindOf(said, status, exitCode, reported.isDropped);
  const kind = named === 'rate-limit' && (retryAfterMs ?? 0) > LONG_WAIT_MS ? 'quota' : named;
  const detail = said.length > 600 ? `${said.slice(0, 300)} … ${said.slice(-300)}` : said;
  const message = `${driver.name} failed${isUnreported ? ` with exit code ${exitCode}` : ''}${detail ? `: ${detail}` : '.'}`;
  if (kind !== 'request') return new LlmError(message, { kind, usage, retryAfterMs });
  if (status === 401 || LOGGED_OUT.test(said)) return new LlmError(`${message}\n${driver.login}`, { kind, usage });
  if (NOT_RUNNABLE.includes(exitCode))
    return new LlmError(`${message}\nInstall the program, or correct its path.`, { kind });
  if (/cannot find module|can't open file/i.test(said))
    return new LlmError(`${message}\nThe agent runs in the workspace, so give its script by the full path.`, { kind });
  const isCrash = isUnreported && !(status >= 400) && !MISUSED.test(said);
  return new LlmError(message, { kind: isCrash ? 'unavailable' : kind, usage, isCrash });
}

export function isSpent(said: string): boolean {
  return SPENT.test(said);
}

function kindOf(said: string, status: number, exitCode: number, isDropped = false): LlmErrorKind {
  if (NOT_RUNNABLE.includes(exitCode)) return 'request';
  if (status === 402 || isSpent(said)) return 'quota';
  if (saysTooLong(said)) return 'request';
  if (status === 429) return 'rate-limit';
  if (status === 408 || status >= 500) return 'unavailable';
  if (status >= 400 || LOGGED_OUT.test(said)) return 'request';
  if (RATE_LIMIT.test(said)) return 'rate-limit';
  return isDropped || OUTAGE.test(said) || BROKEN_STREAM.test(said) ? 'unavailable' : 'request';
}
