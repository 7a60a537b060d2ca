import { hasCode, invalid, messageOf } from '../core/errors.js';
import { hash } from '../core/hash.js';
import { oneLine, wrap } from '../core/text.js';
import { git, OUR_IDENTITY } from './git.js';
import { isSet } from './repository.js';

/** Linters of commit messages commonly allow 72 characters in a line, or more. */
export const MESSAGE_WIDTH = 72;
const NAME_LENGTH = 52;

export interface CommitRequest {
  tree: string;
  parent: string | undefined;
  /** The second parent of a merge. */
  merges?: string | undefined;
  message: string;
  /** Keyed by trailer name, without the `Countersign-` prefix. */
  trailers?: Record<string, string>;
}

/** Makes a commit of exactly this tree in the user's name, and moves no ref. No commit hook runs, since it could change the tree. */
export async function createCommit(dir: string, request: CommitRequest): Promise<string> {
  const signs = await isSet(dir, 'commit.gpgsign');
  return git(dir, [...argumentsFor(request), ...(signs ? ['-S'] : [])], { input: textOf(request), mayPrompt: signs });
}

/** Like {@link createCommit}, for an internal commit that only wraps a tree and needs no user identity or signature. */
export function createInternalCommit(dir: string, request: CommitRequest): Promise<string> {
  return git(dir, argumentsFor(request), { input: textOf(request), env: OUR_IDENTITY });
}

/** Formats a name as a trailer value. A name too long for one line is truncated and suffixed with its hash. */
export function asTrailer(name: string): string {
  const line = oneLine(name);
  return line.length <= NAME_LENGTH
    ? line
    : `${line.slice(0, NAME_LENGTH - 11).replace(/\p{Cs}$/u, '')}~${hash(line).slice(0, 10)}`;
}

function argumentsFor({ tree, parent, merges }: CommitRequest): string[] {
  return ['commit-tree', tree, ...[parent, merges].flatMap((each) => (each ? ['-p', each] : []))];
}

function textOf({ message, trailers = {} }: CommitRequest): string {
  // Git reads a line that begins with a space as a continuation of the trailer above it.
  const lines = Object.entries(trailers).map(([name, value]) =>
    wrap(`Countersign-${name}: ${value}`, MESSAGE_WIDTH - 1).join('\n '),
  );
  return `${`${message.trim()}\n\n${lines.join('\n')}`.trim()}\n`;
}

/** Throws if git has no identity to commit with, so that a run fails before it pays for any model call. */
export async function expectIdentity(dir: string): Promise<void> {
  for (const identity of ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT']) {
    await git(dir, ['var', identity]).catch((cause) => {
      if (!hasCode(cause, 'git') || !/identity unknown|empty ident/i.test(messageOf(cause))) throw cause;
      const fix = 'Run `git config user.name "Your Name"` and `git config user.email you@example.com`.';
      throw invalid(`Git has no identity to commit with in ${dir}. ${fix}`, { cause });
    });
  }
}
