import type { Nodes } from 'mdast';

/** Stub definitions for the labels that a piece uses. A reference parses as a link only if its label is defined. */
export function definitionsFor(body: string, labels: Set<string>): string {
  if (labels.size === 0) return '';
  const used = new Set(Array.from(body.matchAll(/\[([^[\]]+)\]/g), (match) => labelKey(match[1])));
  const lines = [...used].filter((label) => labels.has(label)).map((label) => `[${label}]: x\n\n`);
  // The heading closes a footnote, which would otherwise take in indented lines.
  return lines.length > 0 ? `${lines.join('')}#\n` : '';
}

/** Finds the defined labels without parsing. The guess is nearly always right, which avoids a second parse. */
export function guessLabels(text: string): Set<string> {
  return new Set(Array.from(text.matchAll(/^ {0,3}\[([^[\]\n]+)\]:/gm), (match) => labelKey(match[1])));
}

export function definedLabels(node: Nodes): string[] {
  if (node.type === 'definition') return [labelKey(node.identifier)];
  if (!('children' in node) || node.type === 'paragraph' || node.type === 'table') return [];
  const own = node.type === 'footnoteDefinition' ? [`^${labelKey(node.identifier)}`] : [];
  return [...own, ...node.children.flatMap(definedLabels)];
}

function labelKey(label = ''): string {
  return label.replace(/\s+/g, ' ').trim().toLowerCase();
}
