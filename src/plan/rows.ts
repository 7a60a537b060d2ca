import { invalid } from '../core/errors.js';
import { clean } from '../document/markdown/clean.js';

/**
 * A line of a plan, as it was typed. A markdown tree is unsuitable for plans: it has no `[-]` or `[ ]*`, renumbers
 * lists, and parses an over-indented subtask as code.
 */
export interface Row {
  line: number;
  raw: string;
  /** `hidden` is code, a comment or front matter. */
  kind: 'heading' | 'item' | 'text' | 'blank' | 'hidden';
  /** Without comments, or the marker of its heading or list. */
  text: string;
  /** A heading's depth, and 0 for other rows. */
  depth: number;
  indent: number;
  /** A list item's number, as written. */
  number?: string | undefined;
}

/** A plan's file, by its path in the project. */
export interface Page {
  file: string;
  rows: Row[];
  /** A code fence or comment that runs to the end of the file, and so hides checkboxes. */
  unclosed?: Row | undefined;
}

/** A heading, and the rows up to the next heading of the same or a higher level. */
export interface Section {
  heading: Row;
  parent: Section | undefined;
  rows: Row[];
}

const MARKER = /^(?:(#{1,6})|[-*+•]|(\d{1,9})[.)])(?:\s+|(?=\[(?:[ xX]\]|[^\]]\]\s))|$)/u;
const TASK = /^[-*+] \[(?:[ xX]\]|[^P\d\]]\]\s)/u;
const FENCE = /^(?:(?:[-*+]|\d{1,9}[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})/;

/** Splits a text into rows. */
export function readPage(file: string, source: string): Page {
  const lines = clean(source).split('\n');
  const frontMatter = frontMatterLength(lines);

  const rows: Row[] = [];
  let open: { row: Row; fence?: string } | undefined;

  for (const [index, raw] of lines.entries()) {
    const lead = /^[\s>]*/.exec(raw)?.[0] ?? '';
    const rest = raw.slice(lead.length).trimEnd();
    const indent = lead.replaceAll('\t', '    ').length;
    const row: Row = { line: index + 1, raw, kind: 'hidden', text: '', depth: 0, indent };
    rows.push(row);
    if (index < frontMatter) continue;
    // A fence inside a task ends with that task, closed or not.
    if (open?.fence && indent < open.row.indent && TASK.test(rest)) open = undefined;
    if (open) {
      const { fence, row: first } = open;
      const closes = fence
        ? rest.startsWith(fence) &&
          /^(?:`+|~+)$/.test(rest) &&
          indent < Math.max(first.indent, first.raw.indexOf(fence)) + 4
        : rest.includes('-->');
      if (closes) open = undefined;
      continue;
    }
    const fence = FENCE.exec(rest)?.[1];
    if (fence) {
      open = { row, fence };
      continue;
    }
    if (rest.startsWith('<!--')) {
      if (!rest.includes('-->')) open = { row };
      continue;
    }
    classify(row, withoutComments(rest));
    if (/^(?:={3,}|-{3,})$/.test(raw.trimEnd())) underline(rows);
  }
  const hides = open && lines.slice(open.row.line).some((raw) => TASK.test(raw.trim()));
  return { file, rows, unclosed: hides ? open?.row : undefined };
}

function frontMatterLength(lines: readonly string[]): number {
  const isData = lines[0]?.trim() === '---' && /^[\w-]+:/.test(lines.slice(1).find((raw) => raw.trim()) ?? '');
  return isData ? lines.findIndex((raw, index) => index > 0 && raw.trim() === '---') + 1 : 0;
}

/** A comment that opens within a line and does not close there is text, as it is to markdown. */
function withoutComments(text: string): string {
  return text.replace(/`[^`]*`|<!--.*?(?:-->|$)/g, (match) => (match.endsWith('-->') ? '' : match)).trim();
}

function classify(row: Row, visible: string): void {
  const [marker = '', hashes, number] = MARKER.exec(visible) ?? [];
  if (/^[-*_=\s]*$/.test(visible)) row.kind = 'blank';
  else row.kind = hashes ? 'heading' : marker ? 'item' : 'text';
  if (row.kind !== 'blank')
    Object.assign(row, { text: visible.slice(marker.length), depth: hashes?.length ?? 0, number });
}

/** Turns the row above a `===` or `---` line into a setext heading, unless it reads as a sentence above a rule. */
function underline(rows: readonly Row[]): void {
  const [above, title, rule] = [rows.at(-3), rows.at(-2), rows.at(-1)];
  if (title?.kind !== 'text' || title.indent > 0 || /[.!]$|^\*\*/.test(title.text)) return;
  if (above?.kind === 'text' || above?.kind === 'item') return;
  Object.assign(title, { kind: 'heading', depth: rule?.raw.startsWith('=') ? 1 : 2 });
}

/** The sections at every depth, in order. A section's rows begin with its heading. */
export function sectionsOf(rows: readonly Row[]): Section[] {
  const sections: Section[] = [];
  let current: Section | undefined;
  for (const row of rows) {
    if (row.kind === 'heading') {
      while (current && current.heading.depth >= row.depth) current = current.parent;
      current = { heading: row, parent: current, rows: [] };
      sections.push(current);
    }
    for (let section = current; section; section = section.parent) section.rows.push(row);
  }
  return sections;
}

/** The outermost numbered list items, each with all that is nested in it. */
export function numberedEntries(rows: readonly Row[]): { number: string; text: string }[] {
  const entries: { number: string; text: string }[] = [];
  let open: Row | undefined;
  for (const [index, row] of rows.entries()) {
    if (row.kind === 'blank') continue;
    const isWrapped = row.kind === 'text' && rows[index - 1]?.kind !== 'blank';
    const dotted = /^\**(\d+\.\d+)[.:*]*\s+/.exec(row.text);
    const number = dotted?.[1] ?? row.number;
    const last = entries.at(-1);
    if (open && last && row.kind !== 'heading' && (row.indent > open.indent + 1 || (isWrapped && !number))) {
      last.text += `${isWrapped ? ' ' : '\n'}${row.kind === 'hidden' ? row.raw.trim() : row.text}`;
    } else {
      open = number && row.kind !== 'heading' ? row : undefined;
      if (number && open) entries.push({ number, text: row.text.slice(dotted?.[0].length) });
    }
  }
  return entries.filter(({ text }) => !/^~~.*~~/.test(text));
}

/** The rows as they were written, without blank lines and rules at the end. */
export function sourceOf(rows: readonly Row[]): string {
  return rows
    .slice(0, rows.findLastIndex(({ kind }) => kind !== 'blank') + 1)
    .map(({ raw }) => raw)
    .join('\n')
    .replace(/^\n+/, '');
}

/** Without bold outside code, and without symbols before the first word. */
export function plain(text: string): string {
  return text
    .replace(/(`[^`]*`)|\*\*/g, '$1')
    .replace(/^[\p{Extended_Pictographic}\p{Mn}\s]+/u, '')
    .trim();
}

export function conflictIn({ rows }: Page): Row | undefined {
  return rows.find(({ kind, raw }) => kind !== 'hidden' && raw.startsWith('<<<<<<< '));
}

/** Prefixes a message with `file:line`. */
export function at(file: string, line: number, message: string): string {
  return `${file}:${line}: ${message}`;
}

/** The error for a plan that cannot be read. */
export function refusal(file: string, line: number, message: string): Error {
  return invalid(at(file, line, message));
}
