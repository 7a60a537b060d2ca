import { existsSync } from 'node:fs';
import { mkdir, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { hash } from '../../core/hash.js';
import { git, gitList, WHOLE } from '../git.js';
import type { OpenWorktree } from '../open-worktrees.js';
import { resolveRevision } from '../repository.js';
import { SUBMODULE_MODE } from '../trees.js';

/** Runs git on a submodule's files in a worktree, using the user's clone of that submodule. */
type SubmoduleGit = (args: readonly string[]) => Promise<string>;

/** Checks out a worktree's submodules and returns them by path. Those that the user has not checked out stay empty. */
export async function placeSubmodules(
  worktree: OpenWorktree,
  within = '',
  listIndex = () => gitList(worktree.root, ['ls-files', '--stage', '-z']),
): Promise<[string, SubmoduleGit][]> {
  if (!existsSync(join(worktree.root, within, '.gitmodules'))) return [];
  const placed: [string, SubmoduleGit][] = [];
  for (const entry of (await listIndex()).filter((each) => each.startsWith(SUBMODULE_MODE))) {
    const [path, commit = ''] = [join(within, entry.slice(entry.indexOf('\t') + 1)), entry.split(' ')[1]];
    const [from, to] = [join(worktree.checkout, path), join(worktree.root, path)];
    const env = { GIT_INDEX_FILE: join(dirname(worktree.index), `index-${hash(path)}`) };
    await Promise.all([to, env.GIT_INDEX_FILE].map((each) => rm(each, { recursive: true, force: true })));
    await mkdir(to, { recursive: true });
    if (!existsSync(join(from, '.git'))) continue;
    if (!(await resolveRevision(from, `${commit}^{commit}`))) {
      const message = `The tree needs commit ${commit.slice(0, 12)} of the submodule ${path}. Run \`git fetch\` in ${from}.`;
      throw new CountersignError('inconclusive', message);
    }
    const run: SubmoduleGit = (args) => git(from, [`--work-tree=${to}`, ...WHOLE, ...args], { env });
    await run(['read-tree', '--reset', '-u', commit]);
    const inner = async () => (await run(['ls-files', '--stage', '-z'])).split('\0');
    placed.push([path, run], ...(await placeSubmodules(worktree, path, inner)));
  }
  return placed;
}

/** The submodules whose files were edited since they were placed. The project's tree cannot record such edits. */
export async function findEditedSubmodules(placed: readonly [string, SubmoduleGit][]): Promise<string[]> {
  const edits = await Promise.all(
    placed.map(([, run]) => run(['ls-files', '--modified', '--others', '--exclude-standard'])),
  );
  return placed.flatMap(([path], index) => (edits[index] ? path : []));
}
