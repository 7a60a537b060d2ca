import files from 'embedded:reporters';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unpack } from '../../core/embedded.js';

/** One of the files that we load into a project's own test runner, in the folder of a test run. */
export const reporter = (folder: string, name = '') => join(folder, 'reporters', name);

/** Each run gets its own copies, so what one does to them reaches no other. */
export async function writeReporters(folder: string): Promise<void> {
  await mkdir(reporter(folder));
  await Promise.all(Object.keys(files).map((name) => writeFile(reporter(folder, name), unpack(files, name))));
}
