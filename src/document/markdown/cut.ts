import type { Nodes, Parents, Root } from 'mdast';
import { checkHeaderRow } from './limits.js';

/** Where to resume parsing, and stub lines that reopen the lists, quotes or table that are open there. */
export interface Cut {
  offset: number;
  stubs: string;
}

export const startOf = (node: Nodes) => node.position?.start.offset ?? 0;
export const endOf = (node: Nodes) => node.position?.end.offset ?? 0;

const CONTAINERS = new Set(['root', 'blockquote', 'list', 'listItem', 'table']);

/**
 * Finds a point in the text parsed so far where parsing can restart, and removes the nodes after it from `root`. The
 * last block at any level may be incomplete, but the blocks before it are final.
 */
export function cutTree(root: Root, text: string, from: number, to: number, name: string): Cut | undefined {
  const path: Nodes[] = [];
  let best: { parent: Parents; cut: Cut } | undefined;
  let node: Nodes | undefined = root;
  while (node && CONTAINERS.has(node.type) && 'children' in node) {
    path.push(node);
    const cut = cutBeforeLast(node, path, text);
    if (cut && cut.offset > from) best = { parent: node, cut };
    if (cut && cut.offset > (from + to) / 2) break;
    node = node.children.at(-1);
  }
  if (best) {
    best.parent.children.pop();
    return best.cut;
  }
  if (!node || endOf(node) <= from) return undefined;
  // Until its delimiter row is reached, a table's header looks like a paragraph.
  const header = node.type === 'paragraph' ? headerRowAt(text, endOf(node)) : undefined;
  if (header === undefined) return cutAtEnd(node, path, text, to);
  checkHeaderRow(header, `${name}:${node.position?.end.line}`);
  return undefined;
}

/** The line at `offset`, if a table's delimiter row follows it. */
function headerRowAt(text: string, offset: number): string | undefined {
  const end = text.indexOf('\n', offset);
  const delimiter = /(?=.*\|)(?=.*-)[>|: \t-]+$/my;
  delimiter.lastIndex = end + 1;
  return end >= 0 && delimiter.test(text) ? text.slice(startOfLine(text, end), end) : undefined;
}

/** A paragraph, heading or table cell that fills the whole piece, such as a pasted log, is continued from its end. */
function cutAtEnd(node: Nodes, path: Nodes[], text: string, to: number): Cut | undefined {
  const offset = endOf(node);
  if (node.type === 'paragraph') {
    const stubs = stubsFor([...path, node], text);
    return stubs === undefined ? undefined : { offset, stubs };
  }
  // A heading or table row ends with its line, so it is continued only if the piece ends inside its text.
  if (offset !== to || /[\s|#\\]/.test(text.charAt(to - 1)) || text[to] === '\n') return undefined;
  const lead = text.slice(startOfLine(text, startOf(node)), startOf(node));
  const around = stubsFor(path, text);
  if (around === undefined) return undefined;
  if (node.type === 'tableRow') return { offset, stubs: `${around}\n${lead}${'|'.repeat(node.children.length)}x` };
  const isHeading = node.type === 'heading' && path.length === 1 && text[startOf(node)] === '#';
  return isHeading ? { offset, stubs: `${lead}${'#'.repeat(node.depth)} x` } : undefined;
}

function cutBeforeLast(parent: Parents, path: Nodes[], text: string): Cut | undefined {
  const [previous, last] = parent.children.slice(-2);
  if (!previous || !last) return undefined;
  const lineStart = startOfLine(text, startOf(last));
  // Cutting before the blank lines lets the parser determine whether a list is loose.
  let offset = lineStart;
  while (offset > endOf(previous) + 1 && /^[>\s]*$/.test(text.slice(startOfLine(text, offset - 1), offset))) {
    offset = startOfLine(text, offset - 1);
  }
  // With no blank line before it, a block may parse differently than it would alone, unless it is of these types.
  const standsAlone = offset < lineStart || ['listItem', 'tableRow', 'heading', 'list'].includes(last.type);
  if (!standsAlone || (previous.type === 'definition' && offset === lineStart)) return undefined;
  // The parser does not start a list at a number other than 1 after indented code, just as after a paragraph.
  if (previous.type === 'code' && /\d/.test(text.charAt(startOf(last)))) return undefined;
  if (previous.type === 'list' && last.type !== 'heading' && text[lineStart] === ' ') return undefined;

  const stubs = stubsFor(previous.type === 'listItem' ? [...path, previous] : path, text);
  return stubs === undefined ? undefined : { offset, stubs: stubs && `${stubs}\n` };
}

/** The opening line of each node, with its content swapped for an empty heading, or for `x` in a paragraph. */
function stubsFor(path: Nodes[], text: string): string | undefined {
  const lines = new Map<number, string>();
  for (const node of path) {
    const start = startOf(node);
    const lineStart = startOfLine(text, start);
    const lead = text.slice(lineStart, start);
    if (node.type === 'blockquote') lines.set(lineStart, `${lead}> #`);
    if (node.type === 'paragraph') lines.set(lineStart, `${lead}x`);
    if (node.type === 'table')
      lines.set(lineStart, text.slice(lineStart, text.indexOf('\n', text.indexOf('\n', start) + 1)));
    if (node.type === 'listItem') {
      const marker = /^ *(?:[-*+]|\d+[.)])(?: {1,4}|\t)(?=\S)/.exec(text.slice(start, start + 20))?.[0];
      if (!marker) return undefined;
      lines.set(lineStart, `${lead}${marker}#`);
    }
  }
  return [...lines.values()].join('\n');
}

export function startOfLine(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}
