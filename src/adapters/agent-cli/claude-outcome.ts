import type { FinishReason } from '../../agent/llm.js';
import type { Usage } from '../../core/usage.js';
import { usageOf } from '../provider-options.js';
import type { ClaudeEvent, ClaudeStream, Limit } from './claude-stream.js';
import { type Ending, type Failure, type Outcome, unfinished } from './driver.js';

/** The HTTP status that each of Claude's names for an error stands for. */
const STATUSES: Readonly<Record<string, number>> = {
  authentication_failed: 401,
  billing_error: 402,
  rate_limit: 429,
  server_error: 500,
  overloaded: 529,
};
const REQUEST_FAILED = ['api_error', 'model_error'];

export function outcomeOf({ ending: result, lastResult, lastMessage, limit }: ClaudeStream, ending: Ending): Outcome {
  const usage = usageFrom(lastResult);
  if (!result) return unfinished(ending, usage);
  if (result.usage_limit) return { failure: 'A usage limit is spent.', usage, ...until(result.usage_limit.resets_at) };

  const { subtype = '', terminal_reason: reason = '', structured_output: structured } = result;
  const { error, aborted } = lastMessage ?? {};
  const text = structured == null ? (result.result ?? '') : JSON.stringify(structured);
  if (result.stop_reason === 'refusal') return { text, finishReason: 'refusal', usage };
  // A retry would hit the same budget, so report a spent quota, which can be resumed with a higher budget.
  if (subtype === 'error_max_budget_usd')
    return { failure: 'The cost budget is spent. Resume with a higher one.', kind: 'quota', usage };
  if (subtype.startsWith('error_max_')) return { text, finishReason: 'other', usage };
  if (error === 'max_output_tokens') return { text, finishReason: 'length', usage };
  if (reason === 'five_hour_line_reached')
    return { failure: 'The five-hour usage limit is reached.', usage, ...until(limit?.resetsAt) };
  // A failed request comes as a "success" with `is_error` set.
  if (!result.is_error && !error && subtype === 'success') {
    const isCut = (aborted && structured == null) || [...REQUEST_FAILED, 'aborted_streaming'].includes(reason);
    return isCut
      ? { failure: 'Its reply broke off.', kind: 'unavailable', usage }
      : { text, finishReason: finishReasonOf(result), usage };
  }

  const reported = result.result || result.errors?.join('\n');
  const status = result.api_error_status ?? STATUSES[error ?? ''];
  const failure = { failure: reported || ending.stderr || subtype, status, usage };
  // Older versions set no `terminal_reason`, and only start the message with "API Error".
  const hasFailedRequest = REQUEST_FAILED.includes(reason) || /^API Error/.test(reported ?? '');
  const isDropped = (error ?? 'unknown') === 'unknown' && (hasFailedRequest || reason === 'aborted_streaming');
  if (limit && isSpent(limit) && (status ?? 429) === 429)
    return { ...failure, ...until(limit.resetsAt, limit.overageResetsAt) };
  return { ...failure, isDropped, isUnreported: !isDropped && (!reported || subtype === 'error_during_execution') };
}

/** Whether the limit is exhausted. An account on extra usage is "rejected" even while its requests succeed. */
function isSpent({ status, overageStatus, isUsingOverage, overageInUse }: Limit): boolean {
  return status === 'rejected' && (overageStatus ? overageStatus === 'rejected' : !isUsingOverage && !overageInUse);
}

/** A spent quota, which lasts until the first of these times, in seconds since 1970. */
function until(...resets: (number | undefined)[]): Pick<Failure, 'kind' | 'retryAfterMs'> {
  const waits = resets.map((reset = 0) => reset * 1000 - Date.now()).filter((wait) => wait > 0);
  return { kind: 'quota', retryAfterMs: waits.length > 0 ? Math.min(...waits) : undefined };
}

function finishReasonOf({ stop_reason: reason, structured_output: structured }: ClaudeEvent): FinishReason {
  if (reason === 'max_tokens' || reason === 'model_context_window_exceeded') return 'length';
  // Structured output is handed over in a tool call.
  if (reason === 'tool_use' && structured != null) return 'stop';
  return !reason || reason === 'end_turn' || reason === 'stop_sequence' ? 'stop' : 'other';
}

/** Prefers `modelUsage`, which includes subagents and compaction. `usage` covers only the main loop. */
function usageFrom({ usage = {}, modelUsage = {}, total_cost_usd: cost }: ClaudeEvent = {}): Usage | undefined {
  const models = Object.values(modelUsage);
  const sum = (counts: (number | undefined)[]) => counts.reduce((total: number, count) => total + (count ?? 0), 0);
  const { input_tokens: fresh, cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  const counts =
    models.length > 0
      ? {
          input: sum(
            models.flatMap((each) => [each.inputTokens, each.cacheReadInputTokens, each.cacheCreationInputTokens]),
          ),
          output: sum(models.map((each) => each.outputTokens)),
        }
      : { input: fresh === undefined ? undefined : sum([fresh, read, written]), output: usage.output_tokens };
  const tokens = usageOf(counts, undefined);
  return typeof cost === 'number' ? { ...tokens, cost } : tokens;
}
