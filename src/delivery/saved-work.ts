import { mergeTrees } from '../git/branch.js';
import { inProject, projectDir, type Repository, resolveRevision, treeOf } from '../git/repository.js';
import { listChanges, withPathsFrom } from '../git/trees.js';
import { isTestPath } from '../tooling/tampering/paths.js';
import type { Phase } from './phase.js';

/** The edits of an item's last try, merged with the tip that the next try begins from. */
export interface SavedWork {
  tree: string;
  paths: string[];
  conflicts: string[];
}

/** Loads the edits from the last of `shelves` that exists, without those to the `plan`'s files. */
export async function savedWork(
  repository: Repository,
  shelves: readonly string[],
  tipTree: string,
  plan: readonly string[],
): Promise<SavedWork | undefined> {
  const { root } = repository;
  for (const shelf of shelves.toReversed()) {
    const commit = await resolveRevision(root, shelf);
    if (!commit) continue;
    const [parent, saved] = await Promise.all([resolveRevision(root, `${commit}^`), treeOf(root, commit)]);
    const { tree, conflicts } = await mergeTrees(root, parent, tipTree, saved);
    const isWork = (path: string) => !plan.includes(path);
    const paths = (await listChanges(projectDir(repository), tipTree, tree)).map(({ path }) => path).filter(isWork);
    return paths.length > 0 ? { tree, paths, conflicts: inProject(repository, conflicts).filter(isWork) } : undefined;
  }
  return undefined;
}

/**
 * Adds phases that restore saved work before `implement`. If `test-impl` comes first, only the saved tests are restored
 * before it, since they must fail without the code.
 */
export function withSavedWork(phases: readonly Phase[], { tree, paths }: SavedWork, skip: readonly string[]): Phase[] {
  const restore = (name: string, some: string[]): Phase => ({
    name,
    async run(work) {
      work.draft = { ...work.draft, tree: await work.scope.step('tree', () => withPathsFrom(work.draft, tree, some)) };
    },
  });
  const indexOf = (wanted: string) => phases.findIndex(({ name }) => name === wanted && !skip.includes(name));
  const [tests, code] = [indexOf('test-impl'), Math.max(0, indexOf('implement'))];
  if (tests < 0 || tests > code) return phases.toSpliced(code, 0, restore('saved work', paths));
  return phases
    .toSpliced(
      code,
      0,
      restore(
        'saved work',
        paths.filter((path) => !isTestPath(path)),
      ),
    )
    .toSpliced(tests, 0, restore('saved tests', paths.filter(isTestPath)));
}
