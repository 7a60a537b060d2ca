import { git } from './git.js';
import { headTree } from './repository.js';

const TREE_REFS = 'refs/countersign/trees';
const BASELINE_REFS = 'refs/countersign/baselines';

/** Creates a ref to a tree, so that git does not garbage-collect it. */
export async function pinTree(dir: string, tree: string): Promise<void> {
  await updateRefs(dir, { [`${TREE_REFS}/${tree}`]: tree });
}

/** Pins a baseline's tree permanently, since its id may be stored anywhere. HEAD's tree is already reachable. */
export async function pinBaseline(dir: string, tree: string): Promise<void> {
  if (tree !== (await headTree(dir))) await updateRefs(dir, { [`${BASELINE_REFS}/${tree}`]: tree });
}

/** The ref for work that has not landed. It may be the only copy, so nothing but a landing deletes it. */
export function shelfRef(name: string): string {
  return `refs/countersign/shelved/${name.replace(/[^\w/-]+/g, '-').replace(/\/+/g, '/')}`;
}

/** Points each ref at an object, or deletes it, in one transaction. */
export async function updateRefs(dir: string, refs: Record<string, string | undefined>): Promise<void> {
  const lines = Object.entries(refs).map(([ref, id]) => (id ? `update ${ref} ${id}\n` : `delete ${ref}\n`));
  if (lines.length > 0) await git(dir, ['update-ref', '--stdin'], { input: lines.join('') });
}

export async function listRefs(dir: string, prefix: string): Promise<string[]> {
  return (await git(dir, ['for-each-ref', '--format=%(refname)', prefix])).split('\n').filter(Boolean);
}
