/** The `type` that an API gives to a turn's text and to its calls. */
interface Types {
  text: string;
  call: string;
}

/**
 * A turn that called tools, with its `kept` parts in the order in which they came, since providers refuse reasoning that
 * has moved. Each kept call is overlaid with the agent's, which has an id and a valid input. What `kept` lacks is added.
 */
export function restoreTurn<Part extends object>(kept: unknown, types: Types, text: Part[], calls: Part[]): Part[] {
  const parts: (Part & { type?: string })[] = Array.isArray(kept) ? kept : [];
  const waiting = [...calls];
  const restored = parts.map((part) => (part.type === types.call ? { ...part, ...waiting.shift() } : part));
  return [...restored, ...(parts.some(({ type }) => type === types.text) ? [] : text), ...waiting];
}
