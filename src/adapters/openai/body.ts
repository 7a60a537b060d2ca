/** What the SDK's `create` returns. A test double may return a plain promise, without `asResponse`. */
type Pending = PromiseLike<unknown> & { asResponse?(): Promise<Response> };

/** A stream's events, or the whole reply. Some servers send a whole reply even when asked for a stream. */
export async function bodyOf<Whole, Event>(
  pending: Pending,
  stream: boolean,
): Promise<{ whole: Whole | undefined } | { events: AsyncIterable<Event> }> {
  const response = stream ? await pending.asResponse?.() : undefined;
  if (response?.headers.get('content-type')?.includes('application/json'))
    return { whole: (await response.json()) as Whole };
  const body = await pending;
  const isStream = typeof body === 'object' && body !== null && Symbol.asyncIterator in body;
  return isStream ? { events: body as AsyncIterable<Event> } : { whole: body as Whole };
}
