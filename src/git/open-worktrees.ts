import type { SandboxSetting } from '../sandbox/options.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { SecretFile } from '../system/secret-files.js';
import type { PathSet } from './path-set.js';
import type { Repository } from './repository.js';

export type Variables = Readonly<Record<string, string>>;

/**
 * A worktree that this process is using. Our git commands in it go to the user's repository, with the index and the HEAD
 * given here. So they have its objects, filters and keys, and never read the `.git` that an agent can edit.
 */
export interface OpenWorktree extends Repository {
  /** The root of the user's checkout. */
  checkout: string;
  head: string | undefined;
  /** What its commands need in their environment, so that none leads back to the user's folders. */
  variables: Variables;
  /** The packages and the user's files that were copied in. They are never a part of the work. */
  provided: PathSet;
  /** What the user said of the sandbox. */
  setting: SandboxSetting | undefined;
  /** Absent when it is switched off. */
  sandbox?: Sandbox | undefined;
  /** The user's untracked files that hold credentials, and of them those that `carry` does not name. */
  secretFiles: readonly SecretFile[];
  withheldFiles: readonly SecretFile[];
  /** Makes what its commands have downloaded and compiled the start of later ones. Only trusted code may have run. */
  keepCaches?(): Promise<void>;
}

export const openWorktrees = new Set<OpenWorktree>();

/** Absent for a directory that is in no worktree of ours. */
export function worktreeAt(dir: string): OpenWorktree | undefined {
  return [...openWorktrees].find(({ root }) => `${dir}/`.startsWith(`${root}/`));
}

/** What must be added to the environment of a command in a directory. */
export function variablesFor(dir: string): Variables {
  return worktreeAt(dir)?.variables ?? {};
}
