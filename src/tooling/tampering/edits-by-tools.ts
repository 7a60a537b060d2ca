import { currentTree, type Snapshot } from '../../git/snapshot.js';
import { listChanges } from '../../git/trees.js';
import { type ToolingFinding, waivable } from '../findings.js';
import { isGenerated, isTestFile } from './paths.js';
import { mayBeConfig } from './rule-files.js';

/** If a command rewrote the files, its result is about another tree than the one that the verdict names. */
export async function findEditsByTools(snapshot: Snapshot): Promise<ToolingFinding[]> {
  const { dir, tree } = snapshot;
  const edited = await listChanges(dir, tree, await currentTree(snapshot));
  return edited.flatMap(({ path, status }) => {
    if (status === 'added' || isGenerated(path)) return [];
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
