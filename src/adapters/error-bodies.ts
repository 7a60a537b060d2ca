/** A provider's error body, which may wrap another. */
type Body = Partial<Record<'code' | 'status' | 'statusCode' | 'type' | 'error' | 'response', unknown>>;

/** Maps codes and types to HTTP statuses. Transient errors come first, as some servers call every error invalid. */
const NAMES: [RegExp, number][] = [
  [/rate_?limit|too_many_requests|resource_exhausted|throttl|slow_down/i, 429],
  [/server_?error|api_error|internal|overload|unavailable|timeout|tool_use_failed/i, 503],
  [/invalid|bad_?request|validation|unsupported|not_?found|too_large|image|mismatch/i, 400],
  [/authenticat|unauthori[sz]ed|permission|forbidden|policy|content_filter/i, 403],
];

/** Narrow on purpose: rate-limit errors also mention too many tokens, and timeouts mention a "context deadline". */
const TOO_LONG =
  /context[_ ](?:length|window|size)[_ ](?:has been )?exceeded|exceed.{0,40}context[_ ](?:length|window|size|limit)|maximum (?:context|prompt|model) length|(?:prompt|input)(?: is |[_ ])too[_ ]long|input token count.{0,40}exceeds|exceeded model token limit|request too large for/i;

/** Whether an error says that the prompt exceeds the model's context, or a whole minute's allowance of tokens. */
export function saysTooLong(text: string): boolean {
  return TOO_LONG.test(text);
}

/** The HTTP status that an error's body gives or implies, if any. */
export function statusIn(body: unknown): number | undefined {
  const labels = labelsOf(body as Body | undefined);
  const given = labels.map(Number).find((status) => status >= 400 && status < 600);
  if (given && given !== 500) return given;
  return NAMES.find(([pattern]) => pattern.test(labels.join(' ')))?.[1] ?? given;
}

function labelsOf(body: Body | undefined, depth = 3): unknown[] {
  if (!body || depth === 0) return [];
  const { code, status, statusCode, type, error, response } = body;
  const own = [code, status, statusCode, type].filter((label) => typeof label !== 'object');
  return [...own, ...labelsOf((error ?? response) as Body | undefined, depth - 1)];
}
