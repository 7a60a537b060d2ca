import { posix } from 'node:path';
import { epicOf } from './ids.js';
import type { StoryFile } from './story-files.js';

/** If a folder has more files without an id than this, they share one warning. */
const FEW = 3;

/** Warnings about files that no sprint status lists, and that may have been meant for `epic`. */
export function strays(files: readonly StoryFile[], epic: string): string[] {
  const nameless = files.filter(({ id }) => !id).map(({ path }) => path);
  const byFolder = [...new Set(nameless.map((path) => posix.dirname(path)))].flatMap((folder) => {
    const own = nameless.filter((path) => posix.dirname(path) === folder);
    return own.length > FEW
      ? `${folder}: ${own.length} files, such as ${posix.basename(own[0] ?? '')}, have no story id in their name or title.`
      : own.map((path) => `${path}: neither its name nor its title has a story id.`);
  });
  const nested = files.flatMap(({ id, path }) =>
    id && epicOf(id).startsWith(`${epic}.`) ? `${path}: story ${id} is in epic ${epicOf(id)}, not ${epic}.` : [],
  );
  return [...byFolder, ...nested];
}
