import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeText } from '../core/files.js';
import { hash } from '../core/hash.js';
import { statOf } from './paths.js';
import { findRepository, type Repository } from './repository.js';
import { uncommittedAmong } from './status.js';

const noteOf = ({ stateDir }: Repository, path: string) => join(stateDir, 'generated', hash(path));

/**
 * Writes a generated report into the user's project, uncommitted. Its hash is recorded, so that a commit with a newer
 * report may overwrite the file as long as nobody has edited it.
 */
export async function writeGenerated(dir: string, path: string, text: string): Promise<void> {
  // Acceptance tests and reports need no git.
  const repository = await findRepository(dir).catch(() => undefined);
  const inRepository = (repository?.prefix ?? '') + path;
  const hasEdits =
    repository && !isGenerated(repository, inRepository) && (await uncommittedAmong(dir, [path])).length > 0;
  await writeText(join(dir, path), text);
  if (repository && !hasEdits) await writeText(noteOf(repository, inRepository), hash(text));
}

/** Whether a file, relative to the repository, is still as {@link writeGenerated} left it. */
export function isGenerated(repository: Repository, path: string): boolean {
  const [note, file] = [noteOf(repository, path), join(repository.root, path)];
  return (
    existsSync(note) &&
    statOf(file)?.isFile() === true &&
    readFileSync(note, 'utf8') === hash(readFileSync(file, 'utf8'))
  );
}
