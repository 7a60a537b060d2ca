import { join } from 'node:path';
import { hash } from '../core/hash.js';
import { shelfRef } from '../git/refs.js';
import type { Repository } from '../git/repository.js';
import type { Run } from '../workflow/run.js';

/** The input fields that a branch is named from, across all kinds of delivery. */
type Named = Partial<Record<'branch' | 'epic' | 'epicOrFile', string>> & { epics?: string[] };

/** A branch name under `countersign/`, made from the words of a text. */
export function branchFor(text: string, suffix = ''): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['plan'];
  return `countersign/${[...words.join('-')].slice(0, 48).join('').replace(/-$/, '')}${suffix}`;
}

/** The branch that a run's commits land on: its input's `branch`, or one named for its workflow and subject. */
export function branchOfRun({ workflow, input }: Pick<Run, 'workflow' | 'input'>): string {
  const { branch, epic, epics, epicOrFile } = input as Named;
  return branch ?? branchFor(`${workflow} ${epic ?? epics?.toSorted().join(' ') ?? epicOrFile}`);
}

/** The folder for files about a branch. It is in the git directory, so it never shows in the user's checkout. */
export const branchFolder = ({ stateDir }: Repository, branch: string) =>
  join(stateDir, 'branches', encodeURIComponent(branch));

/**
 * The ref that shelves one piece of a run's work, or without `name`, the prefix of all the run's refs. `version` tells
 * apart two pieces with the same name.
 */
export function shelvesOf(branch: string, runId: string, name?: string, version = ''): string {
  const run = `${branch.replace(/^countersign\//, '')}-${hash(runId).slice(0, 8)}`;
  // The hash keeps apart two names that differ only in characters that a ref cannot have.
  return shelfRef(name ? `${run}/${name.replace(/\W+/g, '-')}-${hash(name + version).slice(0, 4)}` : run);
}
