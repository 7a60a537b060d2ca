import { isUtf8 } from 'node:buffer';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { invalid } from '../../core/errors.js';
import { readBoards } from './boards.js';
import { readLayout } from './layout.js';
import { setSprintStatus } from './sprint-status.js';

/** Rewrites a UTF-8 file through `change`. Unlike `readText`, this keeps a byte-order mark. */
export async function rewrite(path: string, change: (text: string) => string | Promise<string>): Promise<void> {
  const bytes = await readFile(path);
  if (!isUtf8(bytes)) throw invalid(`${path} is not UTF-8, so updating it would damage it. Save it as UTF-8.`);
  await writeFile(path, await change(bytes.toString()));
}

/** Marks a story as done on every board that has its key, to keep copies in sync. Returns false if no board has it. */
export async function markOnBoards(dir: string, key: string): Promise<boolean> {
  const { boards } = await readBoards(await readLayout(dir));
  const listing = boards.filter(({ entries }) => entries.some((entry) => entry.key === key));
  for (const { file } of listing) await rewrite(join(dir, file), (text) => setSprintStatus(text, file, key, 'done'));
  return listing.length > 0;
}
