import type { Nodes, PhrasingContent, Root, Table } from 'mdast';
import { toString as plainText } from 'mdast-util-to-string';
import { oneLine } from '../core/text.js';
import type { Position } from './document.js';
import { normalise } from './lexicon.js';

/**
 * A line as a person sees it. Writers put meaning in line breaks that markdown ignores, such as a label on each line of
 * one paragraph, so the document is read from these lines instead of the syntax tree.
 */
export interface Line extends Position {
  kind: 'heading' | 'text' | 'row' | 'code' | 'rule';
  /** Without markup. */
  text: string;
  /** `text` with code, struck-out text and URLs blanked out. */
  prose: string;
  /** A heading's depth, and 0 for other lines. */
  depth: number;
  /** The list nesting level: 0 outside any list. */
  level: number;
  opensBlock: boolean;
  opensItem: boolean;
  /** A list item's number and checkbox state. */
  number?: number | undefined;
  checked?: boolean | undefined;
  /** Whether the line starts with strikethrough, which marks it as withdrawn. */
  struck: boolean;
  /** Whether it starts in bold. */
  bold: boolean;
  /** A heading's title, or a leading `Label:` or bold phrase, normalised. Otherwise empty. */
  key: string;
  /** What follows the label. */
  value: string;
  /** A table row's cells, and its table's normalised header. */
  cells?: string[];
  header?: string[];
}

const BLANK = { depth: 0, opensBlock: false, opensItem: false, struck: false, bold: false, key: '', value: '' };

export function readLines(tree: Root): Line[] {
  const lines: Line[] = [];

  function add(node: Nodes, level: number): void {
    const { line = 1, column = 1 } = node.position?.start ?? {};
    if (node.type === 'paragraph') {
      for (const text of splitInline(node.children, { line, column }, level)) lines.push(text);
    } else if (node.type === 'heading') {
      const parts = splitInline(node.children, { line, column }, level);
      // Text straight above a `---` rule is a heading to markdown, though its writer meant a paragraph and a rule.
      if (parts.length > 1 || (node.position?.end.line !== line && /[.!]$|: /.test(parts[0]?.text ?? ''))) {
        for (const text of parts) lines.push(text);
      } else {
        const text = parts[0]?.text ?? '';
        const heading = { kind: 'heading', depth: node.depth, key: normalise(text), value: '' } as const;
        lines.push({ ...BLANK, line, column, level, text, prose: '', ...parts[0], ...heading });
      }
    } else if (node.type === 'code') {
      for (const [index, raw] of node.value.split('\n').entries()) {
        const text = raw.trim();
        if (text) lines.push({ ...BLANK, kind: 'code', line: line + index + 1, column, level, text, prose: '' });
      }
    } else if (node.type === 'thematicBreak') {
      lines.push({ ...BLANK, kind: 'rule', line, column, level, text: '', prose: '' });
    } else if (node.type === 'html') {
      for (const [index, text] of visibleHtml(node.value).split('\n').map(oneLine).entries()) {
        if (text)
          lines.push(labelled({ ...BLANK, kind: 'text', line: line + index, column, level, text, prose: text }, ''));
      }
    } else if (node.type === 'table') {
      addTable(node, level);
    } else if (node.type === 'list') {
      for (const [index, item] of node.children.entries()) {
        const first = lines.length;
        add(item, level + 1);
        const opening = lines[first];
        if (!opening) continue;
        const number = node.ordered ? (node.start ?? 1) + index : undefined;
        Object.assign(opening, { opensItem: true, number, checked: item.checked ?? undefined });
        opening.column = item.position?.start.column ?? 1;
      }
    } else if ('children' in node) {
      for (const child of node.children) add(child, level);
    }
  }

  function addTable({ children: [head, ...rows] }: Table, level: number): void {
    const header = head?.children.map((cell) => normalise(plainText(cell))) ?? [];
    for (const row of rows) {
      const { line = 1, column = 1 } = row.position?.start ?? {};
      const parts = row.children.map((cell) => splitInline(cell.children, { line, column }, level));
      const cells = parts.map((cell) => cell.map((part) => part.text).join('\n'));
      const prose = parts
        .flat()
        .map((part) => part.prose)
        .join(' | ');
      const struck = parts.flat()[0]?.struck ?? false;
      const text = cells.filter(Boolean).join(' | ');
      if (text)
        lines.push({
          ...BLANK,
          kind: 'row',
          line,
          column,
          level,
          opensBlock: true,
          struck,
          text,
          prose,
          cells,
          header,
        });
    }
  }

  add(tree, 0);
  return lines;
}

function splitInline(nodes: PhrasingContent[], start: Position, level: number): Line[] {
  const lines: Line[] = [];
  let current = { line: start.line, text: '', prose: '', bold: '', struck: false };

  function flush(nextLine: number): void {
    const { line, bold, struck } = current;
    const text = oneLine(current.text);
    const prose = oneLine(current.prose.replace(/\b(?:https?:\/\/|www\.)\S+/g, '§'));
    const opensBlock = lines.length === 0;
    if (text)
      lines.push(
        labelled({ ...BLANK, ...start, kind: 'text', line, level, text, prose, struck, opensBlock }, oneLine(bold)),
      );
    current = { line: nextLine, text: '', prose: '', bold: '', struck: false };
  }

  function walk(node: PhrasingContent, bold: boolean, struck: boolean): void {
    if (node.type === 'break') flush(current.line + 1);
    else if (node.type === 'html' && /^<br\b/i.test(node.value)) flush(current.line);
    else if ('children' in node) {
      for (const child of node.children) walk(child, bold || node.type === 'strong', struck || node.type === 'delete');
    } else if (node.type !== 'html') {
      current.line = node.position?.start.line ?? current.line;
      const isText = node.type === 'text';
      for (const [index, part] of (isText ? node.value.split('\n') : [plainText(node) || '(image)']).entries()) {
        if (index > 0) flush(current.line + 1);
        if (struck && !/[\p{L}\p{N}]/u.test(current.text)) current.struck = true;
        if (bold && (current.text === current.bold || !/[\p{L}\p{N}]/u.test(current.text)))
          current.bold = current.text + part;
        current.text += part;
        current.prose += isText && !struck ? part : '§';
      }
    }
  }

  for (const node of nodes) walk(node, false, false);
  flush(0);
  return lines;
}

/** Reads `**Label:** value`, `**Label**: value`, `Label: value` and a line that is all bold. */
function labelled(line: Line, bold: string): Line {
  const { text } = line;
  const [lead, label] = /^([^:：]{1,60}?)\s*[:：](?:\s+|$)/.exec(text) ?? [];
  line.bold = bold !== '';
  if (lead && label && (line.bold ? label.length <= bold.length + 15 : label.split(' ').length <= 5)) {
    line.key = normalise(label);
    line.value = text.slice(lead.length);
  } else if (line.bold && /^[:：]?$/.test(text.slice(bold.length).trim())) {
    line.key = normalise(bold);
  }
  return line;
}

function visibleHtml(html: string): string {
  return html.replace(
    /<!--[\s\S]*?(?:-->|$)|<[^<>]*>/g,
    (hidden) => (/^<img/i.test(hidden) ? '(image)' : '') + hidden.replace(/[^\n]/g, ''),
  );
}

export function positionOf({ line, column }: Position): Position {
  return { line, column };
}
