import { currentTree, type Snapshot } from '../../git/snapshot.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isGenerated, isTestFile } from './paths.js';
import { type FileRevision, readRevisions } from './revisions.js';
import { mayBeConfig } from './rule-files.js';

/** If a command rewrote the files, its result is about another tree than the one that the verdict names. */
export async function findEditsByTools(snapshot: Snapshot): Promise<ToolingFinding[]> {
  const { dir, tree } = snapshot;
  const now = await currentTree(snapshot);
  const edited: FileRevision[] = [];
  for (const each of now === tree ? [] : await readRevisions(dir, tree, now))
    if (each.status !== 'added' && !isGenerated(each.path) && !(await isSameCode(each))) edited.push(each);
  return edited.map(({ path, status }) => {
    const finding = waivable(
      'edited-during-run',
      `The project's own commands ${status} ${path} while they ran.`,
      'Commit the file as they leave it, or have git ignore it.',
      { file: path },
      tree,
    );
    return isTestFile(path) || mayBeConfig(path)
      ? finding
      : { ...finding, severity: 'warning' as const, waiverId: undefined };
  });
}

/** Whether only comments or formatting changed, as when a build puts a licence at the top of every file. */
async function isSameCode({ sources }: FileRevision): Promise<boolean> {
  const [before, now] = await sources();
  return before !== undefined && now?.errorAt === undefined && before.root.id === now?.root.id;
}
