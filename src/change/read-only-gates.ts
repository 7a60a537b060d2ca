import { branchOf, headOf, repositoryOf } from '../checkout/repository.js';
import { restoreAndTell } from '../checkout/restore.js';
import { addUserFiles, readWork } from '../checkout/snapshot.js';
import { listChanges } from '../checkout/trees.js';
import type { Gate } from '../core/gate.js';
import { passThrough, type Scope } from '../core/scope.js';
import type { CodeDraft } from './draft.js';
import type { Start } from './options.js';

/**
 * Gates never edit, but the tools that they run do. What changes while a gate runs is undone, so that it is not taken
 * for the author's next draft. A file that appears during a review is more likely the user's, and stays as theirs.
 */
export function readOnly(gates: readonly Gate<CodeDraft>[], start: Start): Gate<CodeDraft>[] {
  // After a pass the next gate follows at once, and finds the tree as this one left it.
  const left = new WeakMap<CodeDraft, string>();
  return gates.map((gate) => ({
    name: gate.name,
    maxAttempts: gate.maxAttempts,
    async check(draft, context) {
      const before = left.get(draft) ?? (await readWork(start.draft)).tree;
      left.delete(draft);
      const verdict = await gate.check(draft, context);
      // Whoever was asked to decide meant what they did.
      if (verdict?.decision) return verdict;
      const { tree: after } = await readWork(start.draft);
      const ranTools = verdict?.kind === 'tooling' || verdict?.kind === 'uat';
      if (after !== before) await undo(start, { before, after, ranTools }, context?.scope ?? passThrough());
      else if (verdict?.status === 'passed') left.set(draft, before);
      return verdict;
    },
  }));
}

async function undo(
  { draft: site, branch, head }: Start,
  { before, after, ranTools }: { before: string; after: string; ranTools: boolean },
  scope: Scope,
): Promise<void> {
  // Someone has committed or switched branches, and the files are theirs.
  if ((await branchOf(site.dir)) !== branch || (await headOf(site.dir)) !== head) return;
  const changes = ranTools ? [] : await listChanges((await repositoryOf(site.dir)).root, before, after);
  await addUserFiles(
    site,
    changes.flatMap(({ path, status }) => (status === 'added' ? path : [])),
  );
  await restoreAndTell({ ...site, tree: before }, scope);
}
