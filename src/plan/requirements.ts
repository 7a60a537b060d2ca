import { plain, type Row, sectionsOf } from './rows.js';

const EDGE_CASES =
  /^(?:[\d.]+\s)?(?:edge[ -]cases?|casos? (?:l[ií]mite|extremos|de borda)|エッジケース|边界情况|邊界情況|엣지 케이스)/i;
const FUNCTIONAL = /^\W{0,3}FR[-_ ]?\d+/;
const MATRIX = /\bedge[ -]case matrix\b/i;
/** What a template leaves for its user to fill in, such as `[boundary condition]`. */
const UNFILLED = /\[[a-z][^\]]* [^\]]*\](?!\()/;

/** A spec's edge cases and functional requirements, in its own order. */
export function requirementsIn(rows: readonly Row[]): string[] {
  const inEdgeCases = new Set(
    sectionsOf(rows).flatMap(({ heading, rows: own }) => (EDGE_CASES.test(plain(heading.text)) ? own.slice(1) : [])),
  );
  const entries: string[] = [];
  let open: Row | undefined;
  for (const [index, row] of rows.entries()) {
    const text = plain(row.text);
    if (row.kind === 'blank' || row.kind === 'hidden') continue;
    const isFunctional = FUNCTIONAL.test(text);
    const isWrapped = row.kind === 'text' && rows[index - 1]?.kind !== 'blank' && !text.startsWith('|');
    const goesOn =
      row.kind !== 'heading' && (open?.kind === 'heading' || row.indent > (open?.indent ?? 0) + 1 || isWrapped);
    if (open && goesOn && !isFunctional && !/^-{3,}$/.test(text)) entries.push(`${entries.pop()} ${text}`);
    else {
      const isEntry = row.kind === 'item' || (row.kind === 'text' && /\p{L}.*[.?!。？]/u.test(text));
      open = isFunctional || (inEdgeCases.has(row) && isEntry && !text.startsWith('|')) ? row : undefined;
      if (open) entries.push(text.replace(/^\|\s*|\s*\|$/g, ''));
    }
  }
  const all = [...tableRowsIn([...inEdgeCases]), ...entries];
  return [...new Set(all.filter((text) => !UNFILLED.test(text) && !/^(?:FR\S* )?~~|^FR[-_ ]?\d+\w?\W*$/.test(text)))];
}

/** The rows of a BMad story's "I/O & Edge-Case Matrix", which its acceptance criteria are not meant to repeat. */
export function matrixIn(rows: readonly Row[]): string[] {
  return sectionsOf(rows)
    .flatMap(({ heading, rows: own }) => (MATRIX.test(heading.text) ? tableRowsIn(own) : []))
    .filter((text) => !/: [A-Z]+(?:_[A-Z]+)+;.*: [A-Z]+(?:_[A-Z]+)+$|: (?:INPUT|OUTCOME)\b/.test(text));
}

/** Formats each table row as `heading: cell` pairs, omitting empty and N/A cells. */
function tableRowsIn(rows: readonly Row[]): string[] {
  let headings: string[] | undefined;
  return rows.flatMap(({ kind, text }) => {
    const isTable = kind === 'text' && text.trimStart().startsWith('|');
    const cells = text
      .trim()
      .replace(/^\||\|$/g, '')
      .split(/(?<!\\)\|/)
      .map(plain);
    const known = headings;
    headings = isTable ? (headings ?? cells) : undefined;
    if (!isTable || !known || cells.every((cell) => /^:?-*:?$/.test(cell))) return [];
    return cells
      .flatMap((cell, index) => (/^(?:n\/a|[-–—]*)$/i.test(cell) ? [] : `${known[index] ?? ''}: ${cell}`))
      .join('; ');
  });
}
