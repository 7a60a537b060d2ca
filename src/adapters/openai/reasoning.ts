/** An entry of OpenRouter's `reasoning_details`, or a piece of one. */
type Detail = { index?: number } & Partial<Record<'type' | 'id' | 'text' | 'summary' | 'signature', string>>;

/** Fields that compatible servers add to a message or tool call, and expect back with a turn that called tools. */
export interface Reasoning {
  /** Used by DeepSeek and Kimi, which expect it back even when empty. */
  reasoning_content?: string;
  /** OpenRouter and vLLM. */
  reasoning?: string;
  reasoning_details?: Detail[];
  /** Gemini's thought signature. */
  extra_content?: unknown;
}

/** The reasoning in a whole message or call. */
export function reasoningIn(source: object): Reasoning {
  const names = ['reasoning_content', 'reasoning', 'reasoning_details', 'extra_content'];
  return Object.fromEntries(Object.entries(source).filter(([name, value]) => names.includes(name) && value != null));
}

/** Adds the reasoning in a stream's `delta` to what came before it. */
export function addReasoning(sum: Reasoning, delta: object): void {
  const piece = reasoningIn(delta);
  for (const name of ['reasoning_content', 'reasoning'] as const)
    if (typeof piece[name] === 'string') sum[name] = (sum[name] ?? '') + piece[name];
  if (Array.isArray(piece.reasoning_details))
    sum.reasoning_details = piece.reasoning_details.reduce(addDetail, sum.reasoning_details ?? []);
  if (piece.extra_content) sum.extra_content = piece.extra_content;
}

/** A signature is valid only for its whole text, so the pieces of an entry are joined. */
function addDetail(details: Detail[], piece: Detail): Detail[] {
  const open = details.findLast(({ index }) => index === piece.index);
  if (!open || !continues(open, piece)) return [...details, piece];
  const { text, summary, ...rest } = piece;
  if (text) open.text = (open.text ?? '') + text;
  if (summary) open.summary = (open.summary ?? '') + summary;
  Object.assign(open, Object.fromEntries(Object.entries(rest).filter(([, value]) => value)));
  return details;
}

/** Whether `piece` extends `open`. Entries may share an index. Encrypted ones come whole; a signature ends text. */
function continues(open: Detail, piece: Detail): boolean {
  if (open.type !== piece.type || piece.type === 'reasoning.encrypted') return false;
  if (open.id && piece.id && open.id !== piece.id) return false;
  return !open.signature || open.signature === piece.signature || !(piece.text || piece.signature);
}
