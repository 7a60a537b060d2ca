import { join } from 'node:path';
import { readJsonIfPresent, replaceText } from '../core/files.js';
import { stampOf, statOf } from './paths.js';
import type { Repository } from './repository.js';

const fileOf = ({ stateDir }: Repository) => join(stateDir, 'made.json');
const stampAt = ({ root }: Repository, path: string) => stampOf(statOf(join(root, path)));

/**
 * The ignored files that an author wrote. No commit holds them, so a pass may rest on them unfairly. A file stops
 * being the author's once anyone else has written it.
 */
export async function listMade(repository: Repository): Promise<string[]> {
  const noted = (await readJsonIfPresent<[string, string][]>(fileOf(repository))) ?? [];
  return noted.flatMap(([path, stamp]) => (stampAt(repository, path) === stamp ? path : []));
}

export async function saveMade(repository: Repository, paths: Iterable<string>): Promise<void> {
  const noted = Array.from(new Set(paths), (path) => [path, stampAt(repository, path)]);
  await replaceText(fileOf(repository), JSON.stringify(noted));
}
