import { posix } from 'node:path';
import { announced } from './announce.js';

/** Returns a predicate for whether any of the globs matches a path or one of its parent directories. */
export async function matcherOf(globs: readonly string[]): Promise<(path: string) => boolean> {
  if (globs.length === 0) return () => false;
  const tidy = globs.map((glob) => posix.normalize(glob).replace(/\/$/, ''));
  const matches = (await announced(import('picomatch'))).default([...tidy, ...tidy.map((glob) => `${glob}/**`)], {
    dot: true,
  });
  return (path) => matches(path);
}
