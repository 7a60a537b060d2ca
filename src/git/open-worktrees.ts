import type { SandboxSetting } from '../sandbox/options.js';
import type { Sandbox } from '../sandbox/sandbox.js';
import type { SecretFile } from '../system/secret-files.js';
import type { PathSet } from './path-set.js';
import type { Repository } from './repository.js';

export type Variables = Readonly<Record<string, string>>;

/**
 * A worktree that this process is using. Our git commands in it use the user's git directory with the index and HEAD
 * given here, so they get the user's objects, filters and keys, and never read the `.git` that an agent can edit.
 */
export interface OpenWorktree extends Repository {
  /** The root of the user's checkout. */
  checkout: string;
  head: string | undefined;
  /** Environment overrides for its commands, so that no variable points back into the user's directories. */
  variables: Variables;
  /** The packages and the user's files that were copied in. They are never a part of the work. */
  provided: PathSet;
  /** The user's sandbox configuration. */
  setting: SandboxSetting | undefined;
  /** Absent when the sandbox is turned off. */
  sandbox?: Sandbox | undefined;
  /** The user's untracked files that hold credentials. `withheldFiles` is the subset that `carry` does not name. */
  secretFiles: readonly SecretFile[];
  withheldFiles: readonly SecretFile[];
  /** Saves the download and build caches as the starting point for later commands. Call only after trusted code. */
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
