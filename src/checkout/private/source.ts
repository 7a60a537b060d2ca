import { existsSync } from 'node:fs';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CountersignError } from '../../core/errors.js';
import { readTextIfPresent, writeText } from '../../core/files.js';
import { git, OUR_IDENTITY } from '../git.js';
import { headOf, type Repository, resolveRevision } from '../repository.js';
import { copyIndex, withEmptyIndex } from '../status.js';
import { listSubmodules } from '../turn/submodules.js';
import type { Slot } from './slots.js';

/** Makes the slot hold exactly a tree, apart from the folders in `kept`. Only files that differ are written. */
export async function placeSource(
  { root }: Repository,
  { tree, commit }: { tree: string; commit: string | undefined },
  slot: Slot,
  kept: readonly string[],
): Promise<void> {
  const index = join(slot.folder, 'index');
  // It runs in the user's repository, for its filters and its remote, with another index and work tree.
  await git(root, [`--work-tree=${slot.tree}`, ...WHOLE, 'read-tree', '--reset', '-u', tree], {
    env: { GIT_INDEX_FILE: index },
  });
  await createRepository(root, slot.tree, { tree, commit, index, kept });
  await git(slot.tree, ['clean', '-ffdxq', ...kept.flatMap((folder) => ['-e', asRule(folder)])]);
  await placeSubmodules(root, slot.tree, { GIT_INDEX_FILE: index });
}

const WHOLE = ['-c', 'core.sparseCheckout=false', '-c', 'core.splitIndex=false', '-c', 'index.sparse=false'];
const asRule = (path: string) => `/${path.replace(/[\\*?[ ]/g, '\\$&')}`;

/**
 * Tools ask git about the project, and some write to it, as husky does. So the folder gets a repository of its own,
 * which reads the user's objects and can change none of the user's refs, hooks or settings.
 */
async function createRepository(
  root: string,
  dir: string,
  { tree, commit, index, kept }: { tree: string; commit: string | undefined; index: string; kept: readonly string[] },
): Promise<void> {
  const gitDir = join(dir, '.git');
  const paths = ['objects', 'shallow', 'info/exclude'].flatMap((path) => ['--git-path', path]);
  const [found, refs, parent] = await Promise.all([
    git(root, ['rev-parse', '--show-object-format', '--path-format=absolute', ...paths]),
    git(root, ['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags']),
    headOf(root),
    rm(gitDir, { recursive: true, force: true }),
  ]);
  const [format, objects, shallow = '', exclude = ''] = found.split('\n');
  await git(dir, ['init', '--quiet', '--template=', `--object-format=${format}`]);
  await Promise.all([
    writeText(join(gitDir, 'objects/info/alternates'), `${objects}\n`),
    writeText(join(gitDir, 'packed-refs'), refs && `${refs}\n`),
    writeText(
      join(gitDir, 'info/exclude'),
      [(await readTextIfPresent(exclude)) ?? '', ...kept.map(asRule), ''].join('\n'),
    ),
    existsSync(shallow) && copyFile(shallow, join(gitDir, 'shallow')),
    copyIndex(index, join(gitDir, 'index')),
  ]);
  const container = ['commit-tree', ...(parent ? ['-p', parent] : []), '-m', 'The tree under check', tree];
  await writeText(join(gitDir, 'HEAD'), `${commit ?? (await git(dir, container, { env: OUR_IDENTITY }))}\n`);
}

/** A submodule that the user has not checked out stays empty here too. */
async function placeSubmodules(root: string, dir: string, env: Record<string, string>): Promise<void> {
  if (!existsSync(join(dir, '.gitmodules'))) return;
  for (const [path, commit] of await listSubmodules(root, env)) {
    const [from, to] = [join(root, path), join(dir, path)];
    await rm(to, { recursive: true, force: true });
    await mkdir(to, { recursive: true });
    if (!existsSync(join(from, '.git'))) continue;
    if (!(await resolveRevision(from, `${commit}^{commit}`))) {
      const message = `The tree needs commit ${commit.slice(0, 12)} of the submodule ${path}. Run \`git fetch\` in ${from}.`;
      throw new CountersignError('inconclusive', message);
    }
    await withEmptyIndex(async (inner) => {
      await git(from, [`--work-tree=${to}`, ...WHOLE, 'read-tree', '--reset', '-u', commit], { env: inner });
      await placeSubmodules(from, to, inner);
    });
  }
}
