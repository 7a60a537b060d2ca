import type { Nodes } from 'mdast';
import { clean } from '../../document/markdown/clean.js';
import { parseMarkdown } from '../../document/markdown/parse.js';

/** A piece of the document in reading order. Its text has lost its markup, apart from the backticks around code. */
export type Block = { line: number } & (
  | { kind: 'heading'; text: string; depth: number }
  | { kind: 'text'; text: string; level: number; item?: 'numbered' | 'bullet' | 'checkbox' | undefined }
  | { kind: 'fence'; text: string; language: string }
  | { kind: 'table'; header: string[]; rows: { line: number; cells: string[] }[] }
);

export const CODE_SPAN = /``(?!`)(.{1,4000}?)``|`([^`]{1,4000})`/g;
export const LABEL = /^[^\p{L}`"]{0,6}(\p{L}[\p{L}\p{N} ()/-]{0,50}?)\s*[:：]\s*(?!\/\/)(.*)$/u;

export function readBlocks(source: string, name: string): Block[] {
  const text = clean(source);
  const lines = text.split('\n');
  const blocks: Block[] = [];
  const raw = ({ position }: Nodes) => text.slice(position?.start.offset, position?.end.offset);
  const lineOf = ({ position }: Nodes) => position?.start.line ?? 1;

  function add(node: Nodes, level: number): void {
    const line = lineOf(node);
    if (node.type === 'heading' && raw(node).startsWith('#')) {
      blocks.push({ kind: 'heading', line, depth: node.depth, text: plain(raw(node).replace(/^#+|\s#+$/g, '')) });
    } else if (node.type === 'heading' || node.type === 'paragraph') {
      const written = raw(node).split('\n');
      const body = node.type === 'heading' ? written.slice(0, -1) : written;
      // A line straight above a `---` rule is a heading to markdown, though its writer may have meant a label and a rule.
      if (node.type === 'heading' && body.length === 1 && !/^\W*expect/i.test(raw(node))) {
        blocks.push({ kind: 'heading', line, depth: node.depth, text: plain(body.join('')) });
      } else addParagraph(body, line, level);
    } else if (node.type === 'code') {
      blocks.push({ kind: 'fence', line, text: node.value, language: node.lang?.toLowerCase() ?? '' });
    } else if (node.type === 'table') {
      const [head, ...rows] = node.children.map((row) => ({
        line: lineOf(row),
        cells: cellsOf(lines[lineOf(row) - 1] ?? ''),
      }));
      blocks.push({ kind: 'table', line, header: head?.cells ?? [], rows });
    } else if (node.type === 'list') {
      for (const item of node.children) {
        const first = blocks.length;
        add(item, level + 1);
        const opening = blocks[first];
        if (opening?.kind !== 'text') continue;
        opening.item = typeof item.checked === 'boolean' ? 'checkbox' : node.ordered ? 'numbered' : 'bullet';
        opening.text = opening.text.replace(/^\[[ xX]\]\s*/, '');
      }
    } else if ('children' in node) {
      for (const child of node.children) add(child, level);
    }
  }

  /** A label starts a block of its own, and any other line continues the one above it. */
  function addParagraph(written: readonly string[], line: number, level: number): void {
    for (const [index, each] of written.entries()) {
      const text = plain(each.replace(/^[\s>]+/, ''));
      const last = blocks.at(-1);
      if (index > 0 && last?.kind === 'text' && !LABEL.test(text)) last.text += ` ${text}`;
      else blocks.push({ kind: 'text', line: line + index, level, text });
    }
  }

  add(parseMarkdown(text, name), 0);
  return blocks;
}

function plain(markdown: string): string {
  const markup = new RegExp(`${CODE_SPAN.source}|\\*\\*|__|<br ?/?>|\\\\(?=[|*_<>[\\]])|\\\\$`, 'gi');
  return markdown.replace(markup, (found) => (found.startsWith('`') ? found : found.startsWith('<') ? ' ' : '')).trim();
}

/** Splits a table row into cells. Unlike markdown, this allows a pipe inside code, as writers expect. */
function cellsOf(row: string): string[] {
  const cells = [''];
  const body = row.replace(/^[\s>]*\|?/, '');
  for (const [part] of body.matchAll(new RegExp(`${CODE_SPAN.source}|\\\\\\||[^|\`\\\\]+|.`, 'g'))) {
    if (part === '|') cells.push('');
    else cells[cells.length - 1] += part.replaceAll('\\|', '|');
  }
  return cells.map(plain);
}

export function codeIn(text: string): { code: string; before: string; after: string }[] {
  return Array.from(text.matchAll(CODE_SPAN), ({ 0: whole, 1: double, 2: single = '', index }) => ({
    code: (double ?? single).trim(),
    before: text.slice(Math.max(0, index - 200), index),
    after: text.slice(index + whole.length, index + whole.length + 200),
  }));
}

/** The words of a text, with `§` in place of whatever it quotes. */
export function proseOf(text: string): string {
  return text.replace(CODE_SPAN, '§').replace(/"[^"]*"|“[^“”]*”/g, '§');
}
