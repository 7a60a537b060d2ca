import { plural } from '../core/text.js';
import { unquotedPath } from '../git/quoted-path.js';
import { type Content, html } from './html.js';
import type { Shown } from './markdown.js';

export interface FileDiff {
  path: string;
  /** What git says beside the lines, such as a new mode, a rename or "binary". */
  notes: string[];
  rows: { mark: string; text: string; before?: number; after?: number }[];
}

/** Annotates a line of the new text with a kind, for styling, and notes to go above and below it. */
export type Marker = (path: string, line: number) => { kind?: string; above?: Content; below?: Content } | undefined;

/** A unified diff, with a list of its files and both sides' line numbers. Its ids begin with `prefix`. */
export function diffView(diff: string | FileDiff[], prefix: string, marker?: Marker): Shown {
  const files = typeof diff === 'string' ? readDiff(diff) : diff;
  const idOf = (index: number, line?: number) => `${prefix}${index + 1}${line ? `-L${line}` : ''}`;
  const count = ({ rows }: FileDiff, mark: string) => rows.filter((row) => row.mark === mark).length;
  const size = (file: FileDiff) =>
    html`<span class="added">+${count(file, '+')}</span> <span class="removed">−${count(file, '-')}</span>`;
  const list = html`<nav aria-label="${plural(files.length, 'file')}"><ul class="files">${files.map(
    (file, index) => html`<li><a href="#${idOf(index)}">${file.path}</a> ${size(file)}</li>`,
  )}</ul></nav>`;
  const bodies = files.map(
    (
      file,
      index,
    ) => html`${file.path && html`<h3 class="file" id="${idOf(index)}">${file.path} <small>${file.notes.join(', ')}</small></h3>`}
      <pre class="diff">${file.rows.map((each) => row(each, each.after && idOf(index, each.after), each.after ? marker?.(file.path, each.after) : undefined))}</pre>`,
  );
  return {
    content: files.length === 0 ? html`<p>Nothing has changed.</p>` : [files[0]?.path && list, bodies],
    anchorOf({ file, line }) {
      const index = files.findIndex(({ path }) => path === file?.replace(/^\.\//, ''));
      return index < 0
        ? undefined
        : idOf(index, files[index]?.rows.some(({ after }) => after === line) ? line : undefined);
    },
  };
}

function row(
  { mark, text, before, after }: FileDiff['rows'][number],
  id: string | 0 | undefined,
  said: ReturnType<Marker>,
): Content {
  const tag = { '+': 'ins', '-': 'del', ' ': 'span' }[mark] ?? 'small';
  return html`${said?.above}<${tag}${id ? html` id="${id}"` : ''}${said?.kind && html` data-proof="${said.kind}"`} data-before="${before}" data-after="${after}">${mark}${text}\n</${tag}>${said?.below}`;
}

export function readDiff(diff: string): FileDiff[] {
  const files: FileDiff[] = [];
  let [before, after] = [0, 0];
  for (const line of diff.replace(/\n$/, '').split('\n')) {
    if (line.startsWith('diff --git '))
      files.push({
        path: unquotedPath(/ ("?b\/.*)$/.exec(line)?.[1] ?? line).replace(/^b\//, ''),
        notes: [],
        rows: [],
      });
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk && files.length === 0) files.push({ path: '', notes: [], rows: [] });
    const file = files.at(-1);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    if (!hunk && !file?.rows.length) {
      // Take the path from the `+++` line, since the `diff --git` line is ambiguous when a path has a space.
      if (file && /^\+\+\+ "?b\//.test(line)) file.path = unquotedPath(line.slice(4)).slice(2);
      if (!/^(?:diff|index|---|\+\+\+) /.test(line)) file?.notes.push(line);
      continue;
    }
    const mark = line.charAt(0);
    const numbers = {
      before: mark === ' ' || mark === '-' ? before++ : undefined,
      after: mark === ' ' || mark === '+' ? after++ : undefined,
    };
    file?.rows.push({ mark, text: line.slice(1), ...numbers });
  }
  return files;
}
