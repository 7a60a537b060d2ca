import { languageOf } from '../../syntax/source.js';
import { type ToolingFinding, waivable } from '../findings.js';
import type { FileRevision } from './revisions.js';

/** A file that was already too long is reported only if it has grown. */
export function findLongFiles(revisions: readonly FileRevision[], limit: number): ToolingFinding[] {
  const lengthOf = (text = '') => text.trimEnd().split('\n').length;
  return revisions
    .filter(({ path, before, now }) => languageOf(path) && lengthOf(now) > Math.max(limit, lengthOf(before)))
    .map(({ path, now }) =>
      waivable('file-too-long', `${path} has ${lengthOf(now)} lines, and the limit is ${limit}.`, 'Split it.', {
        file: path,
        line: limit + 1,
      }),
    );
}
