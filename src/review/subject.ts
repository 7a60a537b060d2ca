import type { Artifact } from '../core/gate.js';
import { expectOption } from '../core/options.js';
import { findQuotation } from '../core/quotation.js';
import { isSnapshot, type Snapshot } from '../git/snapshot.js';
import { diffOf } from '../git/trees.js';
import type { Quotation } from './review.js';

/** What a panel reads, and how to find a quotation in it. */
export interface Subject {
  artifact: Artifact;
  isDiff: boolean;
  /** What a coding agent may read while it reviews. */
  code?: Snapshot;
  locate(evidence: Quotation): Pick<Quotation, 'file' | 'line'> | undefined;
}

export async function readSubject(given: Artifact | Snapshot): Promise<Subject> {
  if (isSnapshot(given)) {
    return {
      ...(await readSubject({ name: 'change.diff', type: 'diff', content: await diffOf(given) })),
      code: given,
    };
  }
  expectOption(
    typeof given?.name === 'string' && typeof given.content === 'string',
    'subject',
    '{ name, content } or a Snapshot',
    given,
  );
  const { name, content, type, author, version } = given;
  const artifact = { name, content, type, author, version };
  if (type === 'diff' || /\.(?:diff|patch)$/.test(name) || content.startsWith('diff --git ')) {
    const lines = readDiff(content);
    return { artifact, isDiff: true, locate: (evidence) => locateInDiff(lines, evidence) };
  }
  const locate = ({ quote }: Quotation) => {
    const line = quote ? findQuotation(content, quote) : undefined;
    return line ? { file: name, line } : undefined;
  };
  return { artifact, isDiff: false, locate };
}

interface DiffLine {
  file: string;
  /** The line number in the new file. A removed line gets the number of the line that now stands in its place. */
  line: number;
  sign: string;
  text: string;
}

function readDiff(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let file = '';
  let line = 0;
  // Counting a hunk's lines keeps an added line that starts with "++" from being read as a header.
  let left = { old: 0, new: 0 };
  for (const raw of diff.split(/\r?\n/)) {
    const sign = raw[0] ?? ' ';
    if (left.old > 0 || left.new > 0) {
      if (sign === '\\') continue;
      lines.push({ file, line: Math.max(line, 1), sign, text: raw.slice(1) });
      if (sign !== '+') left.old--;
      if (sign !== '-') [left.new, line] = [left.new - 1, line + 1];
      continue;
    }
    const path = /^(?:---|\+\+\+) "?(?:[ab]\/)?([^\t"]+)/.exec(raw)?.[1];
    if (path && path !== '/dev/null') file = path;
    const [hunk, oldCount = '1', start, newCount = '1'] = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(raw) ?? [];
    if (hunk) [line, left] = [Number(start), { old: Number(oldCount), new: Number(newCount) }];
  }
  return lines;
}

function locateInDiff(all: DiffLine[], { quote, file }: Quotation): Pick<Quotation, 'file' | 'line'> | undefined {
  const inFile = all.filter((line) => line.file === file?.replace(/^[ab]\//, '') || line.file === file);
  if (!quote)
    return inFile[0] && { file: inFile[0].file, line: (inFile.find(({ sign }) => sign !== ' ') ?? inFile[0]).line };
  for (const lines of [inFile, all]) {
    const exact = lines.find(({ sign, text }) => sign === '+' && text.includes(quote.trim()));
    if (exact) return { file: exact.file, line: exact.line };
    for (const side of [lines.filter(({ sign }) => sign !== '-'), lines]) {
      const found = side[(findQuotation(side.map(({ text }) => text).join('\n'), quote) ?? 0) - 1];
      if (found) return { file: found.file, line: found.line };
    }
  }
  return undefined;
}
