import { readFile, writeFile } from 'node:fs/promises';
import { type Row, readPage } from './rows.js';

/** A checkbox that opens a list item or a heading. */
export interface Checkbox {
  row: Row;
  /** The text between the brackets. */
  mark: string;
  /** The text after the checkbox, including wrapped lines. */
  text: string;
  done: boolean;
  /** Marked with Kiro's `[ ]*`, or nested under an optional checkbox. */
  optional: boolean;
  /** Struck out, and so no longer to be done. */
  withdrawn: boolean;
}

/**
 * A checkbox's mark. `[P]` is a label and `[1]` a footnote. An unusual mark needs a space after it, which rules out
 * `[a][ref]`, and no `=`, which rules out a legend's `[a] =`.
 */
const MARK = String.raw` {0,2}| ?[xX✓✔✅☑]\uFE0F? ?|[-~/>!?]|[^\sP\d[\]]\uFE0F?(?=\](?:\\?\*)?(?:\s(?!=)|$))`;
// `[x](…)` is a link.
const BOX = new RegExp(String.raw`^(?:[-*] )?\[(${MARK})\](?!\(\S*\)|:)(\\?\*(?!\*)(?=\s|\d|$))?\s*`, 'u');

const STRUCK = /^(?:\**[A-Z-]*[\d.]+\S{0,4} )?(?:\[\w+\] )*~~.+~~(.*)/;
/** After struck-out text, matches a remark on why the task was dropped, but not a correction: "~~Redis~~ Postgres". */
const REMARK =
  /^(?!\s*[\p{L}\p{N}`])|^\s*(?:n\/a|no|not|won.?t|skip(?:ped)?|dropped|removed|cancell?ed|deferred|moved|replaced|superseded|obsolete|duplicate|done|already|out of scope)\b/iu;

/** The checkboxes among some rows, in order. */
export function readCheckboxes(rows: readonly Row[]): Checkbox[] {
  const boxes: Checkbox[] = [];
  const above: Checkbox[] = [];
  let wrapping: Checkbox | undefined;
  for (const row of rows) {
    if (row.kind === 'heading' || (row.kind !== 'blank' && row.indent === 0)) above.length = 0;
    const [lead, mark = '', star] = (row.kind === 'item' || row.kind === 'heading' ? BOX.exec(row.text) : null) ?? [];
    if (lead) {
      const text = row.text.slice(lead.length);
      while ((above.at(-1)?.row.indent ?? -1) >= row.indent) above.pop();
      const optional = star !== undefined || /^[\d.]+\*\s/.test(text) || above.at(-1)?.optional === true;
      const remark = STRUCK.exec(text)?.[1];
      const withdrawn = (remark !== undefined && REMARK.test(remark)) || above.at(-1)?.withdrawn === true;
      wrapping = { row, mark, text, done: /[x✓✔✅☑]/iu.test(mark), optional, withdrawn };
      above.push(wrapping);
      boxes.push(wrapping);
    } else if (wrapping && row.kind === 'text' && row.indent > wrapping.row.indent) wrapping.text += ` ${row.text}`;
    else wrapping = undefined;
  }
  return boxes;
}

/** Ticks the checkboxes on these lines of a file, and changes no other byte. */
export async function tickLines(path: string, lines: readonly number[]): Promise<void> {
  // Latin-1 gives each byte a character, so even bytes that are not UTF-8 come back as they were.
  if (lines.length > 0) await writeFile(path, withMark(await readFile(path, 'latin1'), lines, 'x'), 'latin1');
}

/** Clears every checkbox, so that texts which differ only in their checkbox marks compare equal. */
export function withoutTicks(text: string): string {
  const lines = readCheckboxes(readPage('', text).rows).map(({ row }) => row.line);
  return withMark(text, lines, ' ');
}

function withMark(text: string, lines: readonly number[], mark: string): string {
  const parts = text.split(/(\r\n|\r|\n)/);
  for (const line of lines) {
    const index = (line - 1) * 2;
    parts[index] = (parts[index] ?? '').replace(/^((?:<!--.*?-->|[^[])*)\[[^\]]*\]/, `$1[${mark}]`);
  }
  return parts.join('');
}
