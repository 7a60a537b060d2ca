import { join } from 'node:path';
import { hash } from '../core/hash.js';
import { shelfRef } from '../git/refs.js';
import type { Repository } from '../git/repository.js';
import type { Run } from '../workflow/run.js';

/** The inputs of every kind of delivery. */
type Named = Partial<Record<'branch' | 'epic' | 'epicOrFile', string>> & { epics?: string[] };

/** One of our branches, named by the words of a text. */
export function branchFor(text: string, suffix = ''): string {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['plan'];
  return `countersign/${[...words.join('-')].slice(0, 48).join('').replace(/-$/, '')}${suffix}`;
}

/** The branch that a run's commits land on: the one that it names, or else one for its kind and its subject. */
export function branchOfRun({ workflow, input }: Pick<Run, 'workflow' | 'input'>): string {
  const { branch, epic, epics, epicOrFile } = input as Named;
  return branch ?? branchFor(`${workflow} ${epic ?? epics?.toSorted().join(' ') ?? epicOrFile}`);
}

/** For a branch's files. It is in the git directory, where they change nothing that the user sees. */
export const branchFolder = ({ stateDir }: Repository, branch: string) =>
  join(stateDir, 'branches', encodeURIComponent(branch));

/** The ref for one of a run's pieces of work. Without `name`, the prefix of them all. `version` tells apart two of one name. */
export function shelvesOf(branch: string, runId: string, name?: string, version = ''): string {
  const run = `${branch.replace(/^countersign\//, '')}-${hash(runId).slice(0, 8)}`;
  // Two ids may differ only in characters that a ref cannot have.
  return shelfRef(name ? `${run}/${name.replace(/\W+/g, '-')}-${hash(name + version).slice(0, 4)}` : run);
}
