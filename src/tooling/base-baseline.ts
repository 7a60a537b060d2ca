import { join } from 'node:path';
import { readJsonIfPresent, replaceText } from '../core/files.js';
import { fingerprint } from '../core/hash.js';
import { mergeBase } from '../git/history.js';
import { repositoryOf, treeOf } from '../git/repository.js';
import { withWorktree } from '../git/worktree/lend.js';
import { type Baseline, isGreen } from './baseline.js';
import type { ToolingGateOptions } from './options.js';

/** A baseline at the merge base with a revision. `take` runs in a worktree, and is cached by tree and settings. */
export async function baselineAtBase(
  dir: string,
  revision: string,
  options: ToolingGateOptions & { signal: AbortSignal },
  take: (dir: string) => Promise<Baseline>,
): Promise<Baseline> {
  const { commands = [], skip = [], env, coverage, checkout, signal } = options;
  const [{ stateDir, prefix }, commit] = await Promise.all([repositoryOf(dir), mergeBase(dir, revision)]);
  const tree = await treeOf(dir, commit);
  const key = fingerprint({ tree, prefix, commands, skip, env, coverage, checkout, node: process.version });
  const file = join(stateDir, 'baselines', `${key}.json`);
  let baseline = await readJsonIfPresent<Baseline>(file);
  if (!baseline || !isGreen(baseline)) {
    baseline = await withWorktree(dir, commit, { ...checkout, signal }, take);
    // Cache only a green baseline, since a failure may be temporary, as when a database is down.
    if (isGreen(baseline)) await replaceText(file, JSON.stringify(baseline));
  }
  const { hashIgnoredConfig } = await import('./tampering/configuration.js');
  // Git has no history of ignored files, so their current contents are used.
  return { ...baseline, tree, ignoredConfig: await hashIgnoredConfig(dir), takenAt: undefined };
}
