import { branchOf, headOf, repositoryOf } from '../checkout/repository.js';
import { restoreAndTell } from '../checkout/restore.js';
import { addUserFiles, readWork, type Site } from '../checkout/snapshot.js';
import { listChanges } from '../checkout/trees.js';
import type { Gate } from '../core/gate.js';
import { passThrough } from '../core/scope.js';
import type { CodeDraft } from './draft.js';

/**
 * Gates never edit, but the tools that they run do. What changes while a gate runs is undone, so that it is not taken
 * for the author's next draft. A file that appears during a review is more likely the user's, and stays as theirs.
 */
export function readOnly(gate: Gate<CodeDraft>, site: Site): Gate<CodeDraft> {
  async function observe() {
    const [{ tree }, ...position] = await Promise.all([readWork(site), branchOf(site.dir), headOf(site.dir)]);
    return { tree, position: position.join() };
  }
  return {
    name: gate.name,
    maxAttempts: gate.maxAttempts,
    async check(draft, context) {
      const before = await observe();
      const verdict = await gate.check(draft, context);
      const after = await observe();
      // Whoever was asked to decide, or has committed meanwhile, meant what they did.
      if (after.tree === before.tree || after.position !== before.position || verdict?.decision) return verdict;
      if (verdict?.kind !== 'tooling' && verdict?.kind !== 'uat') {
        const changes = await listChanges((await repositoryOf(site.dir)).root, before.tree, after.tree);
        await addUserFiles(
          site,
          changes.flatMap(({ path, status }) => (status === 'added' ? path : [])),
        );
      }
      await restoreAndTell({ ...site, tree: before.tree }, context?.scope ?? passThrough());
      return verdict;
    },
  };
}
