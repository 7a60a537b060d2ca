import type { Document } from '../../document/document.js';
import { normalise } from '../../document/lexicon.js';
import { parseDocument } from '../../document/parse-document.js';

const splitLines = (text: string) => text.split(/(?<=\n|\r(?!\n))/);
const lineEndOf = (text: string) => (text.includes('\r\n') ? '\r\n' : '\n');

/** Falls back to the status in the story's "Dev Agent Record" section, if there is none at the top. */
export function withRecordedStatus(document: Document): Document {
  const { sections, metadata, text } = document;
  const record = sections.find(({ title }) => normalise(title) === normalise('Dev Agent Record'));
  if (metadata.status || !record) return document;
  const own = sections.find(
    ({ title, line }) => line > record.line && line <= record.endLine && normalise(title) === 'status',
  );
  const value = own?.text.split('\n')[0]?.trim();
  if (!own || !value) return document;
  const line = text.split('\n').findIndex((each, index) => index >= own.line && each.trim() !== '') + 1;
  return { ...document, status: value, metadata: { ...metadata, status: { value, line, column: 1 } } };
}

/** Changes the status line, or adds one under the title, and leaves every other byte alone. */
export async function setStoryStatus(text: string, status: string): Promise<string> {
  const { metadata, sections, tree } = withRecordedStatus(await parseDocument(text));
  const lines = splitLines(text);
  if (!metadata.status) {
    if (tree.children[0]?.type === 'yaml') return lines.toSpliced(1, 0, `status: ${status}${lineEndOf(text)}`).join('');
    const below = sections[0]?.line ?? 0;
    const opening = below > 0 && !lines[below - 1]?.endsWith('\n') ? lineEndOf(text) : '';
    return lines.toSpliced(below, 0, `${opening}Status: ${status}${lineEndOf(text)}`).join('');
  }
  const { line, value } = metadata.status;
  const spelt = /^\P{L}*\p{Lu}/u.test(value) ? `${status[0]?.toUpperCase()}${status.slice(1)}` : status;
  const written = lines[line - 1] ?? '';
  // Ignore a trailing comment, which may list every status, including the current one.
  const at = written
    .replace(/\s(?:#\s|<!--).*/, (comment) => (value.includes(comment.trim()) ? comment : ''))
    .lastIndexOf(value);
  // A value with markup inside it is not found verbatim, so everything after the label is replaced.
  const changed =
    at >= 0
      ? written.slice(0, at) + spelt + written.slice(at + value.length)
      : written.replace(/^([^:]*:(?:\*\*(?= ))?\s*|)[^\r\n]*/, `$1${spelt}`);
  return lines.with(line - 1, changed).join('');
}

/** Adds to the end of a section, or of the file if it has no such section. Adding the same again changes nothing. */
export async function addToSection(text: string, title: string, addition: string): Promise<string> {
  const end = lineEndOf(text);
  const block = `${end}${addition.trim().replaceAll('\n', end)}${end}`;
  if (text.includes(block)) return text;
  const { sections } = await parseDocument(text);
  const lines = splitLines(text.endsWith('\n') ? text : text + end);
  const own = sections.find((section) => normalise(section.title) === normalise(title));
  if (!own) return `${lines.join('')}${end}## ${title}${end}${block}`;
  let below = (sections.find(({ line, depth }) => line > own.line && depth <= own.depth)?.line ?? lines.length + 1) - 1;
  while (below > own.line && !lines[below - 1]?.trim()) below--;
  return lines.toSpliced(below, 0, block).join('');
}
