import { oneLine } from '../core/text.js';
import { printable } from './report.js';

/** Escapes text for one line of markdown, so that it cannot start a link, image, tag, emphasis or block. */
export function inline(text: string): string {
  return oneLine(printable(text))
    .replace(/[\\`*[\]<|~]|(?<![\p{L}\p{N}])_|^[#>+-]/gu, '\\$&')
    .replace(/^(\d+)([.)] )/, '$1\\$2');
}

/** A fence longer than any run of backticks in the text. */
export function fenced(text: string, language = 'text'): string {
  const longest = (text.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${printable(text).trimEnd()}\n${fence}`;
}

export function table(header: readonly string[], rows: readonly (readonly (string | number)[])[]): string {
  const row = (cells: readonly (string | number)[]) => `| ${cells.map((cell) => inline(String(cell))).join(' | ')} |`;
  return [row(header), `|${' --- |'.repeat(header.length)}`, ...rows.map(row)].join('\n');
}

/** A heading and its body, or nothing when the body is empty. */
export function section(heading: string, body: string | false | undefined): string {
  return body ? `${heading}\n\n${body}` : '';
}

/**
 * Defuses `@name` and "fixes #1", which on a forge such as GitHub would notify someone or close an issue. Code spans
 * are safe there, so they are unescaped.
 */
export const forForge = (markdown: string) =>
  markdown.replace(
    /\\\\|\\`((?:[^\\\n]|\\[^`])+)\\`(?!\\`)|@(?=\w)|(?<!&)#(?=\d)|\/issues(?=\/\d)/g,
    (found, code?: string) => {
      if (code) return `\`${code.replace(/\\([^|])/g, '$1')}\``;
      return found === '\\\\' ? found : `${found}&#8203;`;
    },
  );
