import files from 'embedded:reporters';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unpack } from '../../core/embedded.js';

/** The path of a reporter, a file that we load into the project's test runner, in the folder of a test run. */
export const reporter = (folder: string, name = '') => join(folder, 'reporters', name);

/** Gives a test run its own copies of the reporters, so that a run which edits them affects no other. */
export async function writeReporters(folder: string): Promise<void> {
  await mkdir(reporter(folder));
  await Promise.all(Object.keys(files).map((name) => writeFile(reporter(folder, name), unpack(files, name))));
}
