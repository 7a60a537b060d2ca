import { resolve } from 'node:path';
import { fdir } from 'fdir';

/** The paths of the files under a folder, relative to it. Links to folders are not followed, and a missing folder has none. */
export function filesUnder(folder: string, isSkipped: (name: string) => boolean): Promise<string[]> {
  // From a root of ".", fdir cuts the start off each relative path.
  return new fdir().withRelativePaths().withPathSeparator('/').exclude(isSkipped).crawl(resolve(folder)).withPromise();
}
