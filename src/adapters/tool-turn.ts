/** The `type` that an API gives to a turn's text and to its calls. */
interface Types {
  text: string;
  call: string;
}

/**
 * Rebuilds a turn that called tools, with the `kept` parts in their original order, since providers reject reordered
 * reasoning. Each kept call is merged with the agent's, which has an id and valid input. Missing parts are appended.
 */
export function restoreTurn<Part extends object>(kept: unknown, types: Types, text: Part[], calls: Part[]): Part[] {
  const parts: (Part & { type?: string })[] = Array.isArray(kept) ? kept : [];
  const waiting = [...calls];
  const restored = parts.map((part) => (part.type === types.call ? { ...part, ...waiting.shift() } : part));
  return [...restored, ...(parts.some(({ type }) => type === types.text) ? [] : text), ...waiting];
}
