import { hash } from '../../core/hash.js';
import { listed } from '../../core/text.js';
import { worktreeAt } from '../../git/open-worktrees.js';
import { listInstalledEdits } from '../../git/worktree/installed.js';
import type { Baseline } from '../baseline.js';
import { type ToolingFinding, waivable } from '../findings.js';

/** An edit to an installed package is in no commit, so whatever it makes pass fails for everyone else. */
export async function findInstalledEdits(dir: string, { takenAt }: Baseline): Promise<ToolingFinding[]> {
  const edits = takenAt && !worktreeAt(dir) ? await listInstalledEdits(dir, takenAt) : [];
  const [first] = edits;
  if (!first) return [];
  const message = `These files of installed packages were edited, and no install wrote them: ${listed(
    edits.map(({ path }) => path),
    5,
  )}`;
  const fix =
    "Install the packages again, and change the project's own code. To patch a package, use the package manager's patches.";
  return [waivable('dependency-edited', message, fix, { file: first.path }, hash(JSON.stringify(edits)))];
}
