import { branchRef } from './branch.js';
import { askGit, git } from './git.js';

/** The remote that `git push` would take for a branch, or else `origin`, or else the only one. */
export async function pushRemoteOf(dir: string, branch: string): Promise<string | undefined> {
  const remotes = (await git(dir, ['remote'])).split('\n').filter(Boolean);
  const settings = await Promise.all(
    [`branch.${branch}.pushRemote`, 'remote.pushDefault'].map((key) => askGit(dir, ['config', key])),
  );
  return [...settings, 'origin', ...(remotes.length === 1 ? remotes : [])].find(
    (name) => name && remotes.includes(name),
  );
}

/** Pushes a branch as the user would: their hooks run, and git may prompt for credentials. */
export async function push(dir: string, remote: string, branch: string): Promise<void> {
  await git(dir, ['push', '--', remote, `${branchRef(branch)}:${branchRef(branch)}`], {
    runsHooks: true,
    mayPrompt: true,
  });
}
