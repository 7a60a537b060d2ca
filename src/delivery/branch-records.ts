import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { readJsonIfPresent, readTextIfPresent, replaceText } from '../core/files.js';
import { hash } from '../core/hash.js';
import type { Repository } from '../git/repository.js';
import type { ItemResult } from './result.js';

/** In the git directory, where they change nothing that the user sees. */
const folderOf = ({ stateDir }: Repository, branch: string) => join(stateDir, 'branches', encodeURIComponent(branch));
const markOf = (repository: Repository, branch: string) => join(folderOf(repository, branch), 'made-here');
const attemptsOf = (repository: Repository, branch: string) => join(folderOf(repository, branch), 'attempts');
const resultFile = (repository: Repository, branch: string, commit: string) =>
  join(folderOf(repository, branch), `${commit}.json`);

export function pullRequestFile(repository: Repository, branch: string): string {
  return join(folderOf(repository, branch), 'pull-request.md');
}

/** Whether a delivery made this branch. */
export function isOurs(repository: Repository, branch: string): boolean {
  return existsSync(markOf(repository, branch));
}

export function noteAsOurs(repository: Repository, branch: string): Promise<void> {
  return replaceText(markOf(repository, branch), '');
}

export function lastRunOn(repository: Repository, branch: string): Promise<string | undefined> {
  return readTextIfPresent(join(folderOf(repository, branch), 'run'));
}

export function noteRun(repository: Repository, branch: string, runId: string): Promise<void> {
  return replaceText(join(folderOf(repository, branch), 'run'), runId);
}

/** Keeps the evidence for a commit, for the pull request that a later run writes. */
export function saveResult(
  repository: Repository,
  branch: string,
  result: ItemResult & { commit: string },
): Promise<void> {
  return replaceText(resultFile(repository, branch, result.commit), JSON.stringify(result));
}

export function readResult(repository: Repository, branch: string, commit: string): Promise<ItemResult | undefined> {
  return readJsonIfPresent(resultFile(repository, branch, commit));
}

/** Keeps what a run spent and caught on items that did not land, which a later run's pull request must count. */
export function saveAttempts(
  repository: Repository,
  branch: string,
  runId: string,
  items: readonly ItemResult[],
): Promise<void> {
  return replaceText(join(attemptsOf(repository, branch), hash(runId)), JSON.stringify(items));
}

export async function readAttempts(repository: Repository, branch: string, otherThan: string): Promise<ItemResult[]> {
  const folder = attemptsOf(repository, branch);
  const names = existsSync(folder)
    ? (await readdir(folder)).filter((name) => /^\w+$/.test(name) && name !== hash(otherThan))
    : [];
  return (await Promise.all(names.map((name) => readJsonIfPresent<ItemResult[]>(join(folder, name))))).flatMap(
    (items) => items ?? [],
  );
}

export function forgetAttempts(repository: Repository, branch: string): Promise<void> {
  return rm(attemptsOf(repository, branch), { recursive: true, force: true });
}
