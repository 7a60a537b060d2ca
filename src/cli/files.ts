import { stat } from 'node:fs/promises';
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { CountersignError } from '../core/errors.js';
import { filesUnder } from '../plan/walk.js';

const isSkipped = (name: string) => name === 'node_modules' || (name.startsWith('.') && name !== '.kiro');

/** Expands globs, and folders to the markdown files in them. A name that matches nothing is an error. */
export async function expand(patterns: readonly string[]): Promise<string[]> {
  const files = new Set<string>();
  for (const pattern of patterns) {
    const stats = await stat(pattern).catch(() => undefined);
    const { base, glob } = stats ? { base: pattern, glob: '**/*.{md,markdown}' } : picomatch.scan(pattern);
    if (stats ? !stats.isDirectory() : !glob) {
      files.add(pattern);
      continue;
    }
    const found = (await filesUnder(base || '.', isSkipped)).filter((path) =>
      picomatch.isMatch(path, glob, { nocase: Boolean(stats), dot: true }),
    );
    if (found.length === 0) throw new CountersignError('not-found', `No file matches ${pattern}.`);
    for (const path of found.sort()) files.add(posix.join(base, path));
  }
  return [...files];
}
