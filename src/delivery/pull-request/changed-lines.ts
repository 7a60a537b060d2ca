import { LOCK_FILE } from '../../git/paths.js';
import { isTestPath } from '../../tooling/tampering/paths.js';

/** A range of lines in the branch's version of a file. */
export interface Place {
  file: string;
  from: number;
  to: number;
}

/** By file, the number of each line that a diff adds, and for each that it removes, the number of the line after it. */
export type ChangedLines = [file: string, lines: number[]][];

const FILE_HEADER = /^diff --git "?a\/.*? "?b\/(.*?)"?$/;

/**
 * Returns a diff's text, with line numbers and test files last, and its changed lines. Omits lock files and the files
 * in `without`.
 */
export function readDiff(diff: string, without: readonly string[]): { text: string; changed: ChangedLines } {
  const files = diff.split(/^(?=diff --git )/m).flatMap((part) => {
    const [header = '', ...rows] = part.replace(/\n$/, '').split('\n');
    const file = FILE_HEADER.exec(header)?.[1];
    if (!file || without.includes(file) || LOCK_FILE.test(file)) return [];
    const lines: number[] = [];
    let next = 0;
    const shown = rows.flatMap((row) => {
      const hunk = /^@@ \S+ \+(\d+)/.exec(row);
      if (hunk) next = Math.max(1, Number(hunk[1]));
      if (hunk || next === 0) return /^(?:index|---|\+\+\+) /.test(row) ? [] : row;
      if (/^[+-]/.test(row)) lines.push(next);
      return /^[+ ]/.test(row) ? `${next++}\t${row}` : `\t${row}`;
    });
    return { file, lines, text: [`=== ${file}`, ...shown].join('\n') };
  });
  files.sort((a, b) => Number(isTestPath(a.file)) - Number(isTestPath(b.file)));
  return { text: files.map(({ text }) => text).join('\n'), changed: files.map(({ file, lines }) => [file, lines]) };
}

/** Counts the changed lines within `places`, or all of them if it is absent. */
export function countLines(changed: ChangedLines, places?: readonly Place[]): number {
  const isIn = (file: string, line: number) =>
    !places || places.some((place) => place.file === file && place.from <= line && line <= place.to);
  return changed.reduce((sum, [file, lines]) => sum + lines.filter((line) => isIn(file, line)).length, 0);
}
