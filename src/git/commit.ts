import { hasCode, invalid, messageOf } from '../core/errors.js';
import { oneLine } from '../core/text.js';
import { git, OUR_IDENTITY } from './git.js';
import { isSet } from './repository.js';

export interface CommitRequest {
  tree: string;
  parent: string | undefined;
  message: string;
  /** By their names without `Countersign-`. */
  trailers?: Record<string, string>;
}

/** Makes a commit of exactly this tree in the user's name, and moves no ref. No commit hook runs, since it could change the tree. */
export async function createCommit(dir: string, request: CommitRequest): Promise<string> {
  const signs = await isSet(dir, 'commit.gpgsign');
  return git(dir, [...argumentsFor(request), ...(signs ? ['-S'] : [])], { input: textOf(request), mayPrompt: signs });
}

/** The same for a commit that only holds a tree, and so needs no identity or signature of the user's. */
export function createContainer(dir: string, request: CommitRequest): Promise<string> {
  return git(dir, argumentsFor(request), { input: textOf(request), env: OUR_IDENTITY });
}

function argumentsFor({ tree, parent }: CommitRequest): string[] {
  return ['commit-tree', tree, ...(parent ? ['-p', parent] : [])];
}

function textOf({ message, trailers = {} }: CommitRequest): string {
  const lines = Object.entries(trailers).map(([name, value]) => `Countersign-${name}: ${oneLine(value)}`);
  return `${`${message.trim()}\n\n${lines.join('\n')}`.trim()}\n`;
}

/** Refuses a repository in which a commit would fail, before any work is paid for. */
export async function expectIdentity(dir: string): Promise<void> {
  for (const identity of ['GIT_AUTHOR_IDENT', 'GIT_COMMITTER_IDENT']) {
    await git(dir, ['var', identity]).catch((cause) => {
      if (!hasCode(cause, 'git') || !/identity unknown|empty ident/i.test(messageOf(cause))) throw cause;
      const fix = 'Run `git config user.name "Your Name"` and `git config user.email you@example.com`.';
      throw invalid(`Git has no identity to commit with in ${dir}. ${fix}`, { cause });
    });
  }
}
