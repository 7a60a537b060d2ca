import { excerpt } from '../../core/text.js';
import type { TestCase } from '../reports/test-case.js';
import type { FileRevision } from '../tampering/revisions.js';
import type { TestEdit } from './edit.js';

const EXAMPLE = /^[ \t]*>>> (.*(?:\n[ \t]*\.\.\..*)*)((?:\n[ \t]*(?!>>>|"""|'''|```)\S.*)*)/gm;

/**
 * Finds Python doctests that now expect another output from the same code. They live in the source, so their old
 * version cannot be run separately, and need not be: both outputs cannot be right. Only files in `ran` are checked.
 */
export function findDoctestEdits(revisions: readonly FileRevision[], ran: readonly TestCase[]): TestEdit[] {
  const files = new Set(ran.map(({ file }) => file));
  return revisions.flatMap(({ path, before = '', now = '' }) => {
    if (!files.has(path) || !before.includes('>>> ')) return [];
    const current = outputsIn(now);
    return [...outputsIn(before)].flatMap(([code, outputs]): TestEdit[] => {
      const successors = current.get(code) ?? [];
      const lost = outputs.find((output) => !successors.includes(output));
      const gained = successors.find((output) => !outputs.includes(output));
      if (lost === undefined || gained === undefined) return [];
      const headline = `The example \`${excerpt(code, 80)}\` in ${path} expects another value.`;
      const shown = { before: excerpt(lost, 300), after: excerpt(gained, 300) };
      return [{ kind: 'expected', rule: 'test-changed', file: path, headline, ...shown, content: gained }];
    });
  });
}

function outputsIn(text: string): Map<string, string[]> {
  const outputs = new Map<string, string[]>();
  const tidy = (part: string) => part.trim().replace(/\s+/g, ' ');
  for (const [, code = '', output = ''] of text.replaceAll('\r\n', '\n').matchAll(EXAMPLE))
    if (!outputs.get(tidy(code))?.push(tidy(output))) outputs.set(tidy(code), [tidy(output)]);
  return outputs;
}
